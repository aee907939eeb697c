"""Chooses the input shapes: what the user asked for where they did, and plausible sizes elsewhere."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction

from autodoc_gen.errors import AutodocError, did_you_mean, some
from autodoc_gen.graph.dtypes import Array
from autodoc_gen.graph.facts import shape_text
from autodoc_gen.graph.model import Model
from autodoc_gen.graph.shapes.axes import DEFAULTS, Axis


@dataclass(frozen=True)
class Request:
    batch_size: int | None = None
    dims: Mapping[str, int] = field(default_factory=dict)
    input_shapes: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    example: Mapping[str, Array] = field(default_factory=dict)
    """The arrays of one real call."""
    shared_dims: Mapping[str, int] = field(default_factory=dict)
    """A whole site's sizes, which apply only where the model has the name and nothing else sets it."""
    shared_shapes: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    shared_batch_size: int | None = None

    @property
    def explicit_shapes(self) -> dict[str, tuple[int, ...]]:
        return {name: array.shape for name, array in self.example.items()} | dict(self.input_shapes)


@dataclass(frozen=True)
class Choice:
    sizes: dict[Axis, int]
    guessed: frozenset[Axis]
    undeclared: dict[str, tuple[int, ...]]
    """Shapes given for inputs that declare none."""
    batch: int
    """The batch size that the graph is walked at."""
    stretch: Fraction = Fraction(1)
    """The batch that was asked for over the one that the model fixes."""

    def shape(self, model: Model, name: str) -> tuple[int, ...] | None:
        declared = model.declared_shape(name)
        if declared is None:
            return self.undeclared.get(name)
        chosen = {axis.index: size for axis, size in self.sizes.items() if axis.input == name}
        return tuple(dim if isinstance(dim, int) else chosen[index] for index, dim in enumerate(declared))

    def of(self, group: str) -> int | None:
        return next((size for axis, size in self.sizes.items() if axis.group == group), None)


