"""A customer-service desk: reception passes the conversation on, and the one who takes it answers."""

from llm_os import Agent, tool


@tool(read_only=True)
def track_parcel(order: str) -> str:
    """Where an order's parcel is."""
    return f"Order {order} is out for delivery."  # synthetic


shipping = Agent("You answer questions on deliveries.", [track_parcel], name="shipping")
billing = Agent("You answer questions on invoices and refunds.", name="billing")
reception = Agent("Hand each customer to the right colleague.", name="reception", handoffs=[shipping, billing])

result = reception.run_sync("Where is my order A17?")
print(f"{result.agent}: {result.text}")
