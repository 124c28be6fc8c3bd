"""The event log: each run's events in order, appended and never changed."""

from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import insert, select
from sqlalchemy.orm import Session

from storage.tables import EventRow, Run


def append(session: Session, run_id: str, after: int, entries: Sequence[tuple[str, str | None]]) -> None:
    """Stores (JSON, searchable text) pairs. The key (run, seq) refuses a writer that is behind."""
    rows = [
        {"run_id": run_id, "seq": seq, "data": data, "search_text": text}
        for seq, (data, text) in enumerate(entries, after + 1)
    ]
    session.connection().execute(insert(EventRow), rows)


def read(session: Session, run_id: str, after: int = 0) -> Sequence[str]:
    """Events are numbered from 1 without gaps, so a reader's cursor is the count that it has seen."""
    query = select(EventRow.data).where(EventRow.run_id == run_id, EventRow.seq > after).order_by(EventRow.seq)
    return session.scalars(query).all()


def read_conversation(session: Session, conversation_id: str) -> dict[str, list[str]]:
    """The events of each run, oldest run first."""
    query = select(Run.id, EventRow.data).join(EventRow).where(Run.conversation_id == conversation_id)
    runs: dict[str, list[str]] = defaultdict(list)
    for run_id, data in session.execute(query.order_by(Run.position, EventRow.seq)):
        runs[run_id].append(data)
    return runs
