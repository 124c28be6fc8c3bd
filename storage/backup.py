"""A backup is a zip file: all rows as a SQLite file, the blobs, the vault's keys, and what an admin has added.

The index is left out, since it is built again from the rows.
"""

import hashlib
import json
import os
import shutil
import tempfile
import time
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from random import uniform
from typing import Any

from sqlalchemy import URL, Connection, delete, func, insert, select, update

from storage.blobs import in_use
from storage.database import Database
from storage.errors import NotFoundError, UserError
from storage.files import write_atomically
from storage.store import INSTALLATION, Store
from storage.tables import UNFINISHED, Base, Conversation, Document, Job, Login, Preference, Presence, Run, User
from storage.vault import KEY_FILE

FORMAT = 1
_MANIFEST, _ROWS = "llm-os-backup.json", "llm-os.db"
_ADDED = ("glossaries", "skills", "tools", "hooks", "mcp.json")  # in the data folder
_TABLES = [table for table in Base.metadata.sorted_tables if table not in (Presence.__table__, Login.__table__)]


@dataclass(frozen=True)
class Contents:
    users: int
    conversations: int
    documents: int
    missing_files: int  # that rows refer to, and that were already gone when the backup was made


def back_up(store: Store, path: Path) -> Contents:
    """The rows are those of one moment, and no blob is erased until all of theirs are copied."""
    if path.exists() and _made_of(path) != store.id:
        raise UserError(
            f"{path} exists and is not a backup of the data in use; check LLM_OS_HOME, or choose another name."
        )
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".llm-os-") as folder, store.lock("erasing"):
            with _sqlite(Path(folder, _ROWS)) as copy:
                with store.database.read() as source, copy.write() as target:
                    _copy_rows(source.connection(), target.connection())
                with copy.read() as session:
                    digests, counts = in_use(session), _counts(session.connection())
            (made := Path(folder, "backup.zip")).touch(0o600)
            with zipfile.ZipFile(made, "w", strict_timestamps=False) as archive:
                archive.write(Path(folder, _ROWS), _ROWS, zipfile.ZIP_DEFLATED, 1)
                missing = [digest for digest in sorted(digests) if not _pack_blob(store, archive, digest)]
                archive.writestr(KEY_FILE, b"\n".join(store.vault.keys()))
                for file in _added_files(store.home):
                    archive.write(file, f"added/{file.relative_to(store.home).as_posix()}")
                facts = {
                    "format": FORMAT,
                    "of": store.id,
                    "at": time.time(),
                    "rows": _hash_of(Path(folder, _ROWS)),
                    "missing": missing,
                }
                archive.writestr(_MANIFEST, json.dumps(facts))
            if missing and path.exists():
                raise UserError(
                    f"{len(missing)} stored files are missing, and {path} may hold them; choose another name."
                )
            with made.open("r+b") as written:
                os.fsync(written.fileno())
            made.replace(path)
    except OSError as error:
        raise UserError(f"{path} cannot be written ({error.strerror}); choose another place.") from error
    return Contents(*counts, len(missing))


def holds_data(store: Store) -> bool:
    """An owner's account that nobody has claimed does not count, and neither do the server's choices."""
    with store.database.read() as session:
        users = session.scalars(select(User)).all()
        owned = [table for table in _TABLES if "user_id" in table.c]
        used = any(session.execute(select(table.c.user_id).limit(1)).first() for table in owned)
        return used or len(users) > 1 or any(user.password_hash for user in users)


def check(path: Path) -> None:
    """Reads the whole backup, and refuses one that is not as it was written."""
    with _opened(path) as (archive, manifest):
        if manifest["format"] > FORMAT:
            raise UserError("This backup was made by a newer LLM OS; upgrade LLM OS to restore it.")
        hashes = {name: name.removeprefix("blobs/") for name in archive.namelist() if name.startswith("blobs/")}
        for name, digest in {_ROWS: manifest["rows"], **hashes}.items():
            with archive.open(name) as file:
                if hashlib.file_digest(file, "sha256").hexdigest() != digest:  # type: ignore[call-overload]
                    raise zipfile.BadZipFile(f"{name} was changed")


