"""Each runtime's verdict on a model, with its reasons and its remedy."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import Literal

from autodoc_gen.compatibility.causes import Cause, file_causes, node_causes
from autodoc_gen.compatibility.needs import Needs
from autodoc_gen.compatibility.placement import OPEN_SHAPE, Placement, Placer
from autodoc_gen.compatibility.table import FLOAT_VARIANT, Runtime, runtimes
from autodoc_gen.errors import some
from autodoc_gen.graph.model import Node
from autodoc_gen.report.runtimes import HeldBack, Obstacle, RuntimeSupport

_EXAMPLES = 3
_NAMED_OPERATORS = 4
_EFFECTS = {"refused": "Refused", "falls back": "Left to the CPU", "unknown": "Not known"}


def runtime_support(needs: Needs) -> list[RuntimeSupport]:
    """One entry for each runtime."""
    found = []
    for placer in _placers(needs):
        runtime = placer.runtime
        placement = placer.place(fixed=False)
        shapes_matter = needs.open_inputs and (runtime.needs_fixed_shapes or needs.view.taken)
        found.append(_describe(needs, runtime, placement, placer.place(fixed=True) if shapes_matter else placement))
    return found


def held_back(needs: Needs) -> dict[str, list[HeldBack]]:
    """The nodes that each runtime does not take, by its id. Those that stop it from loading come first."""
    found = {}
    for placer in _placers(needs):
        placement = placer.place(fixed=False)
        groups = defaultdict(list)
        for effect, causes in (("refused", placement.refused), ("falls back", placement.fallen)):
            for node, cause in causes.items():
                groups[cause.text, effect if cause.sure else "unknown"].append(node.name)
        found[placer.runtime.id] = [
            HeldBack.model_validate({"cause": cause, "effect": effect, "nodes": nodes})
            for (cause, effect), nodes in groups.items()
        ]
    return found


def _placers(needs: Needs) -> Iterator[Placer]:
    causes = {name: node_causes(needs, runtime) for name, runtime in runtimes().items()}
    for name, runtime in runtimes().items():
        yield Placer(needs, runtime, file_causes(needs, runtime) + _damage(needs), causes[name], causes["cpu"])


def _damage(needs: Needs) -> list[Cause]:
    """With open axes, a node that cannot run may only show that the sizes were badly guessed."""
    if needs.open_inputs or not needs.binding.tally.mismatches:
        return []
    return [Cause("some node cannot run on its shapes", sure=False)]


def _describe(needs: Needs, runtime: Runtime, placement: Placement, if_fixed: Placement) -> RuntimeSupport:
    obstacles = [*_obstacles(needs, placement.refused, "refused"), *_obstacles(needs, placement.fallen, "falls back")]
    nodes = [node for node, cause in (placement.refused | placement.fallen).items() if cause.sure]
    reasons = [_sentence(cause.text) for cause in placement.of_file] + _reasons(obstacles)
    if placement.aside and placement.verdict == "yes":
        names = some(sorted({node.op_type for node in placement.aside}), _NAMED_OPERATORS)
        reasons.append(f"Only the handling of integer inputs stays on the CPU: {names}.")
    return RuntimeSupport(
        id=runtime.id,
        title=runtime.title,
        verdict=placement.verdict,
        verdict_if_fixed=if_fixed.verdict,
        fallback=sorted({node.op_type for node in nodes}),
        fallback_nodes=len(nodes),
        fallback_share=_share(needs, nodes),
        reasons=reasons,
        remedy=_remedy(needs, placement, if_fixed),
        obstacles=obstacles,
        evidence=runtime.evidence,
        source=runtime.source,
        version=runtime.version,
    )


def _share(needs: Needs, nodes: Collection[Node]) -> float | None:
    if not nodes:
        return 0.0
    if not needs.total_flops or not needs.uncounted.isdisjoint(nodes):
        return None
    return sum(needs.flops[node] for node in nodes) / needs.total_flops


def _obstacles(needs: Needs, causes: dict[Node, Cause], effect: Literal["refused", "falls back"]) -> list[Obstacle]:
    """The weightiest first."""
    groups = defaultdict(list)
    for node, cause in causes.items():
        groups[node.op_type, cause].append(node)
    obstacles = [
        Obstacle(
            op_type=op_type,
            cause=cause.text,
            effect=effect if cause.sure else "unknown",
            nodes=len(nodes),
            examples=[node.name for node in nodes[:_EXAMPLES]],
            share=_share(needs, nodes),
        )
        for (op_type, cause), nodes in groups.items()
    ]
    return sorted(obstacles, key=lambda each: (each.effect == "unknown", -(each.share or 0), -each.nodes, each.op_type))


def _reasons(obstacles: list[Obstacle]) -> list[str]:
    """One sentence for each cause."""
    operators: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for obstacle in obstacles:
        operators[obstacle.effect, obstacle.cause][obstacle.op_type] = None
    return [
        f"{_EFFECTS[effect]}: {some(names, _NAMED_OPERATORS)} ({cause})."
        for (effect, cause), names in operators.items()
    ]


def _remedy(needs: Needs, placement: Placement, if_fixed: Placement) -> str | None:
    """Steps that together clear every cause, or else fixing the shapes where that alone gives a better verdict."""
    if placement.verdict == "yes":
        return None
    fix_shapes = "fix the batch size" if _only_batch_is_open(needs) else "fix the input shapes"
    if if_fixed.verdict == "yes":
        return _sentence(fix_shapes)
    remedies = dict.fromkeys(cause.remedy for cause in (*placement.causes, *if_fixed.causes))
    if None not in remedies:
        steps = [fix_shapes if remedy == OPEN_SHAPE.remedy else remedy for remedy in remedies if remedy]
        return _sentence(", and ".join(_without_repeats(steps)))
    if placement.verdict == "no" and if_fixed.verdict == "partly":
        return _sentence(f"{fix_shapes}, and part of it runs")
    return None


def _without_repeats(steps: Iterable[str]) -> list[str]:
    """One other variant is enough: the float one, which has no quantized node of any kind."""
    listed = list(steps)
    variants = [step for step in listed if "variant" in step]
    if len(variants) < 2:
        return listed
    return [FLOAT_VARIANT, *(step for step in listed if step not in variants)]


def _only_batch_is_open(needs: Needs) -> bool:
    choice = needs.binding.choice
    has_ranks = all(needs.model.declared_shape(name) is not None for name in needs.open_inputs)
    return has_ranks and all(axis.role == "batch" for axis in choice.sizes)


def _sentence(clause: str) -> str:
    return f"{clause[0].upper()}{clause[1:]}."
