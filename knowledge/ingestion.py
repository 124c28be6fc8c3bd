"""The jobs that take a document from a blob to the index: keywords first, vectors behind."""

from collections.abc import Iterator
from dataclasses import asdict
from functools import partial

from sqlalchemy import delete, insert, select, update

from knowledge.engine import Engine
from knowledge.index import GRACE
from knowledge.isolation import isolated
from knowledge.passages import split
from knowledge.readers.pdf import read_pdf
from knowledge.readers.reading import PasswordNeededError
from storage.errors import UserError
from storage.jobs import LeaseLostError
from storage.tables import Document, DocumentStatus, Job, Page

_PAGES_PER_BATCH = 16


def read(engine: Engine, job: Job) -> None:
    store = engine.store
    document = _subject(engine, job)
    try:
        with store.blobs.as_file(document.blob) as path:
            parse = partial(read_pdf, path, store.vault.open(document.sealed_password))
            reading = isolated(parse, partial(store.jobs.report, job))
    except UserError as error:
        mark_unread(engine, job, str(error), "locked" if isinstance(error, PasswordNeededError) else "failed")
        return
    engine.index.put_pages(document.id, reading.pages)
    with store.database.write() as session:
        store.jobs.hold(session, job)
        session.execute(delete(Page).where(Page.document_id == document.id))
        rows = [{"document_id": document.id, "number": n, "text": text} for n, text in enumerate(reading.pages, 1)]
        session.execute(insert(Page), rows)
        document = session.get_one(Document, document.id)
        document.status, document.error, document.warnings = "ready", None, reading.warnings
        document.pages, document.embedded_pages = len(reading.pages), 0
        document.outline = [asdict(heading) for heading in reading.outline]
        # Only now does the old version give way, so a replacement that cannot be read costs nothing.
        namesakes = (Document.user_id == document.user_id, Document.name == document.name, Document.id != document.id)
        older = update(Document).where(*namesakes, Document.created_at <= document.created_at)
        session.execute(older.values(superseded=True))
        store.jobs.add(session, "embed", document.id)


def mark_unread(engine: Engine, job: Job, cause: str, status: DocumentStatus = "failed") -> None:
    with engine.store.database.write() as session:
        engine.store.jobs.hold(session, job)
        session.execute(update(Document).where(Document.id == job.subject).values(status=status, error=cause))


def embed(engine: Engine, job: Job) -> Iterator[int]:
    """Yields the pages done after each batch, where the caller may pause. Resumes from the last batch stored."""
    store, embedder = engine.store, engine.embedder
    document = _subject(engine, job)
    done = document.embedded_pages if document.embedder == embedder.name else 0
    while done < document.pages:
        with store.database.read() as session:
            query = select(Page).where(Page.document_id == document.id, Page.number > done).order_by(Page.number)
            pages = session.scalars(query.limit(_PAGES_PER_BATCH)).all()
        passages = {
            (page.number, start, end): page.text[start:end]
            for page in pages
            for start, end in split(page.text, embedder.passage_size)
            if embedder.covers(page.text[start:end])
        }
        if passages:
            vectors = embedder.embed(list(passages.values()))
            engine.index.put_vectors(embedder.name, document.id, list(passages), vectors)
        done = min(done + _PAGES_PER_BATCH, document.pages)
        with store.database.write() as session:
            store.jobs.hold(session, job, progress=done / document.pages, note="")
            stored = update(Document).where(Document.id == document.id)
            session.execute(stored.values(embedder=embedder.name, embedded_pages=done))
        yield done
    engine.index.compact()


def tidy(engine: Engine, job: Job) -> None:
    """Brings the disk in line with SQL: erases what was deleted, and reads again what the index lacks."""
    store = engine.store
    with store.blobs.lock, store.database.read() as session:
        store.blobs.keep_only(set(session.scalars(select(Document.blob))))
    store.database.erase_deleted()

    def documents(*statuses: DocumentStatus) -> set[str]:
        with store.database.read() as session:
            return set(session.scalars(select(Document.id).where(Document.status.in_(statuses))))

    lost = documents("ready") - engine.index.documents()
    with store.database.write() as session:
        for document in session.scalars(select(Document).where(Document.id.in_(lost))).all():
            document.status = "reading"
            store.jobs.remove(session, [document.id])
            store.jobs.add(session, "read", document.id)
    if engine.index.keep_only(partial(documents, "ready", "reading")):
        # The dropped rows stay in older versions, which the next pass may erase.
        store.jobs.postpone(job, GRACE.total_seconds() + 1, "")


def _subject(engine: Engine, job: Job) -> Document:
    with engine.store.database.read() as session:
        if (document := session.get(Document, job.subject)) is None:
            raise LeaseLostError
        return document
