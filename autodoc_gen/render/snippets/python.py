"""A Python program that calls a model in ONNX Runtime."""

from autodoc_gen.render.snippets.source import arranged, escaped
from autodoc_gen.report.calling import Feed

_INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
_NUMPY_TYPES = {name: f"np.{name}" for name in ("float16", "float32", "float64", *_INTEGERS)}
_NUMPY_TYPES |= {"bool": "bool", "string": "object"}
TYPES = frozenset(_NUMPY_TYPES)
"""Those that NumPy can hand to ONNX Runtime."""


def python_program(file_name: str, feeds: list[Feed]) -> str:
    """It takes the model's path as its argument, and otherwise looks for `file_name`."""
    single, loops = arranged(feeds)
    lines = [
        "import sys",
        "",
        "import numpy as np",
        "import onnxruntime as ort",
        "",
        f'path = sys.argv[1] if len(sys.argv) > 1 else "{_text(file_name)}"',
        'session = ort.InferenceSession(path, providers=["CPUExecutionProvider"])',
        "inputs = {  # placeholders: put your own data here",
        *(f'    "{_text(feed.name)}": {_value(feed)},' for feed in single),
        "}",
    ]
    for count, series in loops.items():
        lines.append(f"for i in range({count}):")
        lines += [
            f'    inputs[f"{_text(each.before)}{{i}}{_text(each.after)}"] = {_value(each.feed)}' for each in series
        ]
    lines += [
        "for output, value in zip(session.get_outputs(), session.run(None, inputs)):",
        '    print(output.name, getattr(value, "shape", value))',
    ]
    return "\n".join(lines) + "\n"


def _text(name: str) -> str:
    return escaped(name, lambda code: f"\\U{code:08x}")


def _value(feed: Feed) -> str:
    if feed.container == "map":
        return '{"feature": 1.0}' if feed.dtype == "string" else "{0: 1.0}"
    return f"[{_array(feed)}]" if feed.container == "sequence" else _array(feed)


def _array(feed: Feed) -> str:
    dtype = f"dtype={_NUMPY_TYPES[feed.dtype]}"
    if len(feed.values) > 1:
        array = f"np.array([{', '.join(map(_literal, feed.values))}], {dtype})"
        return array if len(feed.shape) == 1 else f"{array}.reshape{feed.shape}"
    (value,) = feed.values
    literal = _literal(value)
    if not feed.shape:
        return f"np.array({literal}, {dtype})"
    if value in (0, 1):
        return f"np.{'ones' if value else 'zeros'}({feed.shape}, {dtype})"
    return f"np.full({feed.shape}, {literal}, {dtype})"


def _literal(value: int | float | str) -> str:
    return f'"{_text(value)}"' if isinstance(value, str) else str(value)
