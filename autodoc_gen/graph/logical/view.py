"""The logical view: the network as layers, whatever form it is stored in.

Constants and shape plumbing are left out. Casts and quantization steps belong to the layer whose result they
convert, and a spelled-out norm or activation is one layer. Blocks, kernels and risks all read this view, so
float, quantized and fused forms of a network agree by construction.
"""

from autodoc_gen.graph import dtypes, ops
from autodoc_gen.graph.flow import Flow, Origin
from autodoc_gen.graph.logical import composites
from autodoc_gen.graph.logical.layers import Layer
from autodoc_gen.graph.logical.rescale import find_rescales
from autodoc_gen.graph.logical.roles import find_roles
from autodoc_gen.graph.logical.weights import Weight, trace_weight
from autodoc_gen.graph.model import Graph, Node

_TRANSPARENT = ("Identity", "Cast", "Dropout")


class View:
    """A model's layers, in an order in which they could run, and the roles of its stored tensors."""

    def __init__(self, flow: Flow) -> None:
        self.flow = flow
        self.model = flow.model
        self.rescales = find_rescales(flow)
        self.roles = find_roles(flow, self.rescales)
        self.rescaling = {step: node for node, rescale in self.rescales.items() for step in rescale.nodes}
        """Each node that only applies scales, with the integer operator that it applies them for."""
        self._owners = {parameter.owner for parameter in self.roles.parameters.values()}
        self._source: dict[str, Layer] = {}
        self.layers = composites.contract(flow, self._build())
        for layer in self.layers:
            # A product and its bias may have a quantizer each, and then the ReLU is in the second.
            may_hide_relu = not layer.fused and (layer.linear or layer.op == "Add")
            if may_hide_relu and any(map(self._clamps_at_zero, layer.nodes)):
                layer.fused = "Relu"
        self.layer_of = {node: layer for layer in self.layers for node in layer.nodes}

    @property
    def weighted(self) -> list[Layer]:
        """The layers that have weights."""
        return [layer for layer in self.layers if layer.weights]

    def source_of(self, value: str) -> Layer | None:
        """The layer that a value comes from. Constants and shapes come from none."""
        node = self.flow.producer.get(value)
        return self.layer_of.get(node) if node else self._find(value)

    def layers_in(self, graph: Graph) -> list[Layer]:
        """The layers of a graph and of its subgraphs."""
        return [layer for node in graph.walk() if (layer := self.layer_of.get(node)) and layer.node is node]

    def _build(self) -> list[Layer]:
        layers = [Layer("Input", "view", None, [], name) for name in self.model.graph.inputs]
        self._source = {layer.output: layer for layer in layers}
        for node in self.flow.nodes:
            if self.flow.origin_of(node) == Origin.CONSTANT:
                continue
            layer = self._host(node)
            if layer:
                _add_conversion(layer, node)
            else:
                layer = self._layer(node)
                if layer is None:
                    continue
                layers.append(layer)
            self._source |= dict.fromkeys(filter(None, node.outputs), layer)
        for index, layer in enumerate(layers):
            layer.index = index
            for source in layer.inputs:
                source.users.append(layer)
        for name in self.model.graph.outputs:
            if name in self._source:
                self._source[name].is_output = True
        return layers

    def _find(self, value: str) -> Layer | None:
        if value in self._source or value in self.flow.producer:
            return self._source.get(value)
        outer = self.flow.passed_from.get(value)
        if not outer or outer[0] == value or not self._precedes(outer[0], value):
            return None
        return self._find(outer[0])

    def _precedes(self, outer: str, inner: str) -> bool:
        """False where a loop feeds an input only from its own previous trip."""
        return outer in self._source or (
            outer not in self.flow.producer and inner not in self.flow.passed_from.get(outer, ())
        )

    def _host(self, node: Node) -> Layer | None:
        """The layer that a conversion belongs to."""
        if node in self.rescaling:
            integer_node = self.rescaling[node]
            return self._find(integer_node.outputs[0]) or self._find(integer_node.input(0))
        if ops.plain(node) in _TRANSPARENT or ops.of(node).family == "quantization":
            return self._find(node.input(0))
        return None

    def _layer(self, node: Node) -> Layer | None:
        op = ops.of(node)
        unread = op.settings_of(node) - set(op.shaped_by)
        values = [value for index, value in enumerate(node.inputs) if value and index not in unread]
        if node.subgraphs:
            values = [*(value for graph in node.subgraphs.values() for value in graph.outputs), *values[:1]]
        inputs = list(dict.fromkeys(filter(None, map(self._find, values))))
        weights = [weight for index in op.weights if (weight := self._weight(node, index))]
        if not (inputs or weights or node in self._owners or op.random):
            return None
        family = "embedding" if weights and op.family == "movement" else op.family
        layer = Layer(
            ops.plain(node), family, node, [node], next(filter(None, node.outputs)), inputs=inputs, weights=weights
        )
        layer.bias = trace_weight(self.flow, node, op.bias) if op.bias is not None else None
        layer.fused = op.fused if isinstance(op.fused, str) else op.fused(node)
        layer.skip = self._find(node.input(op.skip)) if op.skip is not None else None
        return layer

    def _clamps_at_zero(self, node: Node) -> bool:
        """A quantizer whose zero point is its lowest code cuts off negatives, and exporters drop the ReLU for it."""
        if ops.of(node).step == "fake_quantize":
            return not node.get("signed", 1)
        result = ops.of(node).result
        if not result or not node.input(result.scale):
            return False
        if not node.input(result.zero):
            stated = node.get("output_dtype") if ops.of(node).step == "quantize" else None
            return dtypes.name(stated or dtypes.UINT8).startswith("uint")
        zero = self.model.stored.get(node.input(result.zero))
        if not (zero and zero.available and dtypes.is_integer(zero.dtype)):
            return False
        return bool((zero.read().astype(int) == dtypes.value_range(zero.dtype)[0]).all())

    def _weight(self, node: Node, operand: int) -> Weight | None:
        weight = trace_weight(self.flow, node, operand)
        if weight is None or ops.of(node).macs:
            return weight
        # A look-up is an embedding only if its table is a matrix of parameters.
        stored = weight.stored
        return weight if stored and len(stored.shape) > 1 and stored in self.roles.parameters else None


def _add_conversion(layer: Layer, node: Node) -> None:
    """The layer's output becomes the converted one, unless the conversion is a copy or is the next layer's own."""
    layer.nodes.append(node)
    converts_result = layer.node and layer.output in node.inputs
    if converts_result and ops.plain(node) not in ("DynamicQuantizeLinear", "Identity"):
        layer.output = node.outputs[0]
