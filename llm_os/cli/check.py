"""`check`, and how checks are printed."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, BinaryIO

import click

from llm_os.cli.invocation import Invocation, invoked

if TYPE_CHECKING:
    from assistants.evidence.checks import Check, Verdict


@click.command()
@click.argument("file", type=click.File("rb"))
@invoked
def check(call: Invocation, file: BinaryIO) -> None:
    """Trace the figures and quotations in answers to their sources, without a model.

    Each line of FILE is like {"question": "…", "answer": "… [1]", "sources": ["…"]}. Give - for standard input.
    """
    from assistants.evidence.checker import check_texts
    from llm_os.evaluation.checks import Answer
    from llm_os.evaluation.lines import read_lines
    from llm_os.service.described import as_json

    for number, each in enumerate(
        read_lines(file.read(), Answer, '{"question": "…", "answer": "…", "sources": ["…"]}'), 1
    ):
        checks = check_texts(each.question, each.answer, each.sources)
        lines = [f"  {c.status:12}{c.text}" + f" [{c.source}]" * bool(c.source) + _cause(c) for c in checks]
        call.show({"checks": list(map(as_json, checks))}, "\n".join([f"Answer {number}: {tally(checks)}", *lines]))


def summary(verdict: "Verdict | None") -> list[str]:
    """The lines under an answer."""
    if verdict is None or (verdict.sourced and not verdict.checks):
        return []
    head = f"Figures and quotations: {tally(verdict.checks)}." if verdict.sourced else "This answer used no sources."
    return [head, *(f"  Not traced: {check.text}{_cause(check)}" for check in verdict.marked if not check.traced)]


def tally(checks: "Sequence[Check]") -> str:
    return f"{sum(check.traced for check in checks)} of {len(checks)} traced" if checks else "nothing to trace"


def _cause(check: "Check") -> str:
    from assistants.evidence.findings import finding

    return "" if check.traced else f": {finding(check)}"
