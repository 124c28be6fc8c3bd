"""What follows from a workflow's shape alone: which step waits for which, and its drawing."""

import re
from collections.abc import Collection, Iterable

from assistants.kernel.events import Call, Graph
from assistants.kernel.state import RunState

Edge = tuple[str, str]


def awaited(graph: Graph, starts: Collection[str]) -> dict[str, set[str]]:
    """For each step, those that may still lead to it without going round a loop that it is itself a part of."""
    edges = [(a, b) for a, b, _ in graph.edges]
    loops = {
        (a, b): {b} | _leading_to([a], [each for each in edges if b not in each]) for a, b in _turning(graph, starts)
    }
    return {
        name: _leading_to([name], [each for each in edges if name not in loops.get(each, ())]) - {name}
        for name in graph.steps
    }


def _turning(graph: Graph, starts: Collection[str]) -> list[Edge]:
    """The edges that close a loop: those back to a step that every path came through, or else conditional ones."""

    def returns(a: str, b: str) -> bool:
        around = [(x, y) for x, y, _ in graph.edges if b not in (x, y)]
        return _leading_to([a], around).isdisjoint({*starts} - {b})

    forward, turning = list[Edge](), list[Edge]()
    for a, b, _ in sorted(graph.edges, key=lambda edge: (returns(edge[0], edge[1]), edge[2])):
        (turning if b in _leading_to([a], forward) else forward).append((a, b))
    return turning


def _leading_to(names: Iterable[str], edges: Collection[Edge]) -> set[str]:
    """With the steps themselves."""
    found = set(names)
    while more := {a for a, b in edges if b in found} - found:
        found |= more
    return found


def step_of(call: Call) -> str:
    return call.id.rpartition("#")[0]


def mermaid(graph: Graph, run: RunState | None = None) -> str:
    """A flowchart. With a run, each step shows its number of calls and how they went."""
    calls = [call for step in run.steps for call in step.calls] if run else []
    lines = ["flowchart LR" if len(graph.steps) < 6 else "flowchart TD"]
    for at, name in enumerate(graph.steps):
        own = [call.result for call in calls if step_of(call.call) == name]
        mark = " …" if None in own else " ✗" if any(each and each.failed for each in own) else " ✓" * bool(own)
        label, count = re.sub(r"[^\w.,?+-]+", " ", name), f" ×{len(own)}" * (len(own) > 1)
        lines.append(f'  s{at}["{label}{count}{mark}"]')
    number = graph.steps.index
    lines += [f"  s{number(a)} {'-.->' if conditional else '-->'} s{number(b)}" for a, b, conditional in graph.edges]
    return "\n".join(lines)
