"""A synthetic ticket desk. Each trial gets a new one, and is judged by the state that it leaves."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal

from assistants.kernel.tools import Tool, ToolError
from llm_os.python.tools import tool

Tickets = dict[str, dict[str, Any]]

INSTRUCTIONS = "You work at a support desk. Use the tools to look at tickets and change them, and for any arithmetic."

_FIELDS = ("title", "status", "priority", "team", "paid", "refund")
_START = {
    "101": ("Printer jams", "open", "normal", "support", 240, 0),
    "102": ("Charged twice", "open", "normal", "support", 89.5, 0),
    "103": ("Login page is down", "open", "low", "engineering", 0, 0),
    "104": ("Parcel arrived broken", "open", "high", "shipping", 320, 0),
    "105": ("Wrong tax on an invoice", "open", "low", "billing", 1260, 0),
    "106": ("Late delivery", "closed", "normal", "shipping", 75, 15),
}


def changed(changes: Mapping[str, Mapping[str, Any]]) -> Tickets:
    """The desk as it starts, with these changes."""
    if any(key not in _START or not fields.keys() <= {*_FIELDS} for key, fields in changes.items()):
        raise ValueError(f"the tickets are {', '.join(_START)}, and their fields {', '.join(_FIELDS)}")
    return {key: {**dict(zip(_FIELDS, row, strict=True)), **changes.get(key, {})} for key, row in _START.items()}


def differences(found: Tickets, wanted: Tickets) -> Iterator[str]:
    for key, fields in wanted.items():
        for name, value in fields.items():
            if found[key][name] != value:
                yield f"the {name} of {key} is {found[key][name]}, not {value}"


def tools_of(tickets: Tickets) -> list[Tool]:
    def one(ticket: int) -> dict[str, Any]:
        if str(ticket) not in tickets:
            raise ToolError(f"There is no ticket {ticket}; the tickets are {', '.join(tickets)}.")
        return tickets[str(ticket)]

    @tool(read_only=True, examples={"Which team has ticket 7?": {"ticket": 7}, "工单 8 的金额是多少？": {"ticket": 8}})
    def show_ticket(ticket: int) -> str:
        """Look up a ticket's title, status, priority, team, amount paid and refund."""
        return f"Ticket {ticket}. " + ", ".join(f"{name}: {value}" for name, value in one(ticket).items())

    @tool(needs_approval=False, examples={"9 号工单办完了，关闭。": {"ticket": 9}})
    def close_ticket(ticket: int) -> str:
        """Close a ticket."""
        one(ticket)["status"] = "closed"
        return f"Ticket {ticket} is closed."

    @tool(needs_approval=False, examples={"工单 3 改为低优先级": {"ticket": 3, "priority": "low"}})
    def set_priority(ticket: int, priority: Literal["low", "normal", "high"]) -> str:
        """Change a ticket's priority."""
        one(ticket)["priority"] = priority
        return f"Ticket {ticket} has {priority} priority."

    @tool(needs_approval=False, examples={"让客服负责 4 号工单": {"ticket": 4, "team": "support"}})
    def assign_ticket(ticket: int, team: Literal["support", "billing", "engineering", "shipping"]) -> str:
        """Give a ticket to a team."""
        one(ticket)["team"] = team
        return f"Ticket {ticket} is with {team}."

    @tool(needs_approval=False, examples={"工单 5 退款 12 元": {"ticket": 5, "amount": 12}})
    def refund(ticket: int, amount: float) -> str:
        """Pay an amount of money back to the customer of a ticket."""
        if not 0 < amount <= (left := one(ticket)["paid"] - one(ticket)["refund"]):
            raise ToolError(f"The amount must be above 0 and at most {left:g}.")
        one(ticket)["refund"] = round(one(ticket)["refund"] + amount, 2)
        return f"{amount:g} was refunded on ticket {ticket}."

    return [show_ticket, close_ticket, set_priority, assign_ticket, refund]
