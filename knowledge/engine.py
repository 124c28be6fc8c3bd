"""What every library on a server shares: the store, the index and the embedder."""

import threading
from typing import TYPE_CHECKING

from knowledge.embedding import Embedder
from storage.store import Store

if TYPE_CHECKING:
    from knowledge.index import Index


class Engine:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.embedder = Embedder()
        self._index: Index | None = None
        self._opening = threading.Lock()

    @property
    def index(self) -> "Index":
        """Opened on first use: importing LanceDB takes longer than all the rest of a start."""
        from knowledge.index import Index

        with self._opening:
            self._index = self._index or Index(self.store.home / "index")
        return self._index
