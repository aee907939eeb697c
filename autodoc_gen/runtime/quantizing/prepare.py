"""Puts a float model into the form in which ONNX Runtime's quantizers find all its weights."""

import itertools
from pathlib import Path

import numpy as np
import onnx
from onnx import GraphProto, ModelProto, NodeProto, helper, numpy_helper, version_converter

from autodoc_gen.report.quantized import QuantizeMode
from autodoc_gen.runtime.quantizing.failures import using_tools

_PER_CHANNEL_OPSET = 13
FOUR_BIT_OPSET = 21
_UNWANTED_OPTIMISERS = (
    "MatMulAddFusion",  # a Gemm with a float bias runs in float, where a MatMul would not
    "ConstantSharing",  # a quantizer would give a shared bias the scale of its first user
)


def prepare(source: Path, target: Path, mode: QuantizeMode, four_bits: bool) -> None:
    """Raise the opset, fold constants and batch norms into plain weights, and name every node."""
    with using_tools("prepare it"):
        model = onnx.load(source, load_external_data=False)
        onnx.save(_at_opset(model, FOUR_BIT_OPSET if four_bits else _PER_CHANNEL_OPSET), source)
        _optimise(source, target)
        original_domains = {opset.domain for opset in model.opset_import}
        model = onnx.load(target)
        if mode != "static":
            _split_gemms(model.graph)
        _name_nodes(model.graph)
        _keep_domains(model, original_domains)
        onnx.save(model, target)


def opset_of(model: ModelProto) -> int:
    """The version of the standard operators."""
    return next((int(opset.version) for opset in model.opset_import if opset.domain in ("", "ai.onnx")), 0)


def _at_opset(model: ModelProto, least: int) -> ModelProto:
    if opset_of(model) >= least:
        return model
    converted = version_converter.convert_version(model, least)
    converted.ir_version = max(model.ir_version, helper.find_min_ir_version_for(converted.opset_import, True))
    return converted


def _optimise(source: Path, target: Path) -> None:
    """At the basic level, which makes only standard operators, so that the result runs anywhere."""
    import onnxruntime as ort

    options = ort.SessionOptions()
    options.log_severity_level = 4
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(target)
    options.add_session_config_entry("session.disable_prepacking", "1")
    ort.InferenceSession(str(source), options, ["CPUExecutionProvider"], disabled_optimizers=list(_UNWANTED_OPTIMISERS))


def _keep_domains(model: ModelProto, original: set[str]) -> None:
    """The optimiser declares every domain that it knows, and other runtimes refuse those."""
    used = original | {node.domain for node in model.graph.node}
    kept = [opset for opset in model.opset_import if opset.domain in used]
    del model.opset_import[:]
    model.opset_import.extend(kept)


def _split_gemms(graph: GraphProto) -> None:
    """The weight-only quantizer skips a Gemm, and the dynamic one renames it."""
    stored = {tensor.name: tensor for tensor in graph.initializer}
    nodes: list[NodeProto] = []
    for node in graph.node:
        given = (
            {each.name: helper.get_attribute_value(each) for each in node.attribute} if node.op_type == "Gemm" else {}
        )
        is_plain = not given.get("transA") and given.get("alpha", 1) == given.get("beta", 1) == 1
        if node.op_type != "Gemm" or not is_plain or node.input[1] not in stored:
            nodes.append(node)
            continue
        data, weight, *bias = filter(None, node.input)
        if given.get("transB"):
            turned = np.ascontiguousarray(numpy_helper.to_array(stored[weight]).T)
            weight = f"{weight}_transposed"
            if weight not in stored:
                graph.initializer.append(numpy_helper.from_array(turned, weight))
                stored[weight] = graph.initializer[-1]
        product = f"{node.output[0]}_product" if bias else node.output[0]
        nodes.append(helper.make_node("MatMul", [data, weight], [product], node.name))
        if bias:
            nodes.append(helper.make_node("Add", [product, *bias], node.output, f"{node.name}_bias"))
    graph.ClearField("node")
    graph.node.extend(nodes)
    drop_unread(graph)


def drop_unread(graph: GraphProto) -> None:
    """Remove the initializers that nothing reads."""
    read = _reads(graph)
    for place in reversed(range(len(graph.initializer))):
        if graph.initializer[place].name not in read:
            del graph.initializer[place]


def drop_unread_nodes(graph: GraphProto) -> None:
    """Remove the nodes whose results no output needs. The graph must be sorted."""
    read = {output.name for output in graph.output}
    for place in reversed(range(len(graph.node))):
        node = graph.node[place]
        if read.isdisjoint(node.output):
            del graph.node[place]
        else:
            read |= _node_reads(node)


def _node_reads(node: NodeProto) -> set[str]:
    return set(node.input).union(*(_reads(attribute.g) for attribute in node.attribute))


def _reads(graph: GraphProto) -> set[str]:
    return {output.name for output in graph.output}.union(*map(_node_reads, graph.node))


def _name_nodes(graph: GraphProto) -> None:
    taken: set[str] = set()
    for node in graph.node:
        wanted = node.name or node.op_type
        names = itertools.chain([wanted], (f"{wanted}_{number}" for number in itertools.count(len(taken))))
        node.name = next(name for name in names if name not in taken)
        taken.add(node.name)
