"""Propagates shapes and small values through a graph, node by node, and counts the work on the way."""

from collections.abc import Mapping, Sequence

from autodoc_gen.errors import first_line
from autodoc_gen.graph import dtypes, limits, ops
from autodoc_gen.graph.facts import Fact, Mismatch, Unknown, impossible
from autodoc_gen.graph.flow import Flow, Origin
from autodoc_gen.graph.model import Graph, Node
from autodoc_gen.graph.ops.op import Call, Count, Op
from autodoc_gen.graph.ops.rules import standard
from autodoc_gen.graph.shapes import control
from autodoc_gen.graph.shapes.fold import fold, selects
from autodoc_gen.graph.shapes.tally import Gap, Tally, Work
from autodoc_gen.graph.shapes.trace import Trace

# What a rule raises on a node with the wrong ranks or attributes.
_MALFORMED = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)
_UNKNOWN = Fact()


def stored_facts(flow: Flow) -> dict[str, Fact]:
    """The facts of stored tensors. Only those that some shape depends on are read."""
    facts, room = {}, limits.FOLDED_BYTES
    for name, tensor in flow.model.stored.items():
        wanted = name in flow.needed and tensor.available and tensor.size <= min(limits.FOLDED_ELEMENTS, room // 8)
        room -= 8 * tensor.size * wanted
        facts[name] = Fact(tensor.dtype, tensor.shape, tensor.read() if wanted else None)
    return facts


class Walker:
    def __init__(self, flow: Flow, stored: Mapping[str, Fact], symbols: Mapping[str, int], trace: Trace | None) -> None:
        self.flow, self.symbols, self.trace = flow, symbols, trace
        self.facts = dict(stored)
        self.steps_left = len(flow.nodes) + limits.LOOP_STEPS
        self._fold_room = limits.FOLDED_BYTES
        self._blind: set[str] = set()
        """Values that are unknown only because an operator is."""
        self._stale: bool | None = None
        self._lost = False
        """Whether some shape is unknown by now, so that later unknown values may just follow from it."""

    def run(self, graph: Graph, inputs: Sequence[Fact]) -> tuple[list[Fact], Tally]:
        if len(inputs) != len(graph.inputs):
            raise Mismatch(f"its subgraph takes {len(graph.inputs)} inputs, not {len(inputs)}")
        self.facts.update(zip(graph.inputs, inputs, strict=True))
        self.steps_left -= len(graph.nodes) + 1
        tally = Tally()
        for node in graph.nodes:
            self._visit(node, tally)
        return [self.facts[name] for name in graph.outputs], tally

    def _visit(self, node: Node, tally: Tally) -> None:
        if node.outputs[0] in self.flow.model.stored:
            tally.work[node] = Work(1)
            return
        op, raw = ops.of(node), [self.facts[name] if name else None for name in node.inputs]
        call, failed = Call(node, raw, raw), True
        try:
            call = op.call(node, raw)
            self._infer(op, call, tally)
            failed = False
        except Unknown:
            failed = False
        except Mismatch as error:
            tally.gaps[Gap("mismatch", node, str(error), error.sizes)] = None
        except _MALFORMED as error:
            tally.gaps[Gap("mismatch", node, f"its inputs or attributes do not fit it ({first_line(error)})")] = None
        outputs = [*call.outputs[: len(node.outputs)], *[_UNKNOWN] * (len(node.outputs) - len(call.outputs))]
        seen = self.trace.take(node) if self.trace else None
        if not all(fact.known for fact, name in zip(outputs, node.outputs, strict=True) if name):
            outputs = self._recover(op, call, outputs, seen, tally, failed)
        call.outputs = outputs
        self.facts.update(zip(node.outputs, outputs, strict=True))
        if op is ops.UNKNOWN:
            tally.gaps[Gap("operator", node)] = None
        macs, flops = _count(op.macs, call), _count(op.flops if self._computes(call) else None, call)
        lost_subgraph = bool(node.subgraphs) and (
            failed or any(g.node is node and g.cause == "trips" for g in tally.gaps)
        )
        counted = op is not ops.UNKNOWN and macs is not None and flops is not None and not lost_subgraph
        tally.work[node] = Work(1, macs or 0, flops or 0, counted)

    def _infer(self, op: Op, call: Call, tally: Tally) -> None:
        if op.family == "control":
            call.outputs = control.follow(self, call, tally)
            return
        if op is ops.UNKNOWN:
            return
        call.outputs = (op.shape or standard)(call)
        if any(impossible(fact.shape) for fact in call.outputs):
            call.outputs = ()
            raise Mismatch("its output would have an impossible shape")
        if self._fold_room > 0 and (selects(call) or not self.flow.needed.isdisjoint(filter(None, call.node.outputs))):
            call.outputs = fold(op, call)
            self._fold_room -= sum(fact.value.nbytes for fact in call.outputs if fact.value is not None)

    def _computes(self, call: Call) -> bool:
        """Arithmetic on constants and on shapes is done once, ahead of any call."""
        origin = self.flow.origin_of(call.node)
        return origin == Origin.DATA or (origin == Origin.SHAPE and dtypes.is_float(call.out.dtype))

    def _recover(
        self, op: Op, call: Call, outputs: list[Fact], seen: list[tuple[int, ...]] | None, tally: Tally, failed: bool
    ) -> list[Fact]:
        """Fill in unknown outputs from a real run or the file's annotations, or record why they stay unknown."""
        node, model = call.node, self.flow.model
        named = [index for index, name in enumerate(node.outputs) if name]
        if seen is not None and len(seen) == len(named):
            for index, shape in zip(named, seen, strict=True):
                if not outputs[index].known:
                    outputs[index] = Fact(outputs[index].dtype or model.declared_dtype(node.outputs[index]), shape)
            return outputs
        inherited = not all(self.facts[name].known for name in node.reads if name in self.facts)
        shaping = [name for name in map(node.input, op.shaped_by) if name]
        pending = [name for name in shaping if self.facts[name].value is None or self.facts[name].holes]
        if op is ops.UNKNOWN or not self._blind.isdisjoint(node.inputs) or not (inherited or pending or failed):
            for index in named:
                if not outputs[index].known:
                    outputs[index] = self._annotated(node.outputs[index], outputs[index])
            self._blind.update(node.outputs[index] for index in named if not outputs[index].known)
        if all(outputs[index].known for index in named):
            return outputs
        lost_before, self._lost = self._lost, True
        if op is ops.UNKNOWN or failed or inherited:
            return outputs
        if any(self.flow.origin(name) == Origin.DATA for name in pending) or node.subgraphs:
            tally.gaps[Gap("data", node)] = None
        elif not (pending and lost_before):
            tally.gaps[Gap("weights" if pending and model.absent_files else "rule", node)] = None
        return outputs

    def _annotated(self, name: str, inferred: Fact) -> Fact:
        """The file's claim about a value, unless its other claims contradict what was inferred."""
        if self._stale is None:
            self._stale = any(_contradicts(self._claim(value), fact) for value, fact in self.facts.items())
        claim = self._claim(name)
        if self._stale or claim.shape is None or _contradicts(claim, inferred):
            return Fact(inferred.dtype or claim.dtype, inferred.shape, kind=inferred.kind)
        known = inferred.shape or claim.shape
        shape = tuple(a if a is not None else b for a, b in zip(known, claim.shape, strict=True))
        return Fact(inferred.dtype or claim.dtype, shape)

    def _claim(self, name: str) -> Fact:
        declared = self.flow.model.declared_shape(name)
        shape = tuple(self.symbols.get(dim) if isinstance(dim, str) else dim for dim in declared or ())
        return Fact(self.flow.model.declared_dtype(name), None if declared is None else shape)


def _contradicts(claim: Fact, fact: Fact) -> bool:
    if claim.shape is None or fact.shape is None:
        return False
    pairs = zip(claim.shape, fact.shape, strict=False)
    return len(claim.shape) != len(fact.shape) or any(None not in pair and pair[0] != pair[1] for pair in pairs)


def _count(formula: Count | None, call: Call) -> int | None:
    """None marks the node as uncounted, which the report then lists."""
    try:
        return formula(call) if formula else 0
    except (Unknown, Mismatch, *_MALFORMED):
        return None
