"""Tables as people save them. Cells are read as text, and each row knows its line in the file."""

import csv
import gzip
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd

from ..files import replacing

_SEPARATORS = ",;\t"
_LINES_ABOVE_HEADER = 20
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
NUMBER = re.compile(r"\s*[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?\s*")


class Table:
    """`cells` has numbered columns, whose titles are `header`, and line numbers as its index."""

    def __init__(self, name: str, header: list[str], cells: pd.DataFrame, separator: str) -> None:
        self.name, self.header, self.cells, self.separator = name, header, cells, separator

    def __len__(self) -> int:
        return len(self.cells)

    def find(self, *titles: str) -> int | None:
        """The column with the first of these titles. Case matters only to tell two apart."""
        for title in titles:
            for form in (str.strip, lambda text: text.strip().casefold()):
                found = [i for i, own in enumerate(self.header) if form(own) == form(title)]
                if len(found) > 1:
                    raise ValueError(f"{self.name} has {len(found)} columns named {title!r}")
                if found:
                    return found[0]
        return None

    def column(self, title: str) -> int:
        if (found := self.find(title)) is None:
            titles = ", ".join(map(repr, self.header[:12])) + ", ..." * (len(self.header) > 12)
            raise ValueError(f"{self.name} has no column {title!r}. Its columns are {titles}.")
        return found

    def columns(self, titles: str | Sequence[str]) -> list[int]:
        return [self.column(title) for title in ([titles] if isinstance(titles, str) else titles)]

    def title(self, column: int) -> str:
        return self.header[column].strip()

    def text(self, column: int) -> pd.Series:
        return self.cells[column].str.strip()

    def named_columns(self) -> list[int]:
        """Those with a title. pandas saves its row numbers without one, or as "Unnamed: 0"."""
        titles = map(self.title, range(len(self.header)))
        return [i for i, title in enumerate(titles) if not re.fullmatch(r"(Unnamed: \d+)?", title)]

    def error(self, column: int, is_bad: Any, problem: str) -> ValueError:
        """For the first row that `is_bad`."""
        line = self.cells.index[np.asarray(is_bad)][0]
        where = f"{self.name}, line {line}, column {self.title(column)!r}"
        return ValueError(f"{where}: {self.cells.at[line, column]!r} {problem}")


def read_table(path: str | Path, titles: Sequence[str] = ()) -> Table:
    (table,) = table_parts(path, titles, None)
    return table


def table_parts(path: str | Path, titles: Sequence[str], rows: int | None) -> Iterator[Table]:
    """The table in parts of `rows` rows, without its empty rows.

    The header is the first line with one of `titles`, or else the first with two cells or more.
    """
    path = Path(path).expanduser()
    try:
        with _open(path, "r", "utf-8-sig") as file:
            above, separator = _find_header(list(islice(file, _LINES_ABOVE_HEADER)), titles)
            file.seek(0)
            for _ in range(above):
                file.readline()
            yield from _parts(path.name, file, above + 1, separator, rows)
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    except pd.errors.EmptyDataError:
        raise ValueError(f"{path} is empty") from None
    except (pd.errors.ParserError, csv.Error, EOFError) as error:
        raise ValueError(f"Cannot read {path} as a table: {error}") from None


def _open(path: Path, mode: str, encoding: str) -> TextIO:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    return opener(path, f"{mode}t", encoding=encoding, newline="")


def _find_header(lines: list[str], titles: Sequence[str]) -> tuple[int, str]:
    """How many lines are above it, and the separator that gives it the most cells."""
    wanted, candidates = {title.casefold() for title in titles}, []
    for number, line in enumerate(lines):
        if line.lower().startswith("sep="):
            continue
        for separator in _SEPARATORS:
            cells = next(csv.reader([line], delimiter=separator), [])
            filled = [cell.strip().casefold() for cell in cells if cell.strip()]
            if filled:
                rank = wanted.isdisjoint(filled), len(filled) < 2, number, -len(cells)
                rank = (False, False, *rank[2:]) if not rank[0] else rank
                candidates.append((rank, number, separator))
    return min(candidates)[1:] if candidates else (0, ",")


def _parts(name: str, file: TextIO, line: int, separator: str, rows: int | None) -> Iterator[Table]:
    # The default engine drops extra cells in silence where a part begins.
    options = {"header": None, "dtype": str, "na_filter": False, "skip_blank_lines": False}
    header = None
    with pd.read_csv(
        file, sep=separator, engine="python", iterator=True, chunksize=rows, **options
    ) as parts:
        for cells in parts:
            cells = cells.fillna("")
            joined = ["".join(row) for row in cells.to_numpy().tolist()]
            lengths = np.array([1 + text.count("\n") for text in joined], np.int64)
            cells.index = line + np.cumsum(lengths) - lengths
            line += int(lengths.sum())
            cells = cells[np.array([bool(text.strip()) for text in joined], bool)]
            if header is None:
                header, cells = cells.iloc[0].tolist() if len(cells) else [], cells.iloc[1:]
            yield Table(name, header, cells, separator)


@contextmanager
def writing_table(path: str | Path) -> Iterator[Any]:
    """Yield a function that adds rows. Commas separate the cells, or tabs in a `.tsv` file."""
    separator = "\t" if ".tsv" in Path(path).suffixes else ","
    with replacing(path) as draft, _open(draft, "w", "utf-8") as file:
        writer = csv.writer(file, delimiter=separator)
        yield lambda rows: writer.writerows([_as_text(cell) for cell in row] for row in rows)


def _as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if _FORMULA.match(cell) and not NUMBER.fullmatch(cell) else cell
