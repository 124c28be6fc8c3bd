"""Running model-written Python."""

import asyncio
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from assistants.evidence.sources import Source
from assistants.kernel.events import Result
from assistants.kernel.tools import ToolError, tool
from assistants.tools.resources import ToolContext
from assistants.tools.sandbox import bubblewrap, monty
from assistants.tools.sandbox.execution import MAX_SECONDS, Execution


def sandbox_tier() -> Literal["bubblewrap", "monty"]:
    return "bubblewrap" if bubblewrap.works() else "monty"


async def execute(code: str, home: Path) -> Execution:
    if await asyncio.to_thread(sandbox_tier) == "bubblewrap":
        return await bubblewrap.execute(code, MAX_SECONDS, home)
    return await monty.execute(code, MAX_SECONDS)


@tool
async def run_python(context: ToolContext, code: Annotated[str, Field(max_length=100_000)]) -> Result:
    """Run a Python script in a sandbox with no network, and return what it prints. Each call starts afresh."""
    execution = await execute(code, context.resources.home)
    output = execution.output.strip()
    if execution.fault:
        raise ToolError(f"{execution.fault}\n{output[-3000:]}".strip())
    if not output:
        return Result(text="The code ran and printed nothing; print the values that you need.")
    return Result(sources=[Source(kind="code", title="Python output", text=output, context=code)])
