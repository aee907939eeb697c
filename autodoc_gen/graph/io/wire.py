"""Reads a model's protobuf without its weights.

The reader walks the wire format, skips each large tensor payload and leaves an external-data reference to
those bytes in its place. Weights inside the file and beside it are then read in the same way, on demand.
"""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

from onnx import TensorProto

from autodoc_gen.graph import limits

THIS_FILE = "\0self"
"""The location of a payload left in the model's own file. No real path holds a NUL."""

SMALL = 4096
"""Fields up to this many bytes are copied without a look inside."""

# For each message, the fields that can lead to a tensor.
_LEADS_TO = {
    "model": {7: "graph", 25: "function"},
    "function": {7: "node"},
    "graph": {1: "node", 5: "tensor"},
    "node": {5: "attribute"},
    "attribute": {5: "tensor", 6: "graph"},
}
_LISTS = (7, 8, 9)  # an attribute's floats, ints and strings
# The fields of a tensor.
_DATA_TYPE = 2
_FLOAT_DATA = 4
_RAW_DATA = 9
_DOUBLE_DATA = 10
# Protobuf's wire types.
_VARINT = 0
_WITH_LENGTH = 2
_FIXED_BYTES = {1: 8, 5: 4}
# Packed floats and doubles have the same bytes as raw data.
_PACKED_FIELD: dict[int, int] = {TensorProto.FLOAT: _FLOAT_DATA, TensorProto.DOUBLE: _DOUBLE_DATA}


class WireError(ValueError):
    """The bytes are not a protobuf message."""


class Truncated(WireError):
    """A field runs past the end of what holds it."""


def read_skeleton(path: Path, small: int = SMALL) -> bytes:
    """The serialised model, with references in place of its large payloads."""
    with path.open("rb") as file:
        return _Walker(file, small).message("model", 0, os.fstat(file.fileno()).st_size, 0)


class _Field(NamedTuple):
    """One field of a message. Its tag is at `start`, and its body runs from `body` to `stop`."""

    number: int
    wire_type: int
    value: int
    """Of a varint."""
    start: int
    body: int
    stop: int


class _Walker:
    def __init__(self, file: BinaryIO, small: int) -> None:
        self.file = file
        self.small = small
        self.fields_left = 40 * limits.NODES

    def message(self, kind: str, start: int, end: int, depth: int) -> bytes:
        if depth > 3 * limits.NESTING + 8:
            raise WireError(f"its graphs are nested more than {limits.NESTING} deep")
        if kind == "tensor":
            return self.tensor(start, end)
        parts = []
        copied_to = start
        for field in self.fields(start, end):
            if kind == "attribute" and field.number in _LISTS:
                break  # it holds no tensor, and a forest's lists have millions of items
            inner = _LEADS_TO[kind].get(field.number)
            if inner and field.wire_type == _WITH_LENGTH and field.stop - field.body > self.small:
                slim = self.message(inner, field.body, field.stop, depth + 1)
                tag = _varint(field.number << 3 | _WITH_LENGTH)
                parts += [self.read(copied_to, field.start), tag, _varint(len(slim)), slim]
                copied_to = field.stop
        return b"".join([*parts, self.read(copied_to, end)])

    def tensor(self, start: int, end: int) -> bytes:
        data_type = 0
        payload = None
        for field in self.fields(start, end):
            if field.number == _DATA_TYPE and field.wire_type == _VARINT:
                data_type = field.value
            elif field.number in (_FLOAT_DATA, _RAW_DATA, _DOUBLE_DATA):
                if payload:  # written in pieces, which only protobuf can join
                    return self.read(start, end)
                payload = field
        raw_fields = (_RAW_DATA, _PACKED_FIELD.get(data_type))
        if payload is None or payload.wire_type != _WITH_LENGTH or payload.number not in raw_fields:
            return self.read(start, end)
        reference = TensorProto(data_location=TensorProto.EXTERNAL)
        reference.external_data.add(key="location", value=THIS_FILE)
        reference.external_data.add(key="offset", value=str(payload.body))
        reference.external_data.add(key="length", value=str(payload.stop - payload.body))
        return self.read(start, payload.start) + self.read(payload.stop, end) + reference.SerializeToString()

    def fields(self, start: int, end: int) -> Iterator[_Field]:
        while start < end:
            field = self.field(start, end)
            yield field
            start = field.stop

    def field(self, start: int, end: int) -> _Field:
        self.fields_left -= 1
        if self.fields_left < 0:
            raise WireError("it has more fields than any model")
        head = self.read(start, min(start + 20, end))
        tag, used = _read_varint(head, 0)
        number, wire_type = divmod(tag, 8)
        if number == 0 or wire_type not in (_VARINT, _WITH_LENGTH, *_FIXED_BYTES):
            raise WireError(f"byte {start} starts no protobuf field")
        value = 0
        if wire_type in _FIXED_BYTES:
            length = _FIXED_BYTES[wire_type]
        else:
            value, used = _read_varint(head, used)
            length = value if wire_type == _WITH_LENGTH else 0
        body = start + used
        if body + length > end:
            raise Truncated(f"a field at byte {start} runs past the end")
        return _Field(number, wire_type, value, start, body, body + length)

    def read(self, start: int, end: int) -> bytes:
        # Plain reads: a memory map would count the weights as resident, and crash if the file shrank.
        self.file.seek(start)
        data = self.file.read(end - start)
        if len(data) < end - start:
            raise Truncated("the file shrank while it was read")
        return data


def _read_varint(data: bytes, at: int) -> tuple[int, int]:
    value = 0
    for index, byte in enumerate(data[at : at + 10]):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, at + index + 1
    raise WireError("a number is too long") if len(data) >= at + 10 else Truncated("a number is cut short")


def _varint(value: int) -> bytes:
    out = bytearray()
    while value >= 0x80:
        out.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes([*out, value])