def restore(store: Store, path: Path) -> Contents:
    """Replaces every row in one transaction, after the blobs are in place."""
    check(path)
    with _opened(path) as (archive, manifest), tempfile.TemporaryDirectory(dir=store.home) as folder:
        keys, added = archive.read(KEY_FILE).split(), dict(_unpacked_additions(archive, store.home))
        with archive.open(_ROWS) as packed, Path(folder, _ROWS).open("wb") as file:
            shutil.copyfileobj(packed, file)
        with _sqlite(Path(folder, _ROWS)) as copy, copy.read() as source, store.lock("erasing"):
            for digest in in_use(source) - {*manifest["missing"]}:
                store.blobs.put(archive.read(f"blobs/{digest}"))
            store.vault.add_keys(keys)
            _replace_rows(store, source.connection())
            counts = _counts(source.connection())
        for file_path, content in added.items():
            file_path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(file_path, content)
    return Contents(*counts, len(manifest["missing"]))


@contextmanager
def _opened(path: Path) -> Iterator[tuple[zipfile.ZipFile, dict[str, Any]]]:
    """With its manifest."""
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive, json.loads(archive.read(_MANIFEST))
    except (zipfile.BadZipFile, zlib.error, KeyError, EOFError, ValueError) as error:
        raise UserError(f"{path} is not a whole backup ({error.args[0]}); nothing was changed.") from error
    except OSError as error:
        raise UserError(f"{path} could not be restored ({error.strerror}); check it and the disk.") from error


def _replace_rows(store: Store, source: Connection) -> None:
    with store.database.write() as session:
        target = session.connection()
        for table in reversed(_TABLES):
            target.execute(delete(table))
        _copy_rows(source, target)
        session.merge(Preference(name=INSTALLATION, value=store.id))
        for table in () if store.database.is_sqlite else _TABLES:
            if (column := table.autoincrement_column) is not None:
                sequence = func.pg_get_serial_sequence(table.name, column.name)
                highest = func.greatest(func.max(column), func.nextval(sequence))
                target.execute(select(func.setval(sequence, highest)).select_from(table))
        # A server that is running may remember how these ended, and knows a run by its id and this time.
        target.execute(
            update(Run).where(Run.status.in_(UNFINISHED)).values(created_at=Run.created_at + uniform(0.001, 0.002))
        )
        target.execute(delete(Job).where(Job.kind == "download"))
        target.execute(update(Job).values(worker=None))
        target.execute(
            update(Document).where(Document.pages > 0).values(revision=Document.revision + 1, embedded_pages=0)
        )
        store.jobs.ensure(session, "index")
        store.jobs.ensure(session, "tidy")


def _copy_rows(source: Connection, target: Connection) -> None:
    for table in _TABLES:
        # Jobs get new ids in their old order, since a worker that is running may hold one of the old ones.
        columns = [column for column in table.c if column is not Job.__table__.c.id]
        query = select(*columns).order_by(*table.primary_key).execution_options(yield_per=200)
        for rows in source.execute(query).mappings().partitions():
            target.execute(insert(table), list(map(dict, rows)))


@contextmanager
def _sqlite(path: Path) -> Iterator[Database]:
    """At the present schema, so the backups of earlier versions are migrated as their data would be."""
    database = Database(URL.create("sqlite", database=str(path)))
    try:
        database.migrate()
        yield database
    finally:
        database.engine.dispose()


def _counts(connection: Connection) -> tuple[int, int, int]:
    counted = select(func.count()).select_from
    queries = counted(User), counted(Conversation), counted(Document).where(~Document.superseded)
    users, conversations, documents = (connection.scalar(query) or 0 for query in queries)
    return users, conversations, documents


def _pack_blob(store: Store, archive: zipfile.ZipFile, digest: str) -> bool:
    try:
        with store.blobs.as_file(digest) as file:
            archive.write(file, f"blobs/{digest}")
    except NotFoundError:
        return False
    return True


def _added_files(home: Path) -> Iterator[Path]:
    for name in _ADDED:
        found = (home / name, *(home / name).rglob("*"))
        yield from (path for path in found if path.is_file() and "__pycache__" not in path.parts)


def _unpacked_additions(archive: zipfile.ZipFile, home: Path) -> Iterator[tuple[Path, bytes]]:
    for name in archive.namelist():
        if name.startswith("added/") and not name.endswith("/"):
            path = Path(os.path.normpath(home / name.removeprefix("added/")))
            if not any(path.is_relative_to(home / each) for each in _ADDED):
                raise zipfile.BadZipFile(f"{name} has no place in it")
            yield path, archive.read(name)


def _hash_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _made_of(path: Path) -> str | None:
    with suppress(UserError), _opened(path) as (_, manifest):
        return str(manifest["of"])
    return None
