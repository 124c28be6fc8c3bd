"""Files kept by the SHA-256 of their content."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from storage.errors import NotFoundError, UserError
from storage.files import write_atomically


class Blobs:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        self._folder = folder
        # Held from storing a blob until the row that refers to it is committed, and while deleting unused ones.
        self.lock = FileLock(folder.with_suffix(".lock"))

    def put(self, content: bytes) -> str:
        digest = hashlib.sha256(content).hexdigest()
        if not (self._folder / digest).exists():
            try:
                write_atomically(self._folder / digest, content)
            except OSError as error:
                raise UserError(f"The file could not be stored ({error.strerror}); check the data folder.") from error
        return digest

    @contextmanager
    def as_file(self, digest: str) -> Iterator[Path]:
        """A local path for readers that need one, valid inside the block."""
        path = self._folder / digest
        if not path.exists():
            raise NotFoundError("The stored file is missing from the data folder; add the document again.")
        yield path

    def keep_only(self, digests: set[str]) -> None:
        for path in self._folder.iterdir():
            if path.name not in digests:
                path.unlink()
