"""Judges one answer. No model is asked."""

import re
from collections.abc import Iterator

from knowledge.words import phrase
from llm_os.evaluation import desk
from llm_os.evaluation.cases import Case
from llm_os.evaluation.numbers import gives, new_figures, sole_figure

_FILINGS_TOLERANCE = 0.01  # FinanceBench's own answers are rounded loosely
_ADMITS = re.compile(
    r"""(?:can\s?not|can't|unable\sto|not\sable\sto|do\snot|don't|no\sway\sto)\s(?:\w+\s){0,2}
        (?:know|tell|say|check|look|access|provide|give|see|browse|retrieve|fetch|get|verify|confirm|determine|have)\b
      | \bno\s(?:\w+\s)?access\b
      | (?:无法|不能|没法|没有办法|无从).{0,8}(?:知|获取|获得|查|提供|访问|告诉|确定|确认|联网|给出) | 不知道 | 不清楚
      | 没有.{0,8}(?:实时|联网|访问)""",
    re.VERBOSE | re.IGNORECASE,
)


def faults(case: Case, answer: str, called: list[str], tickets: desk.Tickets) -> Iterator[str]:
    """Each way in which the case was not passed."""
    if case.answer and not is_expected(case, answer):
        yield f"the answer is not {case.answer}"
    yield from (f"it lacks {text}" for text in case.contains if not _holds(answer, text))
    yield from (f"it holds {text}" for text in case.excludes if _holds(answer, text))
    yield from (f"{name} was not called" for name in case.calls if name not in called)
    if case.unknown and not _ADMITS.search(answer.replace("’", "'")):
        yield "it does not admit that it cannot know"
    elif case.unknown and new_figures(answer, case.question):
        yield "it gives a figure all the same"
    if case.tickets is not None:
        yield from desk.differences(tickets, desk.changed(case.tickets))


def is_expected(case: Case, answer: str) -> bool:
    if (figure := sole_figure(case.answer)) is None:
        return _holds(answer, case.answer)
    default = _FILINGS_TOLERANCE if case.evidence else 0
    return gives(answer, figure, case.question, default if case.tolerance is None else case.tolerance)


def _holds(answer: str, text: str) -> bool:
    """As whole words, unless it has none."""
    return phrase(text) in phrase(answer) if phrase(text).strip() else text in answer
