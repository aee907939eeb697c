"""Tables and lines of text: CSV, TSV, JSON Lines, CoNLL and plain text."""

import csv
import io
import itertools
import json
import re
from collections import Counter
from pathlib import Path, PureWindowsPath
from typing import Any

from autodoc_gen.config.sample_setup import SampleColumns
from autodoc_gen.config.text_files import read_text
from autodoc_gen.errors import first_line, some
from autodoc_gen.samples.columns import LABELS, TEXTS
from autodoc_gen.samples.rows import MEDIA_ENDINGS, MOST_BYTES, BadSamples, Row, Rows, plain_name

_FILE_COLUMNS = (
    "file name",
    "filename",
    "file",
    "path",
    "file path",
    "filepath",
    "image",
    "image path",
    "audio",
    "audio path",
    "audio filepath",
)
_DELIMITERS = ",;\t"
_FIRST_LINES = 10
"""The header is among so many lines."""
_DECIMAL_COMMA = re.compile(r"-?(\d+|\d{1,3}([.\s]\d{3})+)(,\d+)?")
_DECIMAL_POINT = re.compile(r"-?(\d+|\d{1,3}(,\d{3})+)(\.\d+)?")
_EITHER_WAY = re.compile(r"-?\d+|-?[1-9]\d{0,2}[,.]\d{3}")
"""1,250 may be one and a quarter."""
_LISTS = ("labels", "tags")
"""In these columns, 1,2 is two numbers."""

Line = tuple[int, list[str]]
"""A line's number, and its cells."""


def read_csv(path: Path) -> Rows:
    lines = _from_header(_lines(read_text(path, MOST_BYTES)))
    header = [name.strip() for name in lines[0][1]] if lines else []
    if twice := [name for name, count in Counter(header).items() if name and count > 1]:
        raise BadSamples(f"its first line names the column {some(map(repr, twice))} twice. It must be a header")
    found = Rows(index_files=[path])
    for number, cells in lines[1:]:
        if len(cells) < len(header) or _filled(cells[len(header) :]):
            found.damaged.append(f"line {number}: it has {len(cells)} cells, and the header {len(header)}")
        else:
            named = {name: cell for name, cell in zip(header, cells, strict=False) if name}
            found.rows.append(Row(f"line {number}", named))
    if len(found.damaged) > len(found.rows):
        raise BadSamples(f"most lines do not fit its header ({found.damaged[0]}). Put a cell with a comma in quotes")
    for column in found.columns:
        if plain_name(column) not in (*_LISTS, *TEXTS):
            _respell_numbers(found.rows, column)
    return found


def _lines(text: str) -> list[Line]:
    first_lines = text.lstrip("\n").split("\n", _FIRST_LINES)[:_FIRST_LINES]
    # A title has no delimiter, and the lines after the header may have any in their texts.
    telling = next((line for line in first_lines if set(line) & set(_DELIMITERS)), "")
    is_one_column = plain_name(first_lines[0]) in TEXTS
    delimiter = "\t" if is_one_column else max(_DELIMITERS, key=telling.count)
    try:
        return _split(text, delimiter, csv.QUOTE_MINIMAL)
    except csv.Error as error:
        if delimiter != "\t":
            raise BadSamples(f'{error}. Put a cell that holds a " in quotes, and write that twice') from error
        return _split(text, delimiter, csv.QUOTE_NONE)  # most TSV files quote nothing


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _from_header(lines: list[Line]) -> list[Line]:
    """Without a title, comments or Excel's `sep=;` above the header. Each of those fills one cell."""
    for place, (_, cells) in enumerate(lines[:_FIRST_LINES]):
        names = set(map(plain_name, cells))
        if not names.isdisjoint((*TEXTS, *LABELS, *_FILE_COLUMNS)):
            return lines[place:]
        if _filled(cells) > 1:
            # In a table of one column, this is a text with a comma, and the lines below differ from it.
            is_header = all(len(later) == len(cells) for _, later in lines[place : place + _FIRST_LINES])
            return lines[place:] if is_header else lines
    return lines


