"""The LanceDB index: pages for keywords, passages for vectors. All of it can be rebuilt from SQL."""

import hashlib
from collections.abc import Callable, Collection, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any

import lancedb
import numpy as np
import pyarrow as pa
from filelock import FileLock
from lancedb.expr import col
from lancedb.index import FTS
from lancedb.query import MatchQuery
from numpy.typing import NDArray

from knowledge.terms import ANALYSIS, searchable

Row = dict[str, Any]

# Files of an older version are kept this long, because a search may still be reading them.
GRACE = timedelta(seconds=20)

_PAGES = "pages"
_PAGE_SCHEMA = pa.schema([("document", pa.string()), ("page", pa.int32()), ("text", pa.string())])
_KEYWORDS = FTS(with_position=True, **ANALYSIS)


class Index:
    def __init__(self, folder: Path) -> None:
        self._lance = lancedb.connect(folder, read_consistency_interval=timedelta(0))
        self._writing = FileLock(folder.with_suffix(".lock"))
        self._tables: dict[str, Any] = {}
        with self._writing:
            self._pages = self._table(_PAGES, create=_PAGE_SCHEMA)
            if not self._pages.list_indices():
                self._pages.create_index("text", config=_KEYWORDS)

    def put_pages(self, document: str, pages: Sequence[str]) -> None:
        rows = [{"document": document, "page": n, "text": searchable(text)} for n, text in enumerate(pages, 1) if text]
        with self._writing:
            self._pages.delete(col("document") == document)
            self._pages.add(rows)
            self._pages.optimize()

    def put_vectors(
        self, embedder: str, document: str, places: Sequence[tuple[int, int, int]], vectors: NDArray[np.float32]
    ) -> None:
        """`places` holds (page, start, end) in order. Rows from that first page on are replaced."""
        pages, starts, ends = (pa.array(column, pa.int32()) for column in zip(*places, strict=True))
        flat = pa.FixedSizeListArray.from_arrays(pa.array(vectors.ravel()), vectors.shape[1])
        rows = pa.table(
            {"document": [document] * len(places), "page": pages, "start": starts, "end": ends, "vector": flat}
        )
        with self._writing:
            name = _vector_table(embedder)
            table = self._table(name, create=rows.schema)
            table.delete((col("document") == document) & (col("page") >= places[0][0]))
            table.add(rows)

    def by_keywords(self, query: str, documents: Collection[str], limit: int) -> list[Row]:
        match = MatchQuery(searchable(query), "text")  # type: ignore[call-arg]
        search = self._pages.search(match).select(["document", "page", "_score"])
        rows: list[Row] = search.where(col("document").isin(list(documents))).limit(limit).to_list()
        return rows

    def by_vector(
        self, embedder: str, vector: NDArray[np.float32], documents: Collection[str], limit: int
    ) -> list[Row]:
        if (table := self._table(_vector_table(embedder))) is None:
            return []
        search = table.search(vector).distance_type("cosine").select(["document", "page", "start", "end", "_distance"])
        rows: list[Row] = search.where(col("document").isin(list(documents))).limit(limit).to_list()
        return rows

    def documents(self) -> set[str]:
        return _documents(self._pages)

    def keep_only(self, living: Callable[[], set[str]]) -> bool:
        """Drops the rows of all other documents, and says whether there were any."""
        dropped = False
        with self._writing:
            documents = living()
            for name in self._lance.list_tables().tables:
                table = self._table(name)
                if gone := _documents(table) - documents:
                    dropped = True
                    table.delete(col("document").isin(list(gone)))
                _compact(table)
                if gone and name == _PAGES:
                    # The keyword index would go on holding the deleted words.
                    table.create_index("text", config=_KEYWORDS, replace=True)
        return dropped

    def compact(self) -> None:
        with self._writing:
            for name in self._lance.list_tables().tables:
                _compact(self._table(name))

    def _table(self, name: str, create: pa.Schema | None = None) -> Any:
        if name not in self._tables:
            if name in self._lance.list_tables().tables:
                self._tables[name] = self._lance.open_table(name)
            elif create is not None:
                self._tables[name] = self._lance.create_table(name, schema=create)
        return self._tables.get(name)


def _vector_table(embedder: str) -> str:
    return "vectors-" + hashlib.sha256(embedder.encode()).hexdigest()[:12]


def _documents(table: Any) -> set[str]:
    return set(table.search().select(["document"]).limit(None).to_arrow()["document"].unique().to_pylist())


def _compact(table: Any) -> None:
    table.optimize(cleanup_older_than=GRACE, compaction_options={"materialize_deletions_threshold": 0.0})
