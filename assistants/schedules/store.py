"""One user's scheduled tasks. Each has a job that is due at its next time."""

import time
from collections.abc import Callable

from sqlalchemy import select
from sqlalchemy.orm import Session

from assistants.schedules.timing import checked_cron, checked_zone, next_after, server_zone
from storage.errors import ConflictError, NotFoundError
from storage.store import Store
from storage.tables import Conversation, Schedule, User, new_id

MAX_SCHEDULES = 50
_OPTIONS = ("model", "assistant", "switched_off", "within")


class Schedules:
    def __init__(
        self, store: Store, user: User, checked: Callable[[str], str], check_strategy: Callable[[str], object]
    ) -> None:
        """`checked` gives a question as it may be stored."""
        self._store = store
        self._user = user
        self._checked = checked
        self._check_strategy = check_strategy

    @property
    def time_zone(self) -> str:
        return self._user.time_zone or server_zone()

    def all(self) -> list[Schedule]:
        with self._store.database.read() as session:
            return self._all(session)

    def get(self, schedule_id: str) -> Schedule:
        with self._store.database.read() as session:
            return self._one(session, schedule_id)

    def add(
        self,
        question: str,
        cron: str,
        time_zone: str | None = None,
        strategy: str = "react",
        like: str | None = None,
    ) -> Schedule:
        """The same task at the same times is not added twice. `like` is a conversation whose settings it takes."""
        self._check_strategy(strategy)
        wanted = self._checked(question), checked_cron(cron), checked_zone(time_zone or self.time_zone), strategy
        with self._store.database.write() as session:
            held = self._all(session)
            schedule = next((s for s in held if (s.question, s.cron, s.time_zone, s.strategy) == wanted), None)
            if schedule is None:
                if len(held) >= MAX_SCHEDULES:
                    raise ConflictError(f"You have {MAX_SCHEDULES} scheduled tasks, the limit; delete one first.")
                chat = session.get(Conversation, like) if like else None
                options = {name: getattr(chat, name) for name in _OPTIONS} if chat else {}
                session.add(schedule := Schedule(id=new_id(), user_id=self._user.id, options=options))
                schedule.question, schedule.cron, schedule.time_zone, schedule.strategy = wanted
            self._plan(session, schedule, paused=False)
        return schedule

    def change(
        self,
        schedule_id: str,
        *,
        question: str | None = None,
        cron: str | None = None,
        time_zone: str | None = None,
        strategy: str | None = None,
        paused: bool | None = None,
    ) -> Schedule:
        """Times that passed during a pause are not made up for."""
        if strategy is not None:
            self._check_strategy(strategy)
        changes = {
            "question": None if question is None else self._checked(question),
            "cron": None if cron is None else checked_cron(cron),
            "time_zone": None if time_zone is None else checked_zone(time_zone),
            "strategy": strategy,
        }
        with self._store.database.write() as session:
            schedule = self._one(session, schedule_id)
            for name, value in changes.items():
                setattr(schedule, name, value or getattr(schedule, name))
            self._plan(session, schedule, paused=schedule.next_at is None if paused is None else paused)
        return schedule

    def remove(self, schedule_id: str) -> None:
        """Its conversation stays."""
        with self._store.database.write() as session:
            session.delete(self._one(session, schedule_id))
            self._store.jobs.remove(session, [schedule_id])

    def _plan(self, session: Session, schedule: Schedule, *, paused: bool) -> None:
        self._store.jobs.remove(session, [schedule.id])
        schedule.next_at, schedule.problem = None, ""
        if not paused:
            plan_next(self._store, session, schedule)

    def _all(self, session: Session) -> list[Schedule]:
        return list(
            session.scalars(select(Schedule).where(Schedule.user_id == self._user.id).order_by(Schedule.created_at))
        )

    def _one(self, session: Session, schedule_id: str) -> Schedule:
        if found := next((each for each in self._all(session) if each.id == schedule_id), None):
            return found
        raise NotFoundError("That scheduled task does not exist, or is not yours; check its id.")


def plan_next(store: Store, session: Session, schedule: Schedule) -> None:
    """Counts from now, so that however many times were missed, the task is late only once."""
    schedule.next_at = next_after(schedule.cron, schedule.time_zone, now := time.time())
    # The queue named by the id is that of the task's conversation.
    store.jobs.add(session, "schedule", schedule.id, queue=f"schedule {schedule.id}", delay=schedule.next_at - now)
