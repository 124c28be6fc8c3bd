"""Hybrid search: pages ranked by keywords and by meaning, fused, each with its best passage."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from sqlalchemy import select, tuple_

from knowledge.embedding import EmbedderUnavailableError
from knowledge.engine import Engine
from knowledge.index import Row
from knowledge.passages import Span, best_passage
from knowledge.terms import terms
from storage.tables import Document, Page

_CANDIDATES = 40
_RANK_OFFSET = 10
_VECTOR_WEIGHT = 0.8


@dataclass(frozen=True)
class Hit:
    document_id: str
    document: str
    page: int
    start: int
    text: str
    page_head: str  # the page's first lines, which often hold the title, units and columns of a table further down
    score: float
    coverage: float  # the share of the query's terms that the page or its document's name holds


def search(engine: Engine, documents: Sequence[Document], query: str, limit: int, size: int) -> list[Hit]:
    wanted = terms(query)
    if not wanted or not documents:
        return []
    names = {document.id: document.name for document in documents}
    scores: dict[tuple[str, int], float] = defaultdict(float)
    nearest: dict[tuple[str, int], Span] = {}
    depth = max(_CANDIDATES, limit)
    for rank, row in enumerate(engine.index.by_keywords(query, names, depth)):
        scores[row["document"], row["page"]] += 1 / (_RANK_OFFSET + rank)
    for row in _by_meaning(engine, documents, query, depth):
        if (key := (row["document"], row["page"])) not in nearest:
            scores[key] += _VECTOR_WEIGHT / (_RANK_OFFSET + len(nearest))
            nearest[key] = row["start"], row["end"]

    best = sorted(scores, key=scores.__getitem__, reverse=True)[:limit]
    with engine.store.database.read() as session:
        pages = session.scalars(select(Page).where(tuple_(Page.document_id, Page.number).in_(best)))
        texts = {(page.document_id, page.number): page.text for page in pages}
    present = {key: wanted & terms(text) for key, text in texts.items()}
    spread = Counter(term for found in present.values() for term in found)
    weights = {term: math.log(2 + len(texts) / count) for term, count in spread.items()}
    hits = []
    for key in filter(texts.__contains__, best):
        text, name = texts[key], names[key[0]]
        start, end = best_passage(text, weights, size, nearest.get(key))
        head = text[: text.rfind("\n", 0, min(start, 200)) + 1].strip()
        coverage = len(present[key] | wanted & terms(name)) / len(wanted)
        hits.append(Hit(key[0], name, key[1], start, text[start:end].rstrip(), head, scores[key], coverage))
    return hits


def _by_meaning(engine: Engine, documents: Sequence[Document], query: str, depth: int) -> list[Row]:
    """Half-embedded documents sit out, or their first pages would outrank the rest."""
    embedder = engine.embedder
    embedded = [d.id for d in documents if d.embedder == embedder.name and d.embedded_pages == d.pages]
    if embedded and embedder.covers(query):
        with suppress(EmbedderUnavailableError):
            return engine.index.by_vector(embedder.name, embedder.embed([query])[0], embedded, depth)
    return []
