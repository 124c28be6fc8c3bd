"""One user's documents, and those that are shared with them."""

import time
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, Literal

from sqlalchemy import ColumnElement, Select, bindparam, delete, exists, or_, select
from sqlalchemy.orm import Session, aliased, undefer

from knowledge.collection import Collections, check_editable
from knowledge.engine import Engine
from knowledge.glossary import Glossary
from knowledge.isolation import isolated
from knowledge.sharing import reachable_documents, seen_by_others
from knowledge.text import storable
from storage.errors import NotAllowedError, NotFoundError, UserError
from storage.tables import Document, Job, Membership, Page, User

if TYPE_CHECKING:
    from knowledge.grids import Grid
    from knowledge.page_image import PageImage
    from knowledge.search import Hit

MAX_FILE_BYTES = 200 * 1024 * 1024
MAX_QUERY_CHARACTERS = 2000
# Built once, because every turn lists the library.
_CURRENT = (
    select(Document)
    .where(reachable_documents(bindparam("user")), ~Document.superseded)
    .order_by(Document.created_at.desc())
)


@dataclass(frozen=True)
class Added:
    document: Document
    duplicate: bool


@dataclass(frozen=True)
class Work:
    """What is still being done to a document."""

    stage: Literal["reading", "scanning", "embedding"]
    done: float
    held_up: str = ""  # why it is waiting, if something is wrong
    resumes_at: float = 0
    queued: bool = False  # behind other files


