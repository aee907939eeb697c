"""The child's side of a run. Only this module imports ONNX Runtime."""

import json
import os
from pathlib import Path
from typing import Any

from autodoc_gen.errors import AutodocError, first_line
from autodoc_gen.system.setbacks import Setback

_NODE_EVENT = "_kernel_time"
_OUT_OF_MEMORY = ("bad_alloc", "bad allocation", "Failed to allocate memory")


class Sessions:
    """The models that a child has open, by their paths."""

    def __init__(self) -> None:
        self._open: dict[Path, Any] = {}

    def run(self, path: Path, outputs: list[str], feeds: dict[str, Any]) -> list[Any]:
        """The named outputs of one call. The model stays open."""
        if path not in self._open:
            self._open[path] = open_session(path)
        return _call(self._open[path], path, outputs, feeds)

    def close(self, path: Path) -> None:
        """Free a model's memory."""
        self._open.pop(path, None)


def open_session(path: Path, *, optimise: bool = False, profile: bool = False) -> Any:
    """An ONNX Runtime session on the CPU."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime as ort

    options = ort.SessionOptions()
    options.log_severity_level = 4
    if not optimise:  # the optimiser renames nodes, and changes the results of quantized ones
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.enable_profiling = profile
    options.profile_file_prefix = str(path.with_suffix(""))
    options.add_session_config_entry("session.intra_op.allow_spinning", "1" if optimise else "0")
    try:
        return ort.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
    except Exception as error:  # its errors share no base class
        raise _failure("load", error, path) from error


def profile(path: Path, feeds: dict[str, Any]) -> list[tuple[str, list[tuple[int, ...]]]]:
    """Each node that ran, in the order of finishing, with the shapes of its outputs."""
    session = open_session(path, profile=True)
    _call(session, path, None, feeds)
    text = Path(session.end_profiling()).read_text(encoding="utf-8", errors="replace")
    nodes = []
    for event in json.loads(text, strict=False):
        if event.get("cat") == "Node" and event["name"].endswith(_NODE_EVENT):
            outputs = event["args"].get("output_type_shape", [])
            shapes = [tuple(shape) for by_type in outputs for shape in by_type.values()]
            nodes.append((event["name"].removesuffix(_NODE_EVENT), shapes))
    return nodes


def _call(session: Any, path: Path, outputs: list[str] | None, feeds: dict[str, Any]) -> list[Any]:
    try:
        return list(session.run(outputs, feeds))
    except Exception as error:
        raise _failure("run", error, path) from error


def _failure(verb: str, error: Exception, path: Path) -> AutodocError:
    if isinstance(error, MemoryError) or any(sign in str(error) for sign in _OUT_OF_MEMORY):
        return Setback("ONNX Runtime ran out of memory")
    return AutodocError(f"ONNX Runtime cannot {verb} it ({_gist(error, path)})")


def _gist(error: Exception, path: Path) -> str:
    """ONNX Runtime's message, without its status codes and the scratch file's name."""
    message = first_line(error, 600).replace(str(path), "the model")
    return message.rpartition(" : ")[2][:300]
