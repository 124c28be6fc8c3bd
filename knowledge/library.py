"""One user's documents."""

import time
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from sqlalchemy import Select, delete, select
from sqlalchemy.orm import Session

from knowledge.engine import Engine
from knowledge.isolation import isolated
from knowledge.text import storable
from storage.errors import NotFoundError, UserError
from storage.tables import Document, Job, Page

if TYPE_CHECKING:
    from knowledge.page_image import PageImage
    from knowledge.search import Hit

MAX_FILE_BYTES = 200 * 1024 * 1024
MAX_QUERY_CHARACTERS = 2000


@dataclass(frozen=True)
class Added:
    document: Document
    duplicate: bool


class Library:
    def __init__(self, engine: Engine, user_id: str) -> None:
        self._engine = engine
        self._store = engine.store
        self._user_id = user_id

    def add(self, name: str, content: bytes, password: str | None = None) -> Added:
        """Stores the file and queues it for reading."""
        check_size(len(content))
        store = self._store
        with store.blobs.lock:
            blob = store.blobs.put(content)
            with store.database.write() as session:
                document = session.scalar(self._mine().where(Document.blob == blob))
                if document and not document.superseded and document.status in ("reading", "ready"):
                    return Added(document, duplicate=True)
                document = document or Document(user_id=self._user_id, blob=blob, size=len(content))
                document.name, document.superseded, document.created_at = storable(name), False, time.time()
                session.add(document)
                session.flush()
                self._queue(session, document, password)
        return Added(document, duplicate=False)

    def retry(self, document_id: str, password: str | None = None) -> None:
        with self._store.database.write() as session:
            self._queue(session, self._one(session, document_id), password)

    def remove(self, document_id: str) -> None:
        """Removes the document, and with the last one of its name the versions that it replaced."""
        with self._store.database.write() as session:
            document = self._one(session, document_id)
            namesakes = session.scalars(self._mine().where(Document.name == document.name)).all()
            last = all(other.superseded or other is document for other in namesakes)
            doomed = [other.id for other in namesakes] if last else [document.id]
            session.execute(delete(Document).where(Document.id.in_(doomed)))
            self._store.jobs.remove(session, doomed)
            self._store.jobs.add(session, "tidy", document_id)

    def documents(self) -> list[Document]:
        with self._store.database.read() as session:
            return list(session.scalars(self._mine().where(~Document.superseded).order_by(Document.created_at.desc())))

    def document(self, document_id: str) -> Document:
        with self._store.database.read() as session:
            return self._one(session, document_id)

    def named(self, name: str) -> Document:
        """The document of exactly this name, or else the only one whose name contains it."""
        documents = sorted(self.documents(), key=lambda document: document.status != "ready")
        if exact := next((document for document in documents if document.name == name), None):
            return exact
        close = [document for document in documents if name and name.casefold() in document.name.casefold()]
        if len(close) == 1:
            return close[0]
        listed = ", ".join(document.name for document in (close or documents)[:30]) or "none"
        raise NotFoundError(f'No single document is named "{name}"; the choices are: {listed}.')

    def jobs(self) -> dict[str, Job]:
        """The next piece of work on each document that has any left."""
        mine = self._mine().with_only_columns(Document.id)
        return {job.subject: job for job in reversed(self._store.jobs.find(Job.subject.in_(mine)))}

    def pages(self, document_id: str, numbers: Collection[int] | None = None) -> list[Page]:
        query = select(Page).where(Page.document_id == document_id).order_by(Page.number)
        with self._store.database.read() as session:
            self._one(session, document_id)
            return list(session.scalars(query if numbers is None else query.where(Page.number.in_(numbers))))

    def search(self, query: str, limit: int = 5, size: int = 1200, within: Collection[str] = ()) -> "list[Hit]":
        """The best pages, each with a passage of at most `size` characters."""
        from knowledge.search import search

        ready = [d for d in self.documents() if d.status == "ready" and (not within or d.id in within)]
        return search(self._engine, ready, storable(query)[:MAX_QUERY_CHARACTERS], limit, size)

    def page_image(self, document_id: str, page: int, passage: str = "", start: int = 0) -> "PageImage":
        from knowledge.page_image import draw_page

        document = self.document(document_id)
        password = self._store.vault.open(document.sealed_password)
        with self._store.blobs.as_file(document.blob) as path:
            return isolated(partial(draw_page, path, password, page, passage, start))

    def _mine(self) -> Select[Document]:
        return select(Document).where(Document.user_id == self._user_id)

    def _one(self, session: Session, document_id: str) -> Document:
        if (document := session.scalar(self._mine().where(Document.id == document_id))) is None:
            raise NotFoundError("That document is not in your library; it may have been deleted.")
        return document

    def _queue(self, session: Session, document: Document, password: str | None) -> None:
        document.status, document.error = "reading", None
        document.sealed_password = self._store.vault.seal(password) or document.sealed_password
        self._store.jobs.remove(session, [document.id])
        self._store.jobs.add(session, "read", document.id)


def check_size(size: int) -> None:
    if size == 0:
        raise UserError("The file is empty; save it again and add the new copy.")
    if size > MAX_FILE_BYTES:
        raise UserError(f"The file is over the limit of {MAX_FILE_BYTES // 2**20} MB; split it or compress it.")
