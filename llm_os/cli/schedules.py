"""`schedules`."""

from typing import TYPE_CHECKING

import click

from llm_os.cli.invocation import Invocation, invoked

if TYPE_CHECKING:
    from storage.tables import Schedule


@click.group()
def schedules() -> None:
    """Add, list and remove scheduled tasks. A server or a worker carries them out."""


@schedules.command()
@click.argument("cron")
@click.argument("question")
@click.option("--time-zone", metavar="NAME", help="Such as Asia/Shanghai. By default, the account's.")
@invoked
def add(call: Invocation, cron: str, question: str, time_zone: str | None) -> None:
    """Ask QUESTION at the times of CRON, such as "0 8 * * 1-5" for weekdays at 8."""
    _show(call, call.account.schedules.add(question, cron, time_zone))


@schedules.command("list")
@invoked
def list_schedules(call: Invocation) -> None:
    """List your scheduled tasks."""
    for each in call.account.schedules.all():
        _show(call, each)


@schedules.command()
@click.argument("schedule_id", metavar="ID")
@invoked
def remove(call: Invocation, schedule_id: str) -> None:
    """Remove a task. Its conversation stays."""
    call.account.schedules.remove(schedule_id)
    call.show({"id": schedule_id}, f"{schedule_id}: removed")


def _show(call: Invocation, schedule: "Schedule") -> None:
    from assistants.schedules.timing import described

    facts = {name: getattr(schedule, name) for name in ("id", "question", "cron", "time_zone", "next_at", "problem")}
    call.show(facts, f"{schedule.id}\t{described(schedule)}\t{schedule.question}\t{schedule.problem}".strip())
