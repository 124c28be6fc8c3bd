"""The run waits in the log, so another process can resume it by its id, days later."""

from llm_os import Agent, tool


@tool(needs_approval=True)
def pay(supplier: str, amount: float) -> str:
    """Pay a supplier."""
    return f"Paid {amount} to {supplier}."  # synthetic


agent = Agent("You settle invoices.", [pay])
result = agent.run_sync("Pay Sample Ferries 250.")
while result.status == "waiting":
    asked = result.approvals[0]
    result = agent.resume_sync(result.run_id, approve=input(f"Allow {asked['tool']} {asked['subject']}? [y/n] ") == "y")
print(result.text)
