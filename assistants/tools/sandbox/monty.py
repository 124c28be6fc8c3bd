"""Plain Python in Monty, an interpreter that has no way to reach files or the network."""

from pydantic_monty import AsyncMonty, CollectString, MontyError, ResourceLimits

from assistants.tools.sandbox.execution import FAILED, MAX_MEMORY, MAX_OUTPUT, TOO_LOUD, TOO_SLOW, Execution


async def execute(code: str, seconds: float) -> Execution:
    printed = CollectString(max_bytes=MAX_OUTPUT)
    limits = ResourceLimits(max_feed_duration_secs=seconds, max_memory=MAX_MEMORY, max_total_sleep_secs=seconds)
    try:
        async with AsyncMonty() as pool, pool.checkout(limits=limits) as session:
            value = await session.feed_run(code, print_callback=printed)
    except MontyError as error:
        said = str(error)
        if said.startswith("TimeoutError"):
            return Execution(printed.output, TOO_SLOW)
        if said.startswith("MemoryError") and str(MAX_OUTPUT) in said:
            return Execution(printed.output, TOO_LOUD)
        return Execution(printed.output + said, FAILED)
    return Execution((printed.output + ("" if value is None else f"{value}\n"))[:MAX_OUTPUT])
