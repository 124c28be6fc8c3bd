"""Setting, listing and cancelling the user's scheduled tasks."""

import asyncio
from typing import Annotated

from pydantic import Field

from assistants.kernel.tools import ApprovalNeededError, acting, tool
from assistants.schedules.timing import checked_cron, checked_zone, described, in_words
from assistants.tools.resources import ToolContext
from assistants.tools.trust import has_read_outside_text


@acting
async def schedule_task(
    context: ToolContext,
    task: Annotated[
        str,
        Field(
            min_length=1,
            max_length=4000,
            description="What you will be asked each time, in the user's language. It must make sense without this "
            "conversation, and not mention the times.",
        ),
    ],
    cron: Annotated[str, Field(description='Minute, hour, day, month, weekday: "0 8 * * 1-5" is weekdays at 8.')],
    time_zone: Annotated[str, Field(description="An IANA name. Leave it out for the user's own.")] = "",
) -> str:
    """Repeat a task at set times, when the user asks for that. The results go to a conversation of their own."""
    schedules, chat = context.resources.schedules, context.resources.desk.workspace.conversation_id
    cron, zone = checked_cron(cron), checked_zone(time_zone or schedules.time_zone)
    if not context.approved and has_read_outside_text(context.journal):
        raise ApprovalNeededError(f"{in_words(cron, zone)}\n{task}", "schedule")
    return f"Scheduled: {described(await asyncio.to_thread(schedules.add, task, cron, zone, like=chat))}"


@tool
def list_schedules(context: ToolContext) -> str:
    """List the user's scheduled tasks."""
    lines = [f"{each.id}: {each.question} | {described(each)}" for each in context.resources.schedules.all()]
    return "\n".join(lines) or "There are none."


@acting
async def cancel_schedule(context: ToolContext, id: str) -> str:
    """Delete a scheduled task, by its id in the list."""
    schedule = await asyncio.to_thread(context.resources.schedules.get, id)
    if not context.approved and has_read_outside_text(context.journal):
        raise ApprovalNeededError(f"{in_words(schedule.cron, schedule.time_zone)}\n{schedule.question}", "unschedule")
    await asyncio.to_thread(context.resources.schedules.remove, id)
    return f"Cancelled: {schedule.question}"
