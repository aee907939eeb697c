"""Finds a language model's context limit, and holds what was asked of the model to it."""

import re
from collections.abc import Iterator, Mapping

from autodoc_gen.analysis import architecture
from autodoc_gen.config.options import Options
from autodoc_gen.errors import AutodocError
from autodoc_gen.graph import ops
from autodoc_gen.graph.model import Model
from autodoc_gen.graph.shapes.bind import Binder
from autodoc_gen.hardware.decoder import decoder_of
from autodoc_gen.hardware.estimate import Runtimes
from autodoc_gen.hardware.serving import ContextLimit, Planner
from autodoc_gen.hardware.workload import Bound, Workload

_USUAL_CONTEXT = 4096
_ROTARY_TABLE = re.compile(r"cos_cache")


def planner_of(
    binder: Binder, bound: Bound, workload: Workload, options: Options, runtimes: Runtimes, is_language_model: bool
) -> Planner | None:
    """None for a model that cannot be planned for, unless the options ask for a plan."""
    is_asked = bool(options.context or options.users or options.weight_bits)
    path = binder.model.path
    if not binder.caches and is_asked:
        raise AutodocError(
            f"{path}: --context, --users and --weight-bits are for a language model with a KV cache, and this has "
            "none. Export it with its past keys and values, or give sizes with --batch-size and --dim."
        )
    if not (binder.caches and (is_language_model or is_asked)):
        return None
    if options.weight_bits and options.precision:
        raise AutodocError("--weight-bits plans for fp16, so --precision cannot apply too. Drop one.")

    limit = min(_limits(binder, options.context_limits), key=lambda each: each.tokens, default=None)
    usual_context = min(_USUAL_CONTEXT, limit.tokens) if limit else _USUAL_CONTEXT
    context = options.context or usual_context
    if limit and context > limit.tokens:
        raise AutodocError(
            f"{path}: a context of {context:,} tokens is past the model's limit of {limit.tokens:,}, which "
            f"{limit.source} gives. Ask for at most {limit.tokens}."
        )
    decoder = decoder_of(binder, bound, limit.tokens if limit else None) if workload.complete else None
    if decoder is None and is_asked:
        raise AutodocError(
            f"{path}: the model cannot be counted at other lengths, so it cannot be planned for. "
            "Without --context, --users and --weight-bits, inspect shows what is known of one call."
        )
    if decoder is None:
        return None
    users = options.users or max(workload.batch, 1)
    return Planner(decoder, workload, runtimes, options.precision, limit, context, users, options.weight_bits)


def _rotary_positions(model: Model) -> int | None:
    """The rows of the longest table, since a model may have a shorter one for short contexts."""
    named = [table for name, table in model.stored.items() if _ROTARY_TABLE.search(name)]
    read = (model.stored.get(node.input(ops.of(node).position_table)) for node in model.graph.walk())
    tables = [*named, *(table for table in read if table and len(table.shape) == 2)]
    # A table that is shaped to broadcast has axes of size 1 for the batch and the heads.
    return max((rows for table in tables for rows in table.shape[:-1]), default=None)


def _limits(binder: Binder, stated: Mapping[str, int]) -> Iterator[ContextLimit]:
    """Each that is stated or built in. The least of them holds."""
    yield from (ContextLimit(tokens, source) for source, tokens in stated.items())
    model = binder.model
    if rows := architecture.positions(model) or _rotary_positions(model):
        yield ContextLimit(rows, "its position table")
    lengths = [(model.declared_shape(name) or ())[axis] for name, axis in binder.caches.items()]
    fixed = [length for length in lengths if isinstance(length, int) and length > 0]
    if len(fixed) == len(lengths):
        yield ContextLimit(max(fixed), "its cache's fixed length")
