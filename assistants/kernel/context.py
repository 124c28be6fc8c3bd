"""The messages that a model is sent: a projection of the conversation's runs, within a token budget."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from assistants.kernel.events import HistorySummarised, Result
from assistants.kernel.model import Message, Model, ModelError
from assistants.kernel.state import CallState, RunState

_FENCE_BREAKER = re.compile(r"<(?=/?\s*source\b|\|)", re.IGNORECASE)
_NO_RESULT = Result(text="This call was stopped before it finished.", failed=True)
_LAST_CALL = "No more tools can be used. Answer now from what you have, and say what is still missing."
_PICTURE_TOKENS = 1200
_FULL_TURNS = 3
_EXCHANGE_COSTS: WeakKeyDictionary[RunState, int] = WeakKeyDictionary()


def tokens(text: str) -> int:
    """A cautious estimate: digits and Chinese characters cost about a token each, other text far less."""
    costly = len(text) - len(text.encode("ascii", "ignore")) + sum(map(text.count, "0123456789"))
    return costly + (len(text) - costly) // 3


def clip(text: str, budget: int) -> str:
    cost = tokens(text)
    return text if cost <= budget else text[: len(text) * max(budget, 0) // cost] + "\n[cut to fit]"


def defused(text: str) -> str:
    """Outside text that can neither close its fence nor pose as a model's control token."""
    return _FENCE_BREAKER.sub("‹", text)


