"""The prompt for models too small to follow tool messages: first choose a tool, then answer from plain text.

Each stage starts with its own fixed examples, which the model's server keeps cached.
"""

import json
import tomllib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from assistants.kernel.context import check_fits, clip, cost, defused, exchange, question, spoken
from assistants.kernel.model import Message
from assistants.kernel.state import RunState

_TEXT = tomllib.loads(Path(__file__).with_name("digest.toml").read_text(encoding="utf-8"))


@dataclass(frozen=True)
class Digest:
    tools: Collection[str]
    budget: int
    instructions: str = ""  # for a stage of a report, which has one job and no tools
    told: str = ""  # the user's instructions and remembered facts, which go beside the question

    def __call__(self, history: Sequence[RunState], run: RunState, *, last: bool) -> list[Message]:
        check_fits(run, self.budget // 2)
        if self.instructions:
            head = [{"role": "system", "content": self.instructions}]
            return [*head, self._material(run, head)]
        if last:
            return self._answering(run)
        messages: list[Message] = [{"role": "system", "content": _TEXT["choosing"]}]
        for example in () if "web_search" in self.tools else _TEXT["offline"]:
            messages += _shown(example)
        for example in _TEXT["calls"]:
            if example["tool"] in self.tools:
                function = {"name": example["tool"], "arguments": json.dumps(example["arguments"], ensure_ascii=False)}
                call = {"id": example["tool"], "type": "function", "function": function}
                messages += [
                    {"role": "user", "content": example["question"]},
                    {"role": "assistant", "content": "", "tool_calls": [call]},
                    {"role": "tool", "tool_call_id": call["id"], "content": example["result"]},
                    {"role": "assistant", "content": example["answer"]},
                ]
        # An earlier answer that came from a tool would teach the model to answer without one.
        recent = [message for past in spoken(history, run)[-2:] if not past.sources() for message in exchange(past)]
        asked = {"role": "user", "content": f"{self._told()}{question(run)}"}
        return [*messages, *(recent if cost(recent) < self.budget // 3 else []), asked]

    def _told(self) -> str:
        return f"{_TEXT['told']}\n{clip(self.told, self.budget // 4)}\n\n" if self.told else ""

    def _answering(self, run: RunState) -> list[Message]:
        messages: list[Message] = [{"role": "system", "content": _TEXT["answering"]}]
        for example in _TEXT["answers"]:
            messages += _shown(example)
        messages.append(self._material(run, messages))
        if run.draft:
            again = f"{_TEXT['mending']}\n\nQuestion: {run.started.input}"
            messages += [{"role": "assistant", "content": run.draft.text}, {"role": "user", "content": again}]
        return messages

    def _material(self, run: RunState, before: list[Message]) -> Message:
        parts = ["\n".join(filter(None, [f"[{s.n}] {s.label}", s.context, s.text])) for s in run.sources()]
        results = next((step.calls for step in reversed(run.steps) if step.calls), [])
        parts += [call.result.text for call in results if call.result and call.result.text]
        material = clip(self._told() + defused("\n\n".join(parts)), self.budget - cost([*before, exchange(run)[0]]))
        return {"role": "user", "content": f"{material}\n\nQuestion: {run.started.input}".strip()}


def _shown(example: dict[str, str]) -> list[Message]:
    return [{"role": "user", "content": example["question"]}, {"role": "assistant", "content": example["answer"]}]
