"""Reads the user's .npz files. Nothing in them is ever unpickled."""

import zipfile
from pathlib import Path

import numpy as np

from autodoc_gen.errors import AutodocError, first_line
from autodoc_gen.graph.dtypes import Array
from autodoc_gen.graph.io import sniff

_REMEDY = "Save plain arrays with numpy.savez(file, input_name=array)."


def read_npz(path: Path) -> dict[str, Array]:
    """The arrays of a file, by name."""
    if not path.is_file():
        raise AutodocError(f"{path}: no such file. Check the path.")
    try:
        arrays = _arrays(path) if zipfile.is_zipfile(path) else None
        head = sniff.head_of(path)
    except MemoryError:
        raise  # no fault of the file's
    except Exception as error:  # zipfile and NumPy's header parser raise a dozen unrelated kinds on damage
        cause = "it holds Python objects, which are never unpickled" if "pickle" in str(error) else first_line(error)
        raise AutodocError(f"{path}: cannot be read: {cause}. {_REMEDY}") from error
    if arrays is None:
        cause = sniff.failed_download(head) or f"this is not an .npz file, or it is cut short. {_REMEDY}"
        raise AutodocError(f"{path}: {cause}")
    if not arrays or not all(isinstance(array, np.ndarray) for array in arrays.values()):
        raise AutodocError(f"{path}: it holds no arrays. {_REMEDY}")
    return arrays


def _arrays(path: Path) -> dict[str, Array]:
    with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
        return {name: archive[name] for name in archive.files}