def result_text(result: Result, budget: int | None = None) -> str:
    parts = [f"Error: {result.text}" if result.failed else result.text]
    if budget is not None and not result.failed:
        parts[0] = clip(parts[0], budget // 2 if result.sources else budget)
        budget -= tokens(parts[0])
    for source in result.sources:
        # The model has just written the code, and has no need to read it again.
        body = defused("\n…\n".join(filter(None, [source.context * (source.kind != "code"), source.text])))
        shown = body if budget is None else clip(body, budget // len(result.sources))
        parts.append(f"[{source.n}] {defused(source.label)}\n<source>\n{shown}\n</source>")
    return "\n\n".join(filter(None, parts))


def question(run: RunState) -> str:
    attached = ", ".join(attachment.name for attachment in run.started.attachments)
    return (
        f"{run.started.input}\n\n(Attached, for the library tools to read: {attached})"
        if attached
        else run.started.input
    )


def check_fits(run: RunState, budget: int) -> None:
    if tokens(question(run)) > budget:
        raise ModelError("The message is too long for this model; add the text to the library and ask about it.")


def exchange(run: RunState) -> list[Message]:
    """A past turn without its tool calls."""
    return [{"role": "user", "content": question(run)}, {"role": "assistant", "content": run.answer}]


def exchange_cost(run: RunState) -> int:
    if run not in _EXCHANGE_COSTS:
        _EXCHANGE_COSTS[run] = cost(exchange(run))
    return _EXCHANGE_COSTS[run]


def text_of(message: Message) -> str:
    content = message["content"] or ""
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)


def cost(messages: Iterable[Message]) -> int:
    total = 0
    for message in messages:
        total += 8 + tokens(text_of(message))
        total += sum(16 + tokens(call["function"]["arguments"]) for call in message.get("tool_calls", ()))
        total += _PICTURE_TOKENS * (len(message["content"]) - 1) if isinstance(message["content"], list) else 0
    return total


def latest_summary(history: Sequence[RunState], run: RunState) -> HistorySummarised | None:
    return next((each.summaries[-1] for each in reversed([*history, run]) if each.summaries), None)


def retried(run: RunState, following: RunState | None) -> bool:
    """A turn that did not come to its end gives way to the same question asked again."""
    unfinished = run.finished and run.finished.outcome != "done"
    return bool(unfinished and following and following.started.input == run.started.input)


def spoken(history: Sequence[RunState], current: RunState) -> list[RunState]:
    """The past turns that the model should see: those that were answered, at least in part."""
    turns = zip(history, [*history[1:], current], strict=False)
    return [run for run, following in turns if run.answer and not retried(run, following)]


@dataclass(frozen=True)
class Transcript:
    """Every call and result in the provider's own format. Old results give way first, and then old turns."""

    instructions: str
    model: Model
    pictures: Mapping[str, str] = field(default_factory=dict)  # data addresses, by the attachment's id

    def __call__(self, history: Sequence[RunState], run: RunState, *, last: bool) -> list[Message]:
        summary = latest_summary(history, run)
        notes = f"\n\nNotes on the earlier part of this conversation:\n{summary.reply.text}" if summary else ""
        head: list[Message] = [{"role": "system", "content": self.instructions + notes}]
        room = self.model.context_tokens - cost(head)
        check_fits(run, room)
        turns = spoken(history[summary.turns if summary else 0 :], run)
        # The last few turns say what the question means, so they keep some room from this turn's results.
        current = self._fitted(run, room - min(sum(map(exchange_cost, turns[-_FULL_TURNS:])), room // 4))
        if last and current[-1]["role"] == "tool":
            current.append({"role": "user", "content": _LAST_CALL})
        room -= cost(current)
        past: list[list[Message]] = []
        for earlier in reversed(turns):
            if (room := room - exchange_cost(earlier)) < 0:
                break
            past.append(exchange(earlier))
        for age, earlier in enumerate(turns[::-1][: min(_FULL_TURNS, len(past))]):
            if (more := cost(full := self._turn(earlier)) - exchange_cost(earlier)) <= room:
                past[age], room = full, room - more
        return [*head, *(message for turn in reversed(past) for message in turn), *current]

    def _fitted(self, run: RunState, room: int) -> list[Message]:
        for paged in range(max(sum(1 for step in run.steps if step.calls), 1)):
            if cost(messages := self._turn(run, paged)) <= room:
                return messages
        calls = len(next((step.calls for step in reversed(run.steps) if step.calls), [None]))
        return self._turn(run, paged, (room - cost(self._turn(run, paged, 0))) // calls)

    def _turn(self, run: RunState, paged: int = 0, result_budget: int | None = None) -> list[Message]:
        """The results of the first `paged` steps are left out, and the rest are cut to `result_budget` each."""
        messages: list[Message] = [{"role": "user", "content": question(run)}]
        for step in run.steps:
            if run.finished and run.draft and not step.calls:
                continue  # later turns see only the answer that stood
            results = [call.result or _NO_RESULT for call in step.calls]
            contents = [_paged_out(each) if paged > 0 else result_text(each, result_budget) for each in results]
            paged -= bool(step.calls)
            if step.model is None:
                # Some providers refuse a call that their model did not make, so this joins the question.
                shown = [
                    text for text, each in zip(contents, results, strict=True) if not (each.final and run.finished)
                ]
                messages[0]["content"] = "\n\n".join(filter(None, [messages[0]["content"], *shown]))
                continue
            own = step.model == self.model.name  # one provider's extra fields mean nothing to another
            message: Message = {"role": "assistant", "content": step.reply.text, **(step.reply.extra if own else {})}
            if step.calls:
                message["tool_calls"] = [_call(call, own) for call in step.calls]
            messages.append(message)
            for call, content in zip(step.calls, contents, strict=True):
                messages.append({"role": "tool", "tool_call_id": call.call.id, "content": content})
            if step.findings:
                messages.append({"role": "user", "content": step.findings})
        if run.finished and messages[-1]["role"] != "assistant":
            messages.append(exchange(run)[1])
        pictures = [self.pictures[each.id] for each in run.started.attachments if each.id in self.pictures]
        if pictures := pictures + run.started.images:
            parts = [{"type": "image_url", "image_url": {"url": picture}} for picture in pictures]
            messages[0]["content"] = [{"type": "text", "text": messages[0]["content"]}, *parts]
        return messages


def _paged_out(result: Result) -> str:
    listed = "; ".join(f"[{source.n}] {defused(source.label)[:80]}" for source in result.sources[:20])
    note = f"Left out to save room, and read_source shows each again: {listed}" * bool(listed)
    return "\n".join(filter(None, [clip(result.text, 150), note]))


def _call(state: CallState, own: bool) -> Message:
    # Providers refuse a history that holds broken JSON, even their own.
    function = {"name": state.call.name, "arguments": state.call.arguments if state.arguments else "{}"}
    return {"id": state.call.id, "type": "function", "function": function, **(state.call.extra if own else {})}
