"""Stores a run's events together with its status, for as long as the worker holds its job."""

from sqlalchemy import bindparam, select, update
from sqlalchemy.orm import Session

from assistants.kernel.events import Event, RunFinished, RunParked
from llm_os.service.history import entry
from storage import log
from storage.jobs import LeaseLostError
from storage.store import Store
from storage.tables import Command, Job, Run

_CANCEL = select(Command.id).where(Command.run_id == bindparam("run"), Command.kind == "cancel")
_SET_STATUS = update(Run).where(Run.id == bindparam("run"))


class Recorder:
    def __init__(self, store: Store, job: Job, stored: int) -> None:
        self._store = store
        self._job = job
        self._stored = stored
        self._status = ""
        self.lingers = False  # whether the job has work left after the run's last event
        self.ended_job = False

    def __call__(self, events: list[Event]) -> None:
        job, jobs, last = self._job, self._store.jobs, events[-1]
        status: str = last.outcome if isinstance(last, RunFinished) and not last.scope else "running"
        ends = status != "running" and not self.lingers
        with self._store.database.write() as session:
            if isinstance(last, RunParked):
                # After a stop that has just come in, the job stays due, and is taken up again to be ended.
                if is_stopped(session, job):
                    raise LeaseLostError
                jobs.park(session, job)
                status = "waiting"
            elif ends:
                jobs.complete(session, job)
            else:
                jobs.hold(session, job)
            log.append(session, job.subject, self._stored, [entry(event) for event in events])
            if status != self._status:
                session.connection().execute(_SET_STATUS, {"run": job.subject, "status": status})
        self._stored, self._status, self.ended_job = self._stored + len(events), status, ends


def is_stopped(session: Session, job: Job) -> bool:
    return session.connection().scalar(_CANCEL, {"run": job.subject}) is not None
