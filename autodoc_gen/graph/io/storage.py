"""Makes a model's stored tensors, checking each against the bytes that are there."""

import math
from collections.abc import Sized
from pathlib import Path

from onnx import SparseTensorProto, TensorProto

from autodoc_gen.errors import AutodocError
from autodoc_gen.graph import dtypes
from autodoc_gen.graph.facts import impossible
from autodoc_gen.graph.io import external, sniff, wire
from autodoc_gen.graph.stored import Stored


class Storage:
    """Makes the `Stored` tensors of one model, checking each against the bytes that are there."""

    def __init__(self, model: Path) -> None:
        self.model = model
        self.external: dict[str, tuple[Path, int | None]] = {}
        """Each external file by its name in the model, with its size if it exists."""

    def dense(self, proto: TensorProto, name: str) -> Stored:
        """A tensor whose values are in its message, in the model's file or in an external one."""
        shape = _checked_shape(tuple(proto.dims), name)
        dtype = proto.data_type
        if dtypes.name(dtype) == "unknown":
            raise AutodocError(f"tensor '{name}' has element type {dtype}, which onnx does not know. Upgrade onnx.")
        tensor = Stored(name, dtype, shape, dtypes.nbytes(dtype, math.prod(shape)))
        if proto.data_location == TensorProto.EXTERNAL and dtype != dtypes.STRING:
            self._place(tensor, {entry.key: entry.value for entry in proto.external_data})
            return tensor
        tensor.proto = proto
        if dtype == dtypes.STRING:
            tensor.nbytes = sum(map(len, proto.string_data))
        elif proto.HasField("raw_data"):
            _check_length(tensor, len(proto.raw_data))
        else:
            _check_count(tensor, proto)
        return tensor

    def sparse(self, proto: SparseTensorProto, name: str) -> Stored:
        """A tensor that is stored as its non-zero values and their indices."""
        values = self.dense(proto.values, name)
        indices = self.dense(proto.indices, name)
        shape = _checked_shape(tuple(proto.dims), name)
        available = values.available and indices.available
        nbytes = values.nbytes + indices.nbytes
        return Stored(name, values.dtype, shape, nbytes, sparse=(values, indices), available=available)

    def _place(self, tensor: Stored, entries: dict[str, str]) -> None:
        location = entries.get("location", "")
        offset = entries.get("offset") or "0"
        length = entries.get("length") or "0"
        numbers = all(isinstance(text, str) and text.isdecimal() and len(text) < 20 for text in (offset, length))
        if not numbers or not isinstance(location, str):
            raise AutodocError(f"tensor '{tensor.name}' has a damaged external data entry. Export the model again.")
        tensor.offset = int(offset)
        if int(length) or location == wire.THIS_FILE:
            _check_length(tensor, int(length))
        if location == wire.THIS_FILE:
            if tensor.offset + tensor.nbytes > self.model.stat().st_size:
                raise AutodocError(f"tensor '{tensor.name}' lies beyond the end of the file. Copy it again.")
            tensor.file = self.model
            return
        if location not in self.external:
            self.external[location] = self._find(location)
        tensor.file, size = self.external[location]
        tensor.available = size is not None
        if size is not None and tensor.offset + tensor.nbytes > size:
            raise _unusable(location, "it is cut short. Copy or download it again.")

    def _find(self, location: str) -> tuple[Path, int | None]:
        file = external.locate(self.model, location)
        if not file.is_file():
            return file, None
        try:
            head = sniff.head_of(file)
        except OSError as error:
            raise _unusable(location, f"it cannot be read ({error.strerror}). Check its permissions.") from error
        # A web page may be long enough to pass for the weights. An empty file is right for empty tensors.
        if head and (cause := sniff.failed_download(head)):
            raise _unusable(location, cause)
        return file, file.stat().st_size


def _unusable(location: str, cause: str) -> AutodocError:
    return AutodocError(f"its external data '{location}' cannot be used: {cause}")


def _checked_shape(shape: tuple[int, ...], name: str) -> tuple[int, ...]:
    if impossible(shape):
        raise AutodocError(f"tensor '{name}' has an impossible shape. Export the model again.")
    return shape


def _check_length(tensor: Stored, length: int) -> None:
    if length != tensor.nbytes:
        raise _wrong_size(tensor, f"{tensor.nbytes:,} bytes, but {length:,}")


def _check_count(tensor: Stored, proto: TensorProto) -> None:
    """For values that are stored as a list of numbers."""
    lists: tuple[Sized, ...] = (
        proto.float_data,
        proto.int32_data,
        proto.int64_data,
        proto.double_data,
        proto.uint64_data,
    )
    found = sum(map(len, lists))
    if dtypes.bits(tensor.dtype) in (2, 4):  # each number holds one packed byte
        needed = tensor.nbytes
    elif dtypes.is_complex(tensor.dtype):
        needed = 2 * tensor.size
    else:
        needed = tensor.size
    if found != needed:
        raise _wrong_size(tensor, f"{needed:,} values, but {found:,}")


def _wrong_size(tensor: Stored, needs: str) -> AutodocError:
    described = f"{dtypes.name(tensor.dtype)} {list(tensor.shape)}"
    return AutodocError(f"tensor '{tensor.name}' ({described}) needs {needs} are stored. Export the model again.")
