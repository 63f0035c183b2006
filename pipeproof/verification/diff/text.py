"""A comparison for a terminal: every table in a line, then the first that differs in full."""

from __future__ import annotations

from collections.abc import Iterator

from pipeproof.texts import counted, printable, shortened
from pipeproof.verification.diff.outcome import Difference, RunDiff, TableDiff
from pipeproof.verification.text_report import Paint, aligned, cell_text

_MOST_NAMED = 4
_MOST_TABULATED = 10
_COLOURS = {"same": "green", "different": "red", "skipped": "bright_black"}
_HEADINGS = {"leftRow": "left row", "rightRow": "right row"}
_GUESSES = {
    "names": "The tables are ordered by the numbers in their names.",
    "times": "The tables are ordered by the times of their files. --model gives the true order.",
    "content": "The order of the tables is guessed from their content. --model gives the true one.",
}


def render_text(diff: RunDiff, shows_all: bool = False, paint: Paint = lambda text, colour: text) -> str:
    sections = [list(_overview(diff, paint))]
    for place, table in enumerate(diff.differing[: None if shows_all else 1]):
        sections.append(
            [paint(printable(f"{'Then' if place else 'First'}: {table.name}"), "bold"), *_details(table)]
        )
    for section, entries in diff.environment.items():
        if entries:
            lines = (
                f"  {name}: {_stated(left)} -> {_stated(right)}" for name, (left, right) in entries.items()
            )
            sections.append([paint(f"Differences in {section}", "bold"), *map(printable, lines)])
    guess = [_GUESSES[diff.ordered_by]] if len(diff.differing) > 1 and diff.ordered_by in _GUESSES else []
    sections.append([*guess, paint(summary(diff), "red" if diff.exit_code() else "green")])
    return "\n".join("".join(f"{line.rstrip()}\n" for line in lines) for lines in sections)


def summary(diff: RunDiff) -> str:
    compared = f"{diff.compared} of {counted(len(diff.tables), 'table')} compared"
    if not diff.differing:
        return f"{'SAME' if diff.compared else 'NOTHING COMPARED'}: {compared}."
    first = diff.differing[0]
    differ = f"{len(diff.differing)} differ{'s' * (len(diff.differing) == 1)}"
    return printable(f"DIFFERENT: the runs part at {first.name} ({_subjects(first)}). {compared}, {differ}.")


def _overview(diff: RunDiff, paint: Paint) -> Iterator[str]:
    names = ["table", *(printable(table.name) for table in diff.tables)]
    sizes = (["-" if rows is None else f"{rows:,}" for rows in table.rows] for table in diff.tables)
    header, *lines = aligned([["left rows", "right rows"], *sizes])
    width = max(map(len, names))
    yield paint(f"{names[0]:{width}}  {header}", "bold")
    for name, line, table in zip(names[1:], lines, diff.tables, strict=True):
        outcome = {"same": "same", "skipped": "".join(table.notes)}.get(table.status)
        text = printable(outcome or f"differs: {_subjects(table)}")
        yield f"{name:{width}}  {line}  {paint(text, _COLOURS[table.status])}"


def _subjects(table: TableDiff) -> str:
    names = list(dict.fromkeys(each.field or each.kind for each in table.differences))
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(map(shortened, names[:_MOST_NAMED])) + more


def _details(table: TableDiff) -> Iterator[str]:
    for place, difference in enumerate(table.differences):
        message = difference.message
        is_name = difference.kind in ("values", "type")
        yield printable(f"  {message if is_name else message[0].upper() + message[1:]}.")
        if difference.examples and place < _MOST_TABULATED:
            yield from (f"    {line}" for line in aligned(_tabulated(difference)))
    yield from (f"  {note}" for note in table.notes)


def _tabulated(difference: Difference) -> list[list[str]]:
    in_place = all(each.get("leftRow") == each.get("rightRow") for each in difference.examples)
    headings = {"leftRow": "row", "rightRow": ""} if in_place else _HEADINGS
    rows = []
    for example in difference.examples:
        cells: list[tuple[str, object]] = []
        for key, value in example.items():
            if isinstance(value, dict):
                cells += value.items()
            elif heading := headings.get(key, key):
                cells.append((heading, value))
        rows.append(cells)
    header = [shortened(printable(heading)) for heading, _ in rows[0]]
    return [header, *([shortened(cell_text(cell)) for _, cell in row] for row in rows)]


def _stated(value: object) -> str:
    return "absent" if value is None else shortened(str(value))
