"""What holds for all of ONNX Runtime's quantization tools: the largest model, and how their failures are told."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from autodoc_gen.errors import AutodocError, first_line
from autodoc_gen.system.child import TransientError

LARGEST_MODEL = 2_000_000_000
"""The bytes that fit one protobuf message, which is how ONNX Runtime's quantizers hold a model."""


@contextmanager
def using_tools(to: str) -> Iterator[None]:
    """`to` completes "ONNX Runtime failed to"."""
    logging.disable(logging.ERROR)  # they log a line for every node, and advice that we already follow
    try:
        yield
    except (MemoryError, AutodocError):
        raise
    except OSError as error:
        raise TransientError(
            f"the temporary folder cannot be written ({error.strerror}); free space, or set TMPDIR"
        ) from error
    except Exception as error:  # their errors share no base class
        raise AutodocError(f"ONNX Runtime failed to {to} ({first_line(error)})") from error