def _respell_numbers(rows: list[Row], column: str) -> None:
    """Spreadsheets write 1250.5 as 1,250.5 or 1.250,5. A column is changed only if it can be read in one way."""
    cells = [row.cells[column].strip().replace("\N{MINUS SIGN}", "-") for row in rows]
    filled = list(filter(None, cells))
    if all(_EITHER_WAY.fullmatch(cell) for cell in filled):
        return
    if all(_DECIMAL_POINT.fullmatch(cell) for cell in filled):
        respelled = [cell.replace(",", "") for cell in cells]
    elif all(_DECIMAL_COMMA.fullmatch(cell) for cell in filled):
        respelled = [re.sub(r"[.\s]", "", cell).replace(",", ".") for cell in cells]
    else:
        return
    for row, cell in zip(rows, respelled, strict=True):
        row.cells[column] = cell


def _split(text: str, delimiter: str, quoting: Any) -> list[Line]:
    """The cells of each line that has any, with the line's number."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, quoting=quoting, skipinitialspace=True, strict=True)
    try:
        return [(reader.line_num, cells) for cells in reader if _filled(cells)]
    except csv.Error as error:
        raise csv.Error(f"line {reader.line_num}: {error}") from error


def _numbered_lines(path: Path) -> list[tuple[int, str]]:
    return list(enumerate(read_text(path, MOST_BYTES).split("\n"), 1))


def read_json_lines(path: Path) -> Rows:
    found = Rows(index_files=[path])
    for number, line in _numbered_lines(path):
        if not line.strip():
            continue
        try:
            cells = json.loads(line)
        except (ValueError, RecursionError) as error:
            found.damaged.append(f"line {number}: it is not JSON ({first_line(error)})")
            continue
        _add_object(found, f"line {number}", cells)
    return found


def read_records(path: Path, records: list[Any]) -> Rows:
    """A JSON list of objects, as pandas writes with `orient="records"`."""
    found = Rows(index_files=[path])
    for number, cells in enumerate(records, 1):
        _add_object(found, f"record {number}", cells)
    return found


def _add_object(found: Rows, name: str, cells: Any) -> None:
    if isinstance(cells, dict):
        found.rows.append(Row(name, cells))
    else:
        found.damaged.append(f"{name}: it is no JSON object")


def read_lines(path: Path) -> Rows:
    rows = [Row(f"line {number}", {"text": line.strip()}) for number, line in _numbered_lines(path) if line.strip()]
    return Rows(rows, index_files=[path])


def read_conll(path: Path) -> Rows:
    """A word and its tag on each line, and an empty line after each sentence."""
    found = Rows(index_files=[path])
    lines = [(number, line.split()) for number, line in _numbered_lines(path) if not line.startswith("-DOCSTART-")]
    for has_words, group in itertools.groupby(lines, key=lambda line: bool(line[1])):
        if has_words:
            numbers, cells = zip(*group, strict=True)
            sentence = {"tokens": [each[0] for each in cells], "tags": [each[-1] for each in cells]}
            found.rows.append(Row(f"line {numbers[0]}", sentence))
    return found


def with_files(table: Rows, folder: Path, named: SampleColumns) -> Rows:
    """The rows with their pictures or recordings, if a column names such files."""
    names = [plain_name(name) for name in named.input] or _FILE_COLUMNS
    for column in table.columns:
        cells = [str(cell or "").strip() for cell in table.cells(column)]
        if plain_name(column) in names and any(cell.lower().endswith(MEDIA_ENDINGS) for cell in cells):
            table.rows = [_with_file(row, column, folder, cell) for row, cell in zip(table.rows, cells, strict=True)]
            break
    return table


def _with_file(row: Row, column: str, folder: Path, name: str) -> Row:
    others = {key: cell for key, cell in row.cells.items() if key != column}
    return Row(name or row.name, others, folder / PureWindowsPath(name).as_posix())
