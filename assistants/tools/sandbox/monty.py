"""Plain Python in Monty, an interpreter that has no way to reach files or the network."""

import asyncio
from contextlib import suppress

from pydantic_monty import AsyncMonty, MontyError, ResourceLimits

from assistants.tools.sandbox.execution import FAILED, MAX_MEMORY, MAX_OUTPUT, TOO_LOUD, TOO_SLOW, Execution


async def execute(code: str, seconds: float) -> Execution:
    output, loop = "", asyncio.get_running_loop()
    deadline = asyncio.timeout(seconds)

    def on_print(_stream: str, text: str) -> None:
        nonlocal output
        if len(output) <= MAX_OUTPUT:
            output += text
            if len(output) > MAX_OUTPUT:
                # Monty's own cap on output lets the code run on to the time limit.
                loop.call_soon_threadsafe(cut_short)

    def cut_short() -> None:
        with suppress(RuntimeError):  # it has ended by itself
            deadline.reschedule(0)

    try:
        async with (
            AsyncMonty() as pool,
            pool.checkout(limits=ResourceLimits(max_memory=MAX_MEMORY)) as session,
            deadline,
        ):
            value = await session.feed_run(code, print_callback=on_print)
    except TimeoutError:
        return Execution(output[:MAX_OUTPUT], TOO_LOUD if len(output) > MAX_OUTPUT else TOO_SLOW)
    except MontyError as error:
        return Execution(f"{output}{error}", FAILED)
    output += "" if value is None else f"{value}\n"
    return Execution(output[:MAX_OUTPUT], TOO_LOUD if len(output) > MAX_OUTPUT else None)
