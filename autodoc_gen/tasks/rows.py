"""The steps from a row of a table to tensors, and the planning of them."""

import json
import math
import re
from dataclasses import dataclass
from typing import Any

from autodoc_gen.errors import AutodocError
from autodoc_gen.tasks.model import Network, Reshaped, Tensors
from autodoc_gen.tasks.subject import NoTask, Subject, fixed_sizes


def number(column: str, cell: Any) -> float:
    """An empty cell is a missing value."""
    try:
        return math.nan if cell in (None, "") else float(cell)
    except (TypeError, ValueError):
        raise AutodocError(f"{column} must be a number, not {cell!r}") from None


def column_key(name: str) -> str:
    """skl2onnx turns `monthly fee` into `monthly_fee`."""
    return re.sub(r"[\W_]+", "_", name.strip()).casefold()


@dataclass(frozen=True)
class Row:
    """A row as JSON, with its cells by name or in order. `inputs` has the columns that each input holds."""

    inputs: dict[str, tuple[str, ...]]
    texts: tuple[str, ...] = ()  # the columns that hold no numbers
    integers: tuple[str, ...] = ()

    @property
    def columns(self) -> list[str]:
        return [column for held in self.inputs.values() for column in held]

    def __call__(self, given: str) -> Tensors:
        row = json.loads(given)
        if isinstance(row, list):
            if len(row) != len(self.columns):
                raise AutodocError(f"a row needs {len(self.columns)} values, not {len(row)}")
            row = dict(zip(self.columns, row, strict=True))
        return {name: [[self.cell(row, column) for column in held]] for name, held in self.inputs.items()}

    def cell(self, row: dict[str, Any], column: str) -> str | float:
        spellings = [column] if column in row else [name for name in row if column_key(name) == column_key(column)]
        if len(spellings) != 1:
            raise AutodocError(f"the row needs one '{column}'. The columns are: {', '.join(self.columns)}")
        cell = row[spellings[0]]
        if column in self.texts:
            return "" if cell is None else str(cell)
        if column in self.integers and not number(column, cell).is_integer():
            raise AutodocError(f"{column} must be a whole number, not {cell!r}")
        return number(column, cell)


@dataclass(frozen=True)
class Vector:
    """A row as a JSON list of numbers, for a model whose columns have no names."""

    input: str
    width: int

    def __call__(self, given: str) -> Tensors:
        row = json.loads(given)
        if not isinstance(row, list) or len(row) != self.width:
            cause = f"the model's columns have no names, so a row is a list of {self.width} numbers"
            remedy = ". To name them, give `preprocess: {columns: [first, second]}` in its sidecar"
            raise AutodocError(cause + remedy if isinstance(row, dict) else cause)
        return {self.input: [[number(f"value {place}", cell) for place, cell in enumerate(row, 1)]]}


_NAME_THEM = "`preprocess: {columns: [first, second]}`, with the name of every column in order"


def plan_row(subject: Subject) -> tuple[Network, Row | Vector]:
    """The model, and what prepares a row for it."""
    ports = subject.inputs
    if not ports or any(len(fixed_sizes(port)) not in (1, 2) or port.dtype in ("map", "sequence") for port in ports):
        raise NoTask("its inputs do not have the shape of rows")
    model = subject.network()
    if flat := {port.name: (-1,) for port in ports if len(fixed_sizes(port)) == 1}:
        model = Reshaped(model, dict(flat))

    names = subject.setup.preprocess.columns
    widths = {port.name: 1 if port.name in flat else fixed_sizes(port)[1] or len(names) for port in ports}
    if not all(widths.values()):
        raise NoTask("the number of its columns is open", _NAME_THEM)
    if names and len(names) != sum(widths.values()):
        raise NoTask(f"`columns` has {len(names)} names, but the model takes {sum(widths.values())} values")
    if not names and len(ports) == 1 and widths[ports[0].name] > 1 and ports[0].dtype != "string":
        return model, Vector(ports[0].name, widths[ports[0].name])

    remaining = iter(names)
    inputs = {}
    for name, width in widths.items():
        own_names = [name] if width == 1 else [f"{name}_{place}" for place in range(width)]
        inputs[name] = tuple(next(remaining, own) for own in own_names)
    texts = [column for port in ports if port.dtype == "string" for column in inputs[port.name]]
    integers = [column for port in ports if "int" in port.dtype and port.scale is None for column in inputs[port.name]]
    return model, Row(inputs, tuple(texts), tuple(integers))
