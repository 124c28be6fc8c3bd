"""Files kept by the SHA-256 of their content."""

import hashlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from storage.errors import NotFoundError, OutageError
from storage.files import Files
from storage.tables import Document, FileVersion

_MISSING = "The stored file is missing from the data folder; add the document again."


class Blobs:
    def __init__(self, files: Files) -> None:
        self._files = files

    def put(self, content: bytes) -> str:
        digest = hashlib.sha256(content).hexdigest()
        if not self._files.exists(f"blobs/{digest}"):
            try:
                self._files.write(f"blobs/{digest}", content)
            except OSError as error:
                said = f"The file could not be stored ({error.strerror}); check the data folder."
                raise OutageError(said) from error
        return digest

    def read(self, digest: str) -> bytes:
        try:
            return self._files.read(f"blobs/{digest}")
        except FileNotFoundError as error:
            raise NotFoundError(_MISSING) from error

    @contextmanager
    def as_file(self, digest: str) -> Iterator[Path]:
        """A local path for readers that need one, valid inside the block."""
        with ExitStack() as stack:
            try:
                path = stack.enter_context(self._files.as_file(f"blobs/{digest}"))
            except FileNotFoundError as error:
                raise NotFoundError(_MISSING) from error
            yield path

    def digests(self) -> Iterator[str]:
        return self._files.names("blobs")

    def keep_only(self, digests: set[str]) -> None:
        for digest in set(self.digests()) - digests:
            self._files.delete(f"blobs/{digest}")


def in_use(session: Session) -> set[str]:
    return {*session.scalars(select(Document.blob)), *filter(None, session.scalars(select(FileVersion.blob)))}
