"""Brings a float model into the form that the quantizers need."""

import hashlib
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
from onnx import GraphProto, ModelProto, NodeProto, helper, numpy_helper, version_converter

from autodoc_gen.report.quantization import QuantizeMode
from autodoc_gen.runtime.quantizing.graphs import drop_unread, graph_reads
from autodoc_gen.runtime.quantizing.modes import (
    is_plain_gemm,
)
from autodoc_gen.runtime.quantizing.tools import using_tools

_PER_CHANNEL_OPSET = 13
FOUR_BIT_OPSET = 21
_UNWANTED_OPTIMISERS = (
    "MatMulAddFusion",  # a Gemm with a float bias runs in float, where a MatMul would not
    "ConstantSharing",  # a quantizer would give a shared bias the scale of its first user
)
_WITH_BIAS = ("Conv", "ConvTranspose", "Gemm")
_BIAS = 2
_LEAST_SHARED_BYTES = 1024


def prepare(source: Path, target: Path, mode: QuantizeMode, four_bits: bool) -> None:
    """Raise the opset, fold constants and batch norms into plain weights, and name every node."""
    with using_tools("prepare it"):
        model = onnx.load(source, load_external_data=False)
        onnx.save(_at_opset(model, FOUR_BIT_OPSET if four_bits else _PER_CHANNEL_OPSET), source)
        _optimise(source, target)
        original_domains = {opset.domain for opset in model.opset_import}
        model = onnx.load(target)
        _share_subgraph_weights(model.graph)
        if mode == "static":
            _unshare_biases(model.graph)
        else:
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


def _subgraphs(graph: GraphProto) -> Iterator[GraphProto]:
    """The subgraphs at every depth."""
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield attribute.g
                yield from _subgraphs(attribute.g)


def _share_subgraph_weights(graph: GraphProto) -> None:
    """Folding gives each branch its own copy of a weight that they shared, so put one back in the main graph."""
    subgraphs = list(_subgraphs(graph))
    copies = defaultdict(list)
    for subgraph in subgraphs:
        inputs = {each.name for each in subgraph.input}
        for tensor in subgraph.initializer:
            if len(tensor.raw_data) >= _LEAST_SHARED_BYTES and tensor.name not in inputs:
                content = tensor.data_type, tuple(tensor.dims), hashlib.sha256(tensor.raw_data).digest()
                copies[content].append((subgraph, tensor))
    taken = graph_reads(graph)
    for each in (graph, *subgraphs):
        taken.update(*(node.output for node in each.node), (tensor.name for tensor in each.initializer))
    for alike in copies.values():
        if len(alike) == 1:
            continue
        shared = graph.initializer.add()
        shared.CopyFrom(alike[0][1])
        shared.name = _take_name(shared.name, taken)
        for subgraph, tensor in alike:
            subgraph.node.insert(0, helper.make_node("Identity", [shared.name], [tensor.name]))
            subgraph.initializer.remove(tensor)


def _unshare_biases(graph: GraphProto) -> None:
    """Each layer needs its bias at its own scale, and the names that the quantizer gives to copies may be taken."""
    stored = {tensor.name: tensor for tensor in graph.initializer}
    readers = Counter(name for node in graph.node for name in node.input)
    taken = graph_reads(graph).union(stored, *(node.output for node in graph.node))
    for node in graph.node:
        bias = node.input[_BIAS] if node.op_type in _WITH_BIAS and len(node.input) > _BIAS else ""
        if bias in stored and readers[bias] > 1:
            readers[bias] -= 1
            copy = graph.initializer.add()
            copy.CopyFrom(stored[bias])
            copy.name = node.input[_BIAS] = _take_name(bias, taken)


def _split_gemms(graph: GraphProto) -> None:
    """The weight-only quantizer skips a Gemm, and the dynamic one renames it."""
    stored = {tensor.name: tensor for tensor in graph.initializer}
    nodes: list[NodeProto] = []
    for node in graph.node:
        if node.op_type != "Gemm":
            nodes.append(node)
            continue
        given = {each.name: helper.get_attribute_value(each) for each in node.attribute}
        if not is_plain_gemm(given.get) or node.input[1] not in stored:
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


def _name_nodes(graph: GraphProto) -> None:
    taken: set[str] = set()
    for node in graph.node:
        node.name = _take_name(node.name or node.op_type, taken)


def _take_name(wanted: str, taken: set[str]) -> str:
    names = itertools.chain([wanted], (f"{wanted}_{number}" for number in itertools.count(len(taken))))
    free = next(name for name in names if name not in taken)
    taken.add(free)
    return free
