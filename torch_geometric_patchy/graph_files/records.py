"""The lines of an edge list as cells. Unlike a table, it may have comments and no header."""

import csv
import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from ..io.tables import NUMBER

# A spreadsheet's error cell starts like a comment, but its line must not vanish.
_COMMENT = re.compile(r"\s*(%+|//|#(?!N/A|[A-Z/0]+[!?]))")
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?', re.IGNORECASE)
# A comment after an edge, or the attributes that networkx writes there.
_TRAILER = re.compile(r"\s+(#\s[^\"]*|\{.*\})$")
_WEIGHT_IN_TRAILER = re.compile(r"\{.*'weight': (?:np\.\w+\()?([^,})]+)")


class Record(NamedTuple):
    line: int
    cells: list[str]


class Records(NamedTuple):
    """`comments` are those above the first row, without their marks."""

    rows: list[Record]
    comments: list[str]
    separator: str


def read_records(text: str) -> Records:
    lines = text.splitlines() if "\n" not in text else text.replace("\r\n", "\n").split("\n")
    if stated := _SEPARATOR_LINE.fullmatch(lines[0] if lines else ""):
        lines[0] = ""
    separator = stated[1] if stated else _find_separator(lines)
    numbered = enumerate(lines, start=1)
    rows: list[Record] = []
    comments = []
    for number, line in numbered:
        if mark := _COMMENT.match(line):
            comments += [line[mark.end() :]] * (not rows)
        elif line.strip(" \t,;"):
            rows.append(Record(number, split(line, separator, (more for _, more in numbered))))
    return Records(rows, comments, separator)


def _find_separator(lines: list[str]) -> str:
    """That of the last edge, since titles and notes come first."""
    text = "\n".join(line for line in lines[-100:] if not _COMMENT.match(line))
    unquoted = re.sub(r'"[^"]*"', "_", text[::-1])[::-1].split("\n")
    last = next((line for line in reversed(unquoted) if line.strip(" \t,;")), "")
    last = _TRAILER.sub("", last).strip()
    separator = next((mark for mark in "\t;," if mark in last), " ")
    has_decimal_comma = re.fullmatch(r"[^\s,]+ +[^\s,]+ +-?\d+,\d+", last)
    return " " if has_decimal_comma else separator


def split(line: str, separator: str, next_lines: Iterator[str] | None = None) -> list[str]:
    """A quoted cell may go on in the `next_lines`."""
    weight = []
    if trailer := _TRAILER.search(line):
        before = line[: trailer.start()]
        # Where spaces separate nothing, as in "Room # 5", they start no comment after a name.
        if separator == " " or trailer[1][0] == "{" or is_number(before.split(separator)[-1]):
            line, weight = before, _WEIGHT_IN_TRAILER.findall(trailer[1])
    if separator == " " or (
        separator == "\t" and all(map(is_number, line.split())) and " " in line
    ):
        line, separator = line.expandtabs(1).strip(), " "

    def lines() -> Iterator[str]:
        yield line + "\n"
        yield from (more + "\n" for more in next_lines or ())
        raise ValueError(f"a quote is never closed, in {line[:60]!r}")

    cells = next(csv.reader(lines(), delimiter=separator, skipinitialspace=True))
    return [_spelling(cell) for cell in cells] + weight


def _spelling(cell: str) -> str:
    """One spelling for each name: composed accents, plain spaces, and 7 for a data frame's 7.0."""
    cell = unicodedata.normalize("NFC", cell.strip()).replace("\N{NO-BREAK SPACE}", " ")
    return cell[:-2] if cell.endswith(".0") and cell[:-2].isdecimal() else cell


def is_number(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell)) or cell.lower() in ("nan", "inf")
