"""What every library on a server shares: the store, the index, and the models that search uses."""

import threading
from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING

from sqlalchemy import func, select

from knowledge.catalog import Catalog, Entry
from knowledge.glossary import Glossary, load_glossary
from knowledge.identity import Identity
from knowledge.models.choice import DEFAULT_EMBEDDER, Choice
from knowledge.models.embedders import Embedder
from storage.store import Store
from storage.tables import Document

if TYPE_CHECKING:
    from knowledge.index import Index


class Engine:
    def __init__(self, store: Store, chosen: Callable[[str], Choice | None]) -> None:
        """`chosen` gives the present choice of "embedder" or "reranker"."""
        self.store = store
        self.chosen = chosen
        self._index: Index | None = None
        self._opening = threading.Lock()
        self._embedder = lru_cache(maxsize=1)(Embedder)
        self._catalog = lru_cache(maxsize=32)(self._read_catalog)

    @property
    def embedder(self) -> Embedder:
        return self._embedder(self.chosen("embedder") or DEFAULT_EMBEDDER)

    @property
    def glossary(self) -> Glossary:
        return load_glossary(self.store.home / "glossaries")

    @property
    def index(self) -> "Index":
        """Opened on first use: importing LanceDB takes longer than all the rest of a start."""
        from knowledge.index import Index

        with self._opening:
            self._index = self._index or Index(self.store.home / "index")
        return self._index

    def catalog(self, user_id: str) -> Catalog:
        """The user's searchable documents, read again only when one has changed."""
        with self.store.database.read() as session:
            version = select(func.count(), func.max(Document.changed_at)).where(Document.user_id == user_id)
            return self._catalog(user_id, tuple(session.execute(version).one()))

    def _read_catalog(self, user_id: str, _version: object) -> Catalog:
        columns = (
            Document.id,
            Document.name,
            Document.identity,
            Document.embedder,
            Document.pages - Document.embedded_pages,
        )
        query = select(*columns).where(Document.user_id == user_id, Document.status == "ready", ~Document.superseded)
        with self.store.database.read() as session:
            rows = session.execute(query)
            return Catalog(
                Entry(key, name, Identity(**facts), None if left else by) for key, name, facts, by, left in rows
            )
