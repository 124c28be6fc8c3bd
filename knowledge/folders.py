"""Files on the server's own disk: adding them, and keeping a folder in sync."""

import os
import time
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from knowledge.engine import Engine
from knowledge.library import Added, Library, check_size
from knowledge.readers.formats import READERS
from storage.errors import NotFoundError, UserError
from storage.tables import Document, Folder, Job

SYNC_SECONDS = 30.0
_SETTLE_SECONDS = 2.0  # a file that changed this recently may still be being copied


def files_under(folder: Path) -> Iterator[Path]:
    """Leaves out hidden files, office programs' lock files, and links, which could lead anywhere."""

    def refuse(error: OSError) -> None:
        raise UserError(f"{error.filename} cannot be opened ({error.strerror}); check the folder.")

    for parent, folders, files in os.walk(folder, onerror=refuse):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        paths = (Path(parent, name) for name in sorted(files) if not name.startswith((".", "~$")))
        yield from (path for path in paths if path.is_file() and not path.is_symlink())


def names_for(paths: Sequence[Path]) -> dict[Path, str]:
    """The file's name, with as many of its folders as it takes to tell it from the others."""
    depth = dict.fromkeys(paths, 1)
    while True:
        names = {path: "/".join(path.absolute().parts[-count:]) for path, count in depth.items()}
        uses = Counter(names.values())
        clashing = [path for path, name in names.items() if uses[name] > 1 and depth[path] < len(path.absolute().parts)]
        if not clashing:
            return names
        depth.update({path: depth[path] + 1 for path in clashing})


def add_file(library: Library, path: Path, name: str, password: str | None = None, into: Collection[str] = ()) -> Added:
    try:
        check_size(path.stat().st_size)
        return library.add(name, path.read_bytes(), password, into=into)
    except OSError as error:
        raise UserError(f"The file cannot be opened ({error.strerror}); check its path.") from error


def sync(engine: Engine, job: Job) -> None:
    """One pass over a folder, and then the job waits for the next. A folder that cannot be read removes nothing."""
    store = engine.store
    with store.database.read() as session:
        if (folder := session.get(Folder, job.subject)) is None:
            return
    root, library, known = Path(folder.path), Library(engine, folder.user_id), dict(folder.files)
    paths = {path.relative_to(root).as_posix(): path for path in files_under(root)}
    present = {relative: path for relative, path in paths.items() if path.suffix.lower() in READERS}
    if known and not paths:
        raise UserError(f"{root} is empty, as an unmounted disk would be, so nothing was removed; check the folder.")
    stamps = {relative: stamp for relative, path in present.items() if (stamp := _settled_stamp(path))}
    gone = known.keys() - present.keys()
    changed = {relative for relative, stamp in stamps.items() if known.get(relative) != stamp}
    held: dict[str, list[Document]] = defaultdict(list)
    for document in library.own_documents():
        held[document.name].append(document)

    def drop(relative: str) -> None:
        for document in held.pop(f"{root.name}/{relative}", []):
            with suppress(NotFoundError):
                library.remove(document.id)

    for relative in gone:
        drop(relative)
        del known[relative]
    # A file with no document of its own is a copy of another, which may since have changed or gone.
    copies = {relative for relative in stamps if f"{root.name}/{relative}" not in held}
    problems = []
    for relative in sorted(changed) + sorted(copies - changed):
        try:
            into = [library.collections.create(root.name or "Folder").id]
            added = add_file(library, present[relative], name := f"{root.name}/{relative}", into=into)
            if added.document.name != name:
                drop(relative)
            known[relative] = stamps[relative]
        except UserError as error:
            problems.append(f"{relative}: {error}")
    if skipped := sorted(paths.keys() - present.keys()):
        problems.append(f"Left out for their type: {', '.join(skipped[:3])}{' and more' * (len(skipped) > 3)}.")
    with store.database.write() as session:
        store.jobs.hold(session, job)
        session.get_one(Folder, folder.id).files = known
    store.jobs.postpone(job, SYNC_SECONDS, " ".join(problems[:3]))


def _settled_stamp(path: Path) -> list[float] | None:
    with suppress(OSError):
        facts = path.stat()
        if abs(time.time() - facts.st_mtime) >= _SETTLE_SECONDS:
            return [facts.st_size, facts.st_mtime]
    return None
