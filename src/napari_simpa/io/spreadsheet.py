"""Columns of numbers from delimited text, also after a spreadsheet has saved it."""

import csv
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from napari_simpa.errors import SimpaError

MAX_HEADER_LINE = 100
MAX_COLUMNS = 1000
MAX_BYTES = 64 * 2**30
_NUMBER = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|nan|inf(inity)?)$"
_THOUSANDS = r"^[+-]?[1-9]\d{0,2},\d{3}$"


class Header(NamedTuple):
    line: int
    delimiter: str
    names: list[str]


def find_header(path: Path, recognise: Callable[[list[str]], bool]) -> Header | None:
    """The first line whose cells are recognised, below any titles and comments."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = iter(lambda: file.readline(2**16), "")
        for number, line in enumerate(islice(lines, MAX_HEADER_LINE), 1):
            for delimiter in ",;\t":
                cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
                names = [" ".join(cell.split()) for cell in cells]
                if len(names) <= MAX_COLUMNS and recognise(names):
                    return Header(number, delimiter, names)
    return None


def read_numbers(path: Path, header: Header, needed: set[str]) -> pd.DataFrame:
    """The numeric columns, indexed by line number. Text in a `needed` column is an error."""
    cells = _read_cells(path, header)
    columns = {name: cells[str(i)] for i, name in enumerate(header.names) if name}
    numeric = (pa.int64(), pa.float64(), pa.null())
    texts = {name: _trim(c) for name, c in columns.items() if c.type not in numeric}
    with_commas = [t for n, t in texts.items() if n in needed and _any(t, ",")]
    if with_commas:
        _check_decimal_commas(path, header, with_commas, [columns[n] for n in needed])
    for name, text in texts.items():
        number = pc.replace_substring(text, ",", ".") if with_commas else text
        wrong = pc.index(pc.match_substring_regex(number, _NUMBER), False).as_py()
        if wrong < 0:
            columns[name] = number.cast(pa.float64())
        elif name in needed:
            raise SimpaError(
                f"Line {header.line + 1 + wrong} of {path.name} has {text[wrong].as_py()[:40]!r} "
                f"under '{name}', where a plain number is needed."
            )
        else:
            del columns[name]
    rows = pd.DataFrame({n: c.to_numpy() for n, c in columns.items() if c.type != pa.null()})
    rows.index += header.line + 1
    return rows.dropna(how="all")


def _read_cells(path: Path, header: Header) -> pa.Table:
    if path.stat().st_size > MAX_BYTES:
        raise SimpaError(f"{path.name} is larger than the limit of {MAX_BYTES // 2**30} GB.")
    names = [str(i) for i in range(len(header.names))]
    ragged = []

    def skip_if_blank(row: pyarrow.csv.InvalidRow) -> str:
        if not row.text.strip(' \t,;"\x1a'):
            return "skip"
        ragged.append(row)
        return "error"

    try:
        return pyarrow.csv.read_csv(
            path,
            pyarrow.csv.ReadOptions(skip_rows=header.line, column_names=names, use_threads=False),
            pyarrow.csv.ParseOptions(
                delimiter=header.delimiter,
                ignore_empty_lines=False,
                invalid_row_handler=skip_if_blank,
            ),
        )
    except pa.ArrowInvalid as error:
        if "Empty CSV file" in str(error):
            return pa.table({name: pa.nulls(0) for name in names})
        if not ragged:
            raise
        raise SimpaError(
            f"Line {ragged[0].number} of {path.name} has {ragged[0].actual_columns} "
            f"values for {len(names)} columns: the file is cut short, or the line was edited."
        ) from error


def _trim(column: pa.ChunkedArray) -> pa.ChunkedArray:
    text = pc.ascii_trim(column.cast(pa.string(), safe=False), ' \t"')
    return pc.if_else(pc.equal(text, ""), None, text)


def _any(text: pa.ChunkedArray, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(text, pattern)).as_py())


def _check_decimal_commas(
    path: Path, header: Header, with_commas: list[pa.ChunkedArray], columns: list[pa.ChunkedArray]
) -> None:
    """Refuse commas that may just as well separate thousands, or that occur with points."""
    points = any(
        c.type == pa.float64() or (c.type == pa.string() and _any(c, r"\.")) for c in columns
    )
    values = pa.chunked_array([c for t in with_commas for c in t.chunks])
    values = values.filter(pc.match_substring(values, ","))
    grouped = pc.all(pc.match_substring_regex(values, _THOUSANDS)).as_py()
    if points or (grouped and header.delimiter != ";"):
        raise SimpaError(
            f"{path.name} has numbers such as {values[0].as_py()[:40]!r}, whose comma may mark "
            "decimals or thousands; save it with one decimal mark and no thousands separators."
        )
