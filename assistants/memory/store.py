"""One user's memories of every kind, in one table with one search."""

import re
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Select, bindparam, delete, select, update
from sqlalchemy.orm import Session

from assistants.kernel.context import tokens
from assistants.memory import facts
from assistants.memory.gathering import gather, pass_over
from knowledge.engine import Engine
from knowledge.text import storable
from storage.errors import NotFoundError, UserError
from storage.tables import MAX_INTEGER, MemoryKind, MemoryRow, User

MAX_FACTS = 5000
MAX_FACT = 1000
MAX_INSTRUCTIONS = 20_000
RECALL_TOKENS = 1500
_NEWEST_SHARE = 0.15  # of the budget: a new preference can matter to a question that has no word of it
_FACTS = (
    select(MemoryRow)
    .where(MemoryRow.user_id == bindparam("user"), MemoryRow.kind == "fact")
    .order_by(MemoryRow.changed_at.desc(), MemoryRow.id.desc())
)


@dataclass(frozen=True)
class Saved:
    row: MemoryRow
    replaced: str = ""


class Memory:
    def __init__(self, engine: Engine, user: User) -> None:
        self._engine = engine
        self._database = engine.store.database
        self._user = user

    @property
    def on(self) -> bool:
        return not self._user.memory_off

    @property
    def instructions(self) -> str:
        return self._user.instructions

    def switch(self, on: bool) -> None:
        """What was said while it was off stays out of it."""
        if on != self.on:
            gather(self._database, self._user.id, keep=self.on)
            self._set(memory_off=not on)

    def instruct(self, text: str) -> None:
        if len(text := storable(text).replace("\r\n", "\n").strip()) > MAX_INSTRUCTIONS:
            raise UserError(f"The instructions are over {MAX_INSTRUCTIONS:,} characters; move some into a skill.")
        self._set(instructions=text)

    def facts(self) -> list[MemoryRow]:
        """Newest first."""
        with self._database.read() as session:
            return list(session.scalars(_FACTS, {"user": self._user.id}))

    def rows(self, kinds: Collection[MemoryKind] = ()) -> list[MemoryRow]:
        """Newest first."""
        if self.on and set(kinds) != {"fact"}:
            gather(self._database, self._user.id, keep=True)
        query = self._mine().where(MemoryRow.text != "").order_by(MemoryRow.changed_at.desc(), MemoryRow.id.desc())
        with self._database.read() as session:
            return list(session.scalars(query.where(MemoryRow.kind.in_(kinds)) if kinds else query))

    def search(self, query: str, rows: Sequence[MemoryRow]) -> list[MemoryRow]:
        """Those of the rows that bear on the query, the best first."""
        from assistants.memory.ranking import ranked

        return ranked(self._engine, storable(query)[:2000], rows)

    def recall(self, question: str, context_tokens: int) -> list[MemoryRow]:
        """The facts for a prompt, oldest first. While all fit, none is chosen, so the prompt stays the same."""
        known, budget = self.facts() if self.on else [], min(context_tokens // 8, RECALL_TOKENS)
        if len(chosen := _within(known, budget)) < len(known):
            newest = _within(known, budget * _NEWEST_SHARE)
            chosen = _within(list(dict.fromkeys([*newest, *self.search(question, known), *known])), budget)
        return sorted(chosen, key=lambda row: (row.changed_at, row.id))

    def remember(self, text: str, replaces: int | None = None, run_id: str | None = None) -> Saved:
        """A fact takes the place of the one named, or of one that gives the same thing another value."""
        text, told_in = checked(text), [run_id] if run_id else []
        with self._database.write() as session:
            known = session.scalars(_FACTS, {"user": self._user.id}).all()
            row = next((each for each in known if facts.is_same(each.text, text)), None)
            if replaces is not None:
                if (outdated := next((each for each in known if each.id == replaces), None)) is None:
                    raise NotFoundError(f"There is no remembered fact #{replaces}.")
                if row and row is not outdated:
                    session.delete(row)
                row = outdated
            if row := row or next((each for each in known if facts.is_outdated(each.text, text)), None):
                row.told_in = [*row.told_in, *told_in]
                return Saved(row, _rewrite(row, text))
            _check_count(len(known) + 1)
            session.add(row := MemoryRow(user_id=self._user.id, kind="fact", text=text, told_in=told_in))
        return Saved(row)

    def add_all(self, dated: Sequence[tuple[str, float]]) -> int:
        """All or nothing. Gives how many were new."""
        new = {facts.key(text): (checked(text), at) for text, at in dated}
        with self._database.write() as session:
            known = session.scalars(_FACTS, {"user": self._user.id}).all()
            for row in known:
                new.pop(facts.key(row.text), None)
            _check_count(len(known) + len(new))
            session.add_all(
                MemoryRow(user_id=self._user.id, kind="fact", text=text, changed_at=at) for text, at in new.values()
            )
        return len(new)

    def keep_notes(self, conversation_id: str, text: str) -> None:
        with self._database.write() as session:
            session.execute(
                delete(MemoryRow).where(MemoryRow.conversation_id == conversation_id, MemoryRow.kind == "notes")
            )
            session.add(
                MemoryRow(user_id=self._user.id, kind="notes", text=storable(text), conversation_id=conversation_id)
            )

    def keep_recording(self, conversation_id: str, words: str) -> None:
        if self.on:
            with self._database.write() as session:
                session.add(
                    MemoryRow(user_id=self._user.id, kind="recording", text=words, conversation_id=conversation_id)
                )

    def edit(self, memory_id: int, text: str) -> None:
        with self._database.write() as session:
            row = self._one(session, memory_id)
            if row.kind == "fact":
                text = checked(text)
            row.text, row.former, row.embedder = storable(text).strip(), "", None

    def forget(self, memory_id: int, run_id: str | None = None) -> str:
        """The turns that saved a fact, and the one that asks this, go with it, or a search would bring it back."""
        with self._database.write() as session:
            row = self._one(session, memory_id)
            text, runs = row.text, [*row.told_in, *filter(None, [run_id])]
            pass_over(session, self._user.id, runs)
            self._erase(session, [(MemoryRow.id == row.id) | MemoryRow.run_id.in_(runs)])
        return text

    def forget_all(self) -> None:
        gather(self._database, self._user.id, keep=False)
        with self._database.write() as session:
            self._erase(session, [MemoryRow.user_id == self._user.id])

    def _erase(self, session: Session, which: list[ColumnElement[bool]]) -> None:
        """What is gathered from a run or a picture leaves an empty row, or it would be gathered again."""
        session.execute(delete(MemoryRow).where(*which, MemoryRow.kind.not_in(("episode", "picture"))))
        session.execute(update(MemoryRow).where(*which).values(text="", vector=None, embedder=None))
        self._engine.store.jobs.ensure(session, "tidy")

    def _set(self, **values: object) -> None:
        with self._database.write() as session:
            session.execute(update(User).where(User.id == self._user.id).values(values))
        for name, value in values.items():
            setattr(self._user, name, value)

    def _mine(self) -> Select[MemoryRow]:
        return select(MemoryRow).where(MemoryRow.user_id == self._user.id)

    def _one(self, session: Session, memory_id: int) -> MemoryRow:
        if row := session.scalar(self._mine().where(MemoryRow.id == min(memory_id, MAX_INTEGER), MemoryRow.text != "")):
            return row
        raise NotFoundError("That memory does not exist, or is not yours.")


def checked(text: str) -> str:
    if not re.search(r"\w", text := " ".join(storable(text).split())):
        raise UserError("The memory is empty; type one.")
    if len(text) > MAX_FACT:
        raise UserError(f'"{text[:40]}…" is over {MAX_FACT:,} characters; split it into single facts.')
    return text


def _check_count(count: int) -> None:
    if count > MAX_FACTS:
        raise UserError(f"Memory holds at most {MAX_FACTS:,} facts; delete some on the Memory page.")


def _rewrite(row: MemoryRow, text: str) -> str:
    """Gives what it said before, if that was something else."""
    replaced = "" if facts.is_same(row.text, text) else row.text
    row.text, row.former, row.embedder, row.changed_at = text, replaced or row.former, None, time.time()
    return replaced


def _within(rows: Sequence[MemoryRow], budget: float) -> list[MemoryRow]:
    chosen = []
    for row in rows:
        if (cost := tokens(row.text) + 6) <= budget:
            chosen.append(row)
            budget -= cost
    return chosen
