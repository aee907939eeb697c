"""Reads a model's protobuf without its weights.

The reader walks the wire format, skips each large tensor payload and leaves an external-data reference to
those bytes in its place. Weights inside the file and beside it are then read in the same way, on demand.
"""

import os
from pathlib import Path
from typing import BinaryIO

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
_DATA_TYPE, _FLOAT_DATA, _RAW_DATA, _DOUBLE_DATA = 2, 4, 9, 10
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
        parts, kept = [], start
        while start < end:
            number, wire_type, _, body, stop = self.field(start, end)
            if kind == "attribute" and number in _LISTS:
                break  # it holds no tensor, and a forest's lists have millions of entries
            inner = _LEADS_TO[kind].get(number)
            if inner and wire_type == 2 and stop - body > self.small:
                slim = self.message(inner, body, stop, depth + 1)
                parts += [self.read(kept, start), _varint(number << 3 | 2), _varint(len(slim)), slim]
                kept = stop
            start = stop
        return b"".join([*parts, self.read(kept, end)])

    def tensor(self, start: int, end: int) -> bytes:
        data_type, payloads, at = 0, [], start
        while at < end:
            number, wire_type, value, body, stop = self.field(at, end)
            if number == _DATA_TYPE and wire_type == 0:
                data_type = value
            elif number in (_FLOAT_DATA, _RAW_DATA, _DOUBLE_DATA):
                payloads.append((number, wire_type, at, body, stop))
                if len(payloads) > 1:  # written in pieces, which only protobuf can join
                    return self.read(start, end)
            at = stop
        for number, wire_type, head, body, stop in payloads:
            if wire_type == 2 and number in (_RAW_DATA, _PACKED_FIELD.get(data_type)):
                reference = TensorProto(data_location=TensorProto.EXTERNAL)
                for key, text in (("location", THIS_FILE), ("offset", str(body)), ("length", str(stop - body))):
                    reference.external_data.add(key=key, value=text)
                return self.read(start, head) + self.read(stop, end) + reference.SerializeToString()
        return self.read(start, end)

    def field(self, start: int, end: int) -> tuple[int, int, int, int, int]:
        """A field's number, wire type and varint value, and where its body starts and stops."""
        self.fields_left -= 1
        if self.fields_left < 0:
            raise WireError("it has more fields than any model")
        head = self.read(start, min(start + 20, end))
        tag, used = _read_varint(head, 0)
        number, wire_type, value, length = tag >> 3, tag & 7, 0, 0
        if number == 0 or wire_type not in (0, 1, 2, 5):
            raise WireError(f"byte {start} starts no protobuf field")
        if wire_type in (0, 2):
            value, used = _read_varint(head, used)
            length = value if wire_type == 2 else 0
        else:
            length = 8 if wire_type == 1 else 4
        if start + used + length > end:
            raise Truncated(f"a field at byte {start} runs past the end")
        return number, wire_type, value, start + used, start + used + length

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