class Library:
    def __init__(self, engine: Engine, user_id: str, within: Collection[str] = ()) -> None:
        """`within` holds ids of collections and documents. With any, nothing else is listed or found."""
        self._engine = engine
        self._store = engine.store
        self._user_id = user_id
        self._within = within
        self.collections = Collections(engine.store.database, user_id)

    def limited_to(self, within: Collection[str]) -> "Library":
        return Library(self._engine, self._user_id, within)

    def in_collections(self, names: Collection[str], beside: Collection[str] = ()) -> "Library":
        """As much of this library as is in the named collections, and the documents `beside` them."""
        within = [each.id for each in self.collections.all() if each.name in names]
        if within and self._within:
            within = [each.id for each in self.documents([each.id for each in self.limited_to(within).documents()])]
        return self.limited_to([*within, *beside] or ["nothing"])

    def add(
        self, name: str, content: bytes, password: str | None = None, url: str | None = None, into: Collection[str] = ()
    ) -> Added:
        """Stores the file, puts it in the collections with these ids, and queues it for reading.

        Once read, it replaces any document of the same name. One that others can see is replaced only by a file that
        is meant for one of its collections; any other gets a name of its own, and stays private.
        """
        for collection_id in into:
            check_editable(self.collections.get(collection_id))
        added = self._stored(name, content, password, url, into)
        for collection_id in into:
            self.collections.add(collection_id, added.document.id)
        return added

    def replace(self, document_id: str, file_name: str, content: bytes) -> Added:
        """A new version, which keeps the document's name and collections."""
        with self._store.database.read() as session:
            name = self._own(session, document_id).name
        if PurePath(file_name).suffix.lower() != PurePath(name).suffix.lower():
            raise UserError(f"{name} can be replaced only by a file of the same type; add this one beside it.")
        return self._stored(name, content, None, None, None)

    def retry(self, document_id: str, password: str | None = None) -> None:
        with self._store.database.write() as session:
            self._queue(session, self._own(session, document_id), password)

    def remove(self, document_id: str) -> None:
        """Removes the document, and with the last one of its name the versions that it replaced."""
        with self._store.database.write() as session:
            document = self._own(session, document_id)
            namesakes = session.scalars(self._mine().where(Document.name == document.name)).all()
            last = all(other.superseded or other is document for other in namesakes)
            doomed = [other.id for other in namesakes] if last else [document.id]
            session.execute(delete(Document).where(Document.id.in_(doomed)))
            self._store.jobs.remove(session, doomed)
            self._store.jobs.ensure(session, "tidy")

    def documents(self, ids: Collection[str] | None = None) -> list[Document]:
        """Newest first."""
        with self._store.database.read() as session:
            if ids is None and not self._within:
                return list(session.scalars(_CURRENT, {"user": self._user_id}))
            query = self._listed().order_by(Document.created_at.desc())
            return list(session.scalars(query if ids is None else query.where(Document.id.in_(ids))))

    def own_documents(self) -> list[Document]:
        return [each for each in self.documents() if each.user_id == self._user_id]

    def free_name(self, name: str) -> str:
        """For a file that is not meant to replace any."""
        return free_name(name, {each.name for each in self.own_documents()})

    def every_version(self) -> list[Document]:
        """Of the user's own documents, those that were replaced too."""
        with self._store.database.read() as session:
            return list(session.scalars(self._mine().order_by(Document.created_at)))

    def sharers(self, documents: Sequence[Document]) -> dict[str, str]:
        """By id, the owner's name for those of the documents that are someone else's."""
        if not (theirs := {each.id: each.user_id for each in documents if each.user_id != self._user_id}):
            return {}
        with self._store.database.read() as session:
            names = dict(session.execute(select(User.id, User.name).where(User.id.in_({*theirs.values()}))).all())
        return {document: names.get(user, "") for document, user in theirs.items()}

    def by_name(self) -> list[tuple[str, Document]]:
        """Each with the name to ask for it by. A shared one whose name is taken has its owner's before it."""
        documents = self.documents()
        uses = Counter(name for name, _ in {(each.name, each.user_id) for each in documents})
        sharers = self.sharers([each for each in documents if uses[each.name] > 1])
        return [(f"{sharers[each.id]}/{each.name}" if each.id in sharers else each.name, each) for each in documents]

    def document(self, document_id: str) -> Document:
        with self._store.database.read() as session:
            return self._one(session, document_id, undefer("*"))

    def named(self, name: str) -> Document:
        """The document of exactly this name, or else the only one whose name contains it."""
        documents = sorted(self.by_name(), key=lambda pair: pair[1].status != "ready")
        if exact := next((document for held, document in documents if held == name), None):
            return self.document(exact.id)
        close = [(held, document) for held, document in documents if name and name.casefold() in held.casefold()]
        if len(close) == 1:
            return self.document(close[0][1].id)
        listed = ", ".join(held for held, _ in (close or documents)[:30]) or "none"
        raise NotFoundError(f'No single document is named "{name}"; the choices are: {listed}.')

    def work(self, documents: Sequence[Document]) -> dict[str, Work]:
        """By id, for those of the documents that have any left."""
        subjects = ["embed", "index", *(document.id for document in documents)]
        jobs = {job.subject: job for job in reversed(self._store.jobs.find(Job.subject.in_(subjects)))}
        embedder, work = self._engine.embedder.name, {}
        for document in documents:
            job = jobs.get(document.id)
            embedded = document.embedded_pages if document.embedder == embedder else 0
            if document.error or document.superseded:
                continue
            if document.unscanned_pages and document.status != "reading":
                work[document.id] = Work("scanning", job.progress if job else 0)
            elif document.status != "ready" or document.revision > document.indexed_revision:
                done, queued = (job.progress, job.worker is None) if job else (1, False)
                work[document.id] = Work("reading", done, *_hold_up(jobs.get("index")), queued=queued)
            elif embedded < document.pages:
                work[document.id] = Work("embedding", embedded / document.pages, *_hold_up(jobs.get("embed")))
        return work

    def pages(self, document_id: str, numbers: Collection[int] | None = None) -> list[Page]:
        query = select(Page).where(Page.document_id == document_id).order_by(Page.number)
        with self._store.database.read() as session:
            self._one(session, document_id)
            return list(session.scalars(query if numbers is None else query.where(Page.number.in_(numbers))))

    def search(
        self, query: str, limit: int = 5, size: int = 1200, within: Collection[str] = (), *, glossary: bool = True
    ) -> "list[Hit]":
        """The best pages, each with a passage of at most `size` characters."""
        from knowledge.search import search

        ids = None
        if within or self._within:
            with self._store.database.read() as session:
                listed = self._listed().where(self._among(within)) if within else self._listed()
                ids = set(session.scalars(listed.with_only_columns(Document.id)))
        query, words = storable(query)[:MAX_QUERY_CHARACTERS], self._engine.glossary if glossary else Glossary()
        return search(self._engine, self._user_id, ids, query, limit, size, words)

    def page_image(
        self, document_id: str, page: int, passage: str = "", start: int = 0, figure: tuple[int, int] | None = None
    ) -> "PageImage | None":
        """None for a format that has no fixed look. `figure` is a span in the passage."""
        from knowledge.page_image import Box, Wanted, draw_page

        document = self.document(document_id)
        password = self._store.vault.open(document.sealed_password)
        with self._store.blobs.as_file(document.blob) as path:
            image = isolated(partial(draw_page, path, document.name, password, page, Wanted(passage, start, figure)))
        if image and (scanned := next((stored.boxes for stored in self.pages(document_id, [page])), None)):
            end = start + len(passage)
            image.highlights[:] = [Box(*box) for first, last, *box in scanned if first < end and last > start]
        return image

    def content(self, document_id: str) -> bytes:
        return self._store.blobs.read(self.document(document_id).blob)

    def tables(self, document_id: str, numbers: Collection[int] | None = None) -> "list[Grid]":
        from knowledge.grids import piped_grids
        from knowledge.pdf_grids import pdf_grids
        from knowledge.readers.formats import reader_for

        document, pages = self.document(document_id), self.pages(document_id, numbers)
        with self._store.blobs.as_file(document.blob) as path:
            if (reader := reader_for(path, document.name)) != "pdf":
                return piped_grids(pages, typed=reader == "workbook")
            password = self._store.vault.open(document.sealed_password)
            return isolated(partial(pdf_grids, path, password, [page.number for page in pages]))

    def _stored(
        self, name: str, content: bytes, password: str | None, url: str | None, into: Collection[str] | None
    ) -> Added:
        """With None for `into`, it replaces its namesake whoever can see that."""
        check_size(len(content))
        store = self._store
        with store.lock("blobs"):
            blob = store.blobs.put(content)
            with store.database.write() as session:
                document = session.scalar(self._mine().where(Document.blob == blob))
                if document and not document.superseded and not document.error:
                    return Added(document, duplicate=True)
                if into is not None:
                    name = free_name(storable(name), seen_by_others(session, self._user_id, beside=into))
                if document and document.name != name:  # an old version comes back as a document of its own
                    session.execute(delete(Membership).where(Membership.document_id == document.id))
                document = document or Document(user_id=self._user_id, blob=blob, size=len(content))
                document.name, document.superseded, document.created_at = storable(name), False, time.time()
                document.url = url
                session.add(document)
                session.flush()
                self._queue(session, document, password)
        return Added(document, duplicate=False)

    def _mine(self) -> Select[Document]:
        return select(Document).where(Document.user_id == self._user_id)

    def _reachable(self) -> Select[Document]:
        return select(Document).where(reachable_documents(self._user_id))

    def _listed(self) -> Select[Document]:
        current = self._reachable().where(~Document.superseded)
        return current.where(self._among(self._within)) if self._within else current

    def _among(self, within: Collection[str]) -> ColumnElement[bool]:
        """A document is followed by name, so that a limit to it outlasts a new version."""
        chosen = aliased(Document)
        named = exists().where(chosen.id.in_(within), chosen.user_id == Document.user_id, chosen.name == Document.name)
        members = select(Membership.document_id).where(Membership.collection_id.in_(within))
        return or_(named, Document.id.in_(members))

    def _one(self, session: Session, document_id: str, *options: Any) -> Document:
        if (document := session.scalar(self._reachable().where(Document.id == document_id).options(*options))) is None:
            raise NotFoundError("That document is not in your library; it may have been deleted.")
        return document

    def _own(self, session: Session, document_id: str) -> Document:
        if (document := self._one(session, document_id)).user_id != self._user_id:
            raise NotAllowedError("That document is shared with you, and only its owner can change or delete it.")
        return document

    def _queue(self, session: Session, document: Document, password: str | None) -> None:
        document.status, document.error, document.indexed_revision = "reading", None, document.revision
        document.sealed_password = self._store.vault.seal(password) or document.sealed_password
        self._store.jobs.remove(session, [document.id])
        self._store.jobs.add(session, "read", document.id)


def _hold_up(job: Job | None) -> tuple[str, float]:
    return (job.note, job.not_before) if job else ("", 0)


def free_name(name: str, taken: Collection[str]) -> str:
    stem, suffix = name.removesuffix(PurePath(name).suffix), PurePath(name).suffix
    return next(each for n in count(1) if (each := name if n == 1 else f"{stem} ({n}){suffix}") not in taken)


def check_size(size: int) -> None:
    if size == 0:
        raise UserError("The file is empty; save it again and add the new copy.")
    if size > MAX_FILE_BYTES:
        raise UserError(f"The file is over the limit of {MAX_FILE_BYTES // 2**20} MB; split it or compress it.")
