"""A JavaScript module that calls a model in onnxruntime-web, in a browser or under Node.js."""

import math
import struct

from autodoc_gen.render.snippets.source import arranged, escaped
from autodoc_gen.report.calling import Feed

_ARRAYS = {
    "float16": "Uint16Array",  # its bits, since not every engine has Float16Array
    "float32": "Float32Array",
    "float64": "Float64Array",
    "int8": "Int8Array",
    "int16": "Int16Array",
    "int32": "Int32Array",
    "int64": "BigInt64Array",
    "uint8": "Uint8Array",
    "uint16": "Uint16Array",
    "uint32": "Uint32Array",
    "uint64": "BigUint64Array",
    "bool": "Uint8Array",
    "string": "Array",
}
_LARGEST_HALF = 65504


def web_program(file_name: str, data_files: list[str], feeds: list[Feed], only: list[str] | None) -> str:
    """`only` names the outputs to ask for, where some are no tensors and cannot be had."""
    lines = ['import * as ort from "onnxruntime-web";', ""]
    opening = f'const session = await ort.InferenceSession.create("{_text(file_name)}"'
    if data_files:
        lines += [f"{opening}, {{", "  externalData: ["]
        lines += [f'    {{ path: "{_text(name)}", data: "{_text(name)}" }},' for name in data_files]
        lines += ["  ],", "});"]
    else:
        lines.append(f"{opening});")
    single, loops = arranged(feeds)
    lines.append("const inputs = { // placeholders: put your own data here")
    lines += [f'  "{_text(feed.name)}": {_tensor(feed)},' for feed in single]
    lines.append("};")
    for count, series in loops.items():
        lines.append(f"for (let i = 0; i < {count}; i++) {{")
        lines += [
            f"  inputs[`{_text(each.before)}${{i}}{_text(each.after)}`] = {_tensor(each.feed)};" for each in series
        ]
        lines.append("}")
    wanted = ", ".join(f'"{_text(name)}"' for name in only or ())
    lines.append(f"const outputs = await session.run(inputs{f', [{wanted}]' if wanted else ''});")
    lines.append("for (const [name, value] of Object.entries(outputs)) console.log(name, value.dims);")
    return "\n".join(lines) + "\n"


def _text(name: str) -> str:
    return escaped(name, lambda code: f"\\u{{{code:x}}}")


def _tensor(feed: Feed) -> str:
    array = _ARRAYS[feed.dtype]
    literals = [_literal(value, feed.dtype) for value in feed.values]
    if len(literals) == math.prod(feed.shape):
        data = f"{array}.of({', '.join(literals)})"
    else:
        data = f"new {array}({' * '.join(str(size) for size in feed.shape if size != 1)})"
        if feed.values != (0,):
            data += f".fill({literals[0]})"
    return f'new ort.Tensor("{feed.dtype}", {data}, {list(feed.shape)})'


def _literal(value: int | float | str, dtype: str) -> str:
    if isinstance(value, str):
        return f'"{_text(value)}"'
    if dtype == "float16":
        half = struct.pack(">e", max(-_LARGEST_HALF, min(value, _LARGEST_HALF)))
        return f"0x{half.hex()} /* {value} */"
    return f"{value}n" if dtype.endswith("int64") else str(value)
