"""Files on the server's own disk: adding them, and keeping a folder in sync."""

import os
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from knowledge.engine import Engine
from knowledge.library import Added, Library, check_size
from knowledge.readers.formats import READERS
from storage.errors import NotFoundError, UserError
from storage.tables import Folder, Job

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


def add_file(library: Library, path: Path, name: str, password: str | None = None) -> Added:
    try:
        check_size(path.stat().st_size)
        return library.add(name, path.read_bytes(), password)
    except OSError as error:
        raise UserError(f"The file cannot be opened ({error.strerror}); check its path.") from error


def sync(engine: Engine, job: Job) -> None:
    """One pass over a folder, and then the job waits for the next. A folder that cannot be read removes nothing."""
    store = engine.store
    with store.database.read() as session:
        if (folder := session.get(Folder, job.subject)) is None:
            return
    root, library, known = Path(folder.path), Library(engine, folder.user_id), dict(folder.files)
    present = {path.relative_to(root).as_posix(): path for path in files_under(root) if path.suffix.lower() in READERS}
    if known and not present:
        raise UserError(f"{root} is empty, as an unmounted disk would be, so nothing was removed; check the folder.")
    for relative in known.keys() - present.keys():
        with suppress(NotFoundError):
            library.remove(known.pop(relative)["document"] or "")
        # A copy of the removed file, or the file under its new name, was taken for a duplicate.
        known = {name: seen for name, seen in known.items() if seen["document"] or name not in present}
    problems = []
    for relative, path in present.items():
        try:
            facts = path.stat()
            stamp = [facts.st_size, facts.st_mtime_ns]
            seen = known.get(relative, {"stamp": None, "document": None})
            if seen["stamp"] != stamp and abs(time.time() - facts.st_mtime) >= _SETTLE_SECONDS:
                added = add_file(library, path, f"{root.name}/{relative}")
                library.collections.put(added.document.id, [root.name or "Folder"])
                own = added.document.name == f"{root.name}/{relative}"
                known[relative] = {"stamp": stamp, "document": added.document.id if own else None}
        except (UserError, OSError) as error:
            problems.append(f"{relative}: {error}")
    with store.database.write() as session:
        store.jobs.hold(session, job)
        session.get_one(Folder, folder.id).files = known
    store.jobs.postpone(job, SYNC_SECONDS, " ".join(problems[:3]))
