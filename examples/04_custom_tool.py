"""A tool is a typed function. Its context comes from the script, and the model cannot set it."""

from llm_os import Agent, Context, ToolError, tool


@tool(read_only=True)
def stock_level(context: Context[dict[str, int]], item: str) -> int:
    """How many of an item are in the warehouse."""
    if item not in context.shared:
        raise ToolError(f"There is no such item; there are: {', '.join(context.shared)}.")
    return context.shared[item]


print(Agent(tools=[stock_level]).run_sync("How many bolts do we have?", context={"bolts": 420, "nuts": 75}).text)
