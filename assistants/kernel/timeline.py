"""A run as a tree of timed spans, for the Activity page, the terminal and telemetry."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from assistants.kernel.events import Usage
from assistants.kernel.state import CallState, RunState, Step

Status = Literal["done", "failed", "unfinished"]


@dataclass(frozen=True)
class Span:
    kind: Literal["agent", "model", "tool"]
    name: str
    began: float
    ended: float
    status: Status
    usage: Usage = field(default_factory=Usage)
    children: list["Span"] = field(default_factory=list)
    requests: list[int] = field(default_factory=list)
    step: Step | None = None
    call: CallState | None = None
    fork_at: int | None = None  # how many of the run's own steps come before this one

    def walk(self, depth: int = 0) -> Iterator[tuple[int, "Span"]]:
        yield depth, self
        for child in self.children:
            yield from child.walk(depth + 1)


def timeline(run: RunState, now: float | None = None) -> Span:
    own, now = now is None, now or run.last_at or run.started.at
    spans = [Span("model", each.model, each.at, each.at, "done", each.reply.usage) for each in run.summaries]
    for index, step in enumerate(run.steps):
        if step.model:
            facts = {"requests": step.requests, "step": step, "fork_at": index if own else None}
            spans.append(Span("model", step.model, step.began, step.ended, "done", step.reply.usage, **facts))  # type: ignore[arg-type]
        spans += [_of_call(call, now) for call in step.calls if call.began or call.result or call.asked]
    if run.asking:
        first, requests = run.asking[0][1], [seq for seq, _ in run.asking]
        status: Literal["failed", "unfinished"] = "failed" if run.finished else "unfinished"
        spans.append(
            Span(
                "model", first.model, first.at, now, status, requests=requests, fork_at=len(run.steps) if own else None
            )
        )
    if end := run.finished:
        outcome: Status = "unfinished" if end.outcome == "cancelled" else end.outcome
        return Span("agent", run.started.agent, run.started.at, end.at, outcome, run.usage(), spans)
    return Span("agent", run.started.agent, run.started.at, now, "unfinished", run.usage(), spans)


def _of_call(call: CallState, now: float) -> Span:
    status: Status = "unfinished"
    if call.result:
        status = "failed" if call.result.failed else "done"
    children = [timeline(call.child, now)] if call.child else []
    return Span(
        "tool", call.call.name, call.began or call.ended or now, call.ended or now, status, children=children, call=call
    )