class Chooser:
    def __init__(self, model: Model, axes: list[Axis], caches: dict[str, int]) -> None:
        self.model, self.axes, self.caches = model, axes, caches
        self.tokens = self._token_input()

    def choose(self, request: Request, guesses: Mapping[str, int]) -> Choice:
        """`guesses` replace the default sizes of some groups of axes."""
        given = self._given(request)
        by_role = {axis.role: size for axis, size in reversed(given.items())}
        for axis in self.axes:
            if axis.role in by_role and (not axis.named or axis.role in ("batch", "past", "total")):
                given.setdefault(axis, by_role[axis.role])
        sizes = {axis: given.get(axis, guesses.get(axis.group, DEFAULTS[axis.role])) for axis in self.axes}
        self._reconcile(sizes, given, "past" in guesses)
        guessed = frozenset(sizes.keys() - given.keys())
        shapes = {**request.shared_shapes, **request.explicit_shapes}
        undeclared = {n: s for n, s in shapes.items() if self.model.declared_shape(n) is None}
        if batches := [size for axis, size in sizes.items() if axis.role == "batch"]:
            return Choice(sizes, guessed, undeclared, batches[0])
        fixed = self._fixed_batch(undeclared)
        if request.batch_size and not fixed:
            raise self._error("has no batch axis that its inputs share, so --batch-size cannot apply")
        wanted = request.batch_size or request.shared_batch_size
        return Choice(
            sizes, guessed, undeclared, fixed or 1, Fraction(wanted, fixed) if wanted and fixed else Fraction(1)
        )

    def vary(self, choice: Choice, changes: Mapping[str, int]) -> Choice:
        """The same choice with other sizes for some groups of axes. The total length follows."""
        sizes = {axis: changes.get(axis.group, size) for axis, size in choice.sizes.items()}
        self._reconcile(sizes, {axis: size for axis, size in sizes.items() if axis.role != "total"}, True)
        batch = changes["batch"] if "batch" in changes and choice.of("batch") else choice.batch
        return Choice(sizes, choice.guessed, choice.undeclared, batch, choice.stretch)

    def new_tokens(self, sizes: Mapping[Axis, int]) -> int:
        """The tokens that one call adds to the cache."""
        if self.token_axis:
            return sizes[self.token_axis]
        shape = self.model.declared_shape(self.tokens) or ()
        return shape[1] if len(shape) > 1 and isinstance(shape[1], int) else 1

    @property
    def token_axis(self) -> Axis | None:
        return next((axis for axis in self.axes if axis.input == self.tokens and axis.role == "sequence"), None)

    def _token_input(self) -> str:
        names = [name for name in self.model.graph.inputs if name not in self.caches]
        likely = [n for word in ("decoder_input", "input_ids", "embeds", "token") for n in names if word in n]
        return (likely or [name for name in names if "mask" not in name] or [""])[0]

    def _given(self, request: Request) -> dict[Axis, int]:
        symbols = list(dict.fromkeys(axis.symbol for axis in self.axes if axis.symbol))
        if strangers := [name for name in request.dims if name not in symbols]:
            name = strangers[0]
            has = f"Its dimensions are: {some(symbols, 20)}.{did_you_mean(name, symbols)}"
            raise self._error(f"has no dimension named '{name}'", has if symbols else "")
        shapes = request.explicit_shapes
        for name, shape in shapes.items():
            self._check_shape(name, shape, request)
        given = {axis: shapes[axis.input][axis.index] for axis in self.axes if axis.input in shapes}
        for axis, size in given.items():
            asked = request.dims.get(axis.symbol or "", request.batch_size if axis.role == "batch" else None)
            if asked not in (None, size):
                shape = shapes[axis.input]
                raise self._error(
                    f"is given {axis.label} = {asked} and '{axis.input}' = {shape_text(shape)}", "Drop one."
                )
        known = {axis.symbol: size for axis, size in given.items() if axis.symbol} | dict(request.dims)
        batches = {known[axis.symbol] for axis in self.axes if axis.role == "batch" and axis.symbol in known}
        if request.batch_size and batches - {request.batch_size}:
            raise self._error(f"is given a batch size of {request.batch_size} and of {max(batches)}", "Drop one.")
        batch_is_set = bool(batches) or any(axis.role == "batch" for axis in given)
        batch = request.batch_size or (None if batch_is_set else request.shared_batch_size)
        for axis in self.axes:
            asked = known.get(axis.symbol or "", batch if axis.role == "batch" else None)
            shape = request.shared_shapes.get(axis.input, ())
            fallback = shape[axis.index] if axis.index < len(shape) else request.shared_dims.get(axis.symbol or "")
            asked = fallback if asked is None else asked
            if asked is not None:
                given.setdefault(axis, asked)
        return given

    def _check_shape(self, name: str, shape: tuple[int, ...], request: Request) -> None:
        inputs = self.model.graph.inputs
        if name not in inputs:
            raise self._error(
                f"has no input named '{name}'", f"Its inputs are: {some(inputs)}.{did_you_mean(name, inputs)}"
            )
        if name in request.example and request.example[name].shape != shape:
            example = shape_text(request.example[name].shape)
            raise self._error(f"is given {shape_text(shape)} for '{name}', but its example is {example}", "Drop one.")
        declared = self.model.declared_shape(name)
        if declared is None or (not declared and shape == (1,)):
            return
        wrong = [
            i
            for i, (dim, size) in enumerate(zip(declared, shape, strict=False))
            if isinstance(dim, int) and dim != size
        ]
        if wrong or len(declared) != len(shape):
            remedy = "Use --batch-size to change a fixed batch." if wrong == [0] else "Give a shape that fits it."
            raise self._error(f"takes {shape_text(declared)} for input '{name}', not {shape_text(shape)}", remedy)

    def _reconcile(self, sizes: dict[Axis, int], given: Mapping[Axis, int], keep_past: bool) -> None:
        """Make past + new = total, by changing only what the user left open."""
        pasts, totals = ([axis for axis in self.axes if axis.role == role] for role in ("past", "total"))
        if not pasts:
            fixed = [(self.model.declared_shape(name) or ())[axis] for name, axis in self.caches.items()]
            if fixed and isinstance(fixed[0], int):
                sizes |= {axis: fixed[0] + self.new_tokens(sizes) for axis in totals if axis not in given}
            return
        past, total = sizes[pasts[0]], given.get(totals[0]) if totals else None
        if total is not None and self.token_axis and self.token_axis not in given:
            new = total - past if pasts[0] in given else min(total, sizes[self.token_axis])
            sizes |= {axis: max(new, 1) for axis in self.axes if axis.group == self.token_axis.group}
        new = self.new_tokens(sizes)
        if pasts[0] not in given and total is not None:
            past = max(total - new, 0)
        elif pasts[0] not in given and not self.token_axis and not keep_past:
            past = max(DEFAULTS["total"] - new, 0)  # a model that takes one token is run well into its text
        sizes |= {axis: past for axis in pasts if axis not in given}
        sizes |= {axis: past + new for axis in totals if axis not in given}

    def _fixed_batch(self, undeclared: Mapping[str, tuple[int, ...]]) -> int | None:
        shapes = [self.model.declared_shape(name) or undeclared.get(name, ()) for name in self.model.graph.inputs]
        batched = [shape for shape in shapes if len(shape) > 1]
        first = batched[0][0] if batched else None
        # A recurrent state has its batch on the second axis.
        return first if isinstance(first, int) and first and all(first in shape[:2] for shape in batched) else None

    def _error(self, cause: str, remedy: str = "") -> AutodocError:
        shapes = (f"{name} {shape_text(self.model.declared_shape(name))}" for name in self.model.graph.inputs)
        return AutodocError(f"{self.model.path}: the model {cause}. {remedy or f'Its inputs are: {some(shapes)}.'}")
