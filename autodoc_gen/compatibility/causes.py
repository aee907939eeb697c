"""Why a runtime does not take a node, or a whole file, and what would mend that."""

from typing import NamedTuple

from autodoc_gen.compatibility.limits import TESTS
from autodoc_gen.compatibility.needs import Need, Needs
from autodoc_gen.compatibility.table import Runtime, runtimes
from autodoc_gen.graph import ops
from autodoc_gen.graph.io.build import opsets
from autodoc_gen.graph.model import Node
from autodoc_gen.report import units

ML_DOMAIN = "ai.onnx.ml"


class Cause(NamedTuple):
    """Why something is not taken. The texts are clauses."""

    text: str
    remedy: str | None = None
    sure: bool = True
    """False where the table or the file does not tell."""


def node_causes(needs: Needs, runtime: Runtime) -> dict[Node, Cause]:
    """The nodes that a runtime does not take, whatever the shapes of the inputs."""
    causes = {}
    for need, nodes in needs.groups.items():
        if cause := _table_cause(runtime, need, nodes[0]):
            causes.update(dict.fromkeys(nodes, cause))
            continue
        for limit in runtime.limits:
            if need.key not in limit.operators.split():
                continue
            for node in nodes:
                if node in causes and causes[node].sure:
                    continue
                is_past = TESTS[limit.test](needs, node, *limit.arguments)
                if is_past:
                    causes[node] = Cause(limit.cause, limit.remedy)
                elif is_past is None:
                    causes[node] = Cause(f"{limit.cause}, and the file does not show the values", sure=False)
    return causes


def _table_cause(runtime: Runtime, need: Need, node: Node) -> Cause | None:
    if need.key in runtime.unsure.split():
        return Cause("support depends on the nodes around it", sure=False)
    if runtime.takes(need.key, need.opset, need.types):
        if runtime.most_axes and need.axes > runtime.most_axes:
            return Cause(f"more than {runtime.most_axes} axes")
        return None
    is_known = any(runtimes()[name].operators.get(need.key) for name in ("cpu", "cuda"))
    if not is_known and ops.of(node) is ops.UNKNOWN:
        return Cause("a custom operator, which needs a library of its own")
    rows = runtime.operators.get(need.key)
    if runtime.types:
        was_left_out = rows is None and is_known and node.domain != ML_DOMAIN
        has_other_type = rows and any(name and name not in runtime.types.split() for name in need.types)
        if was_left_out or has_other_type:
            return Cause("not in the table", sure=False)
    if not rows:
        return Cause("no such operator", _other_form(runtime, node))
    if not runtime.takes(need.key, need.opset, ()):
        return Cause(f"not in opset {need.opset}")
    names = " with ".join(dict.fromkeys(filter(None, need.types)))
    return Cause(f"not for {names}", _other_type(runtime, need) or _other_form(runtime, node))


def _other_type(runtime: Runtime, need: Need) -> str | None:
    for wanted in ("float32", "float16"):
        types = tuple(wanted if name in ("float64", "float32", "bfloat16") else name for name in need.types)
        if runtime.takes(need.key, need.opset, types):
            return f"convert the model to {wanted}"
    return None


def _other_form(runtime: Runtime, node: Node) -> str | None:
    """Another stored form of the same network, which has no such node."""
    op = ops.of(node)
    if op.step in ("quantize", "dequantize") or op.packing:
        return runtime.codes_remedy
    is_quantized = op.family == "quantization" or any(operand.coded for operand in op.operands_of(node))
    if is_quantized or op.quantizes_input:
        plain = ops.plain(node)
        has_plain = op.family == "quantization" or runtime.operators.get(plain)
        return runtime.quantized_remedy if has_plain else None
    is_fused = node.domain == "com.microsoft" and (op.like or op.heads)
    return "use an export without ONNX Runtime's fused operators" if is_fused else None


def file_causes(needs: Needs, runtime: Runtime) -> list[Cause]:
    """What stops a runtime from loading the file, whatever its nodes are."""
    model = needs.model
    imported = opsets(model.proto)
    opset = imported.get("", 0)
    causes = []
    engine = runtimes()["cpu"] if runtime.falls_back else runtime
    for name, version, highest in (
        ("IR version", model.proto.ir_version, engine.ir_version),
        ("opset", opset, engine.opset),
        (f"{ML_DOMAIN} opset", imported.get(ML_DOMAIN, 0), engine.ml_opset),
    ):
        if highest and version > highest:
            text = f"the file has {name} {version}, and {highest} is the highest that loads"
            causes.append(Cause(text, f"export it with {name} {highest} or lower"))
    if runtime.known_opsets and opset and not causes:
        first, last = runtime.known_opsets
        if not first <= opset <= last:
            causes.append(Cause(f"the file has opset {opset}, and the table covers {first} to {last}", sure=False))
    if not runtime.takes_functions and _calls_function_in_function(needs):
        causes.append(Cause("a local function calls another", "inline the functions with onnx.inliner"))
    return causes + _size_causes(needs, runtime)


def _calls_function_in_function(needs: Needs) -> bool:
    functions = needs.model.proto.functions
    names = {(function.domain, function.name) for function in functions}
    return any((node.domain, node.op_type) in names for function in functions for node in function.node)


def _size_causes(needs: Needs, runtime: Runtime) -> list[Cause]:
    if not runtime.most_bytes or not runtime.most_file_bytes:
        return []
    model = needs.model
    weights = sum(tensor.nbytes for tensor in set(model.stored.values()))
    if weights > runtime.most_bytes:
        return [Cause(f"the weights take {units.size(weights)}, and a tab has {units.size(runtime.most_bytes)}")]
    in_one_file = weights if len(model.external) == 1 else 0
    largest = max(model.file_bytes, in_one_file, *(size or 0 for size in model.external.values()))
    if largest > runtime.most_file_bytes:
        return [
            Cause(f"a file takes {units.size(largest)}, and a buffer ends near {units.size(runtime.most_file_bytes)}")
        ]
    return []
