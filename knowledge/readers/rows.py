"""Lays a sheet's rows out as pages, each of which repeats the title and the header."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from decimal import Decimal

from knowledge.readers.reading import PAGE_CHARACTERS, Heading, PageText, Reading
from knowledge.text import clean

Row = tuple[int, list[str]]  # its number in the file, and its cells

_CURRENCIES = "$€£¥￥"
_NUMBER = re.compile(f"[{_CURRENCIES}]?" r"[-+]?(\d+|\d{1,3}(,\d{3})+)(\.\d+)?")
_TOTAL = re.compile(r"(grand |sub-?)?totals?\b|[合总小]计", re.IGNORECASE)
_MAX_TITLE_ROWS = 8


def add_sheet(reading: Reading, sheet: str, cells: Iterable[Sequence[str]]) -> None:
    numbered = ((number, [" ".join(clean(cell).split()) for cell in row]) for number, row in enumerate(cells, 1))
    rows = _without_empty_columns([(number, row) for number, row in numbered if any(row)])
    if not rows:
        return
    at = _header_index(rows)
    title, header, data = rows[:at], rows[at][1], rows[at + 1 :]
    head = [*(" ".join(filter(None, row)) for _, row in title), _line(header)]
    if sheet:
        reading.outline.append(Heading(sheet, len(reading.pages) + 1, 1))
    start, size = 0, 0
    for end, (_, row) in enumerate(data, 1):
        size += sum(map(len, row)) + 3 * len(row)
        if size > PAGE_CHARACTERS or end == len(data):
            label = f"{sheet}, " * bool(sheet) + f"rows {data[start][0]}-{data[end - 1][0]}"
            reading.add(PageText("\n".join([*head, *(_line(row) for _, row in data[start:end])]), label))
            start, size = end, 0
    if not data:
        reading.add(PageText("\n".join(head), sheet))
    reading.summary += _summary(sheet, header, [row for _, row in data])


def _line(cells: Sequence[str]) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def _without_empty_columns(rows: list[Row]) -> list[Row]:
    used = sorted({column for _, row in rows for column, cell in enumerate(row) if cell})
    return [(number, [row[column] if column < len(row) else "" for column in used]) for number, row in rows]


def _header_index(rows: list[Row]) -> int:
    """The header is the first row that is about as full as the rows below it."""
    filled = [sum(map(bool, row)) for _, row in rows[:200]]
    usual = max(Counter(filled).items(), key=lambda pair: pair[0] * pair[1])[0]
    needed = max(min(usual, 2), usual * 0.6)
    return next((at for at, count in enumerate(filled[:_MAX_TITLE_ROWS]) if count >= needed), 0)


def _summary(sheet: str, header: list[str], data: list[list[str]]) -> str:
    """Counts and sums over the whole sheet, which no single page could give."""
    items = [row for row in data if not _TOTAL.match(next(filter(None, row)))]
    subject = f"Sheet {sheet}" if sheet else "The table"
    lines = [f"{subject} has {len(data)} rows below its header, and {len(header)} columns."]
    if len(items) < len(data):
        lines.append(f"{len(data) - len(items)} of those rows are totals, and are left out below.")
    for column, name in enumerate(header[:40]):
        values = [row[column] for row in items if row[column]]
        if values and all(map(_NUMBER.fullmatch, values)) and not _is_ambiguous(values):
            numbers = [Decimal(value.replace(",", "").lstrip(_CURRENCIES)) for value in values]
            facts = f"{len(numbers)} numbers, sum {sum(numbers)}, least {min(numbers)}, greatest {max(numbers)}"
        else:
            counts = Counter(values)
            facts = f"{len(values)} values, {len(counts)} distinct"
            if 0 < len(counts) <= 12 < len(values):
                facts += ": " + ", ".join(f"{value[:40]} ({count})" for value, count in counts.most_common())
        lines.append(f"Column {name or column + 1}: {facts}.")
    return "\n".join(lines) + "\n"


def _is_ambiguous(values: list[str]) -> bool:
    """Currencies may be mixed, and `1,234` may be a decimal unless the column also holds `1,234.5` or `1,234,567`."""
    grouped = [value for value in values if "," in value]
    mixed = len({value[0] for value in values} & set(_CURRENCIES)) > 1
    return mixed or (bool(grouped) and not any("." in value or value.count(",") > 1 for value in grouped))
