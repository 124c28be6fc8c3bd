"""Whether an answer gives the number that was expected."""

import re
from decimal import Decimal

from assistants.evidence.citations import MARK
from assistants.evidence.figures import Figure, read_figures

_ASKED_SCALE = re.compile(
    r"(?i)\b(?:in|many)\b[^.?]{0,16}?\b(thousand|million|billion)s?\b|(?:多少|单位[为是：:]?)(百万|万|亿)"
)
_SCALES = {"thousand": 3, "万": 4, "million": 6, "百万": 6, "亿": 8, "billion": 9}
_FALLS = re.compile(r"(?i)negative|decreas|declin|\bfell\b|\bloss\b|\bdown\b|下降|减少|亏损")


def sole_figure(text: str) -> Figure | None:
    """The figure, if the text is little else."""
    found = read_figures(text)
    return found[0] if len(found) == 1 and not re.search(r"\w", text[: found[0].start] + text[found[0].end :]) else None


def new_figures(answer: str, question: str) -> list[Figure]:
    """Those that are neither years nor repeated from the question."""
    given = {each.value for each in read_figures(question)}
    return [each for each in read_figures(MARK.sub("", answer)) if not each.is_year and each.value not in given]


def gives(answer: str, expected: Figure, question: str, tolerance: float) -> bool:
    """Within the expected figure's rounding, or the relative tolerance. A question can say which scale is meant."""
    asked = _ASKED_SCALE.search(question)
    scale = _SCALES[(asked[1] or asked[2]).lower()] if asked and expected.scale is None else expected.scale or 0
    slack = max(
        Decimal(5).scaleb(int(expected.value.as_tuple().exponent) - 1), expected.value * Decimal(str(tolerance))
    )

    def is_right(figure: Figure) -> bool:
        if figure.sign == "-" if not expected.sign else not (figure.sign or _FALLS.search(answer)):
            return False
        # Where neither says which scale is meant, the digits alone decide.
        as_printed = figure.scale is None or (expected.scale is None and not asked and figure.scale > 0)
        values = [figure.value.scaleb((figure.scale or 0) - scale), *([figure.value] if as_printed else [])]
        return any(abs(value - expected.value) <= slack for value in values)

    return any(map(is_right, read_figures(MARK.sub("", answer))))
