"""What the user asked of one simulation, validated."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from autodoc_gen.config.validation import Strict
from autodoc_gen.config.values import Bytes, Positive, Share, Size, one_or_many
from autodoc_gen.errors import AutodocError
from autodoc_gen.evaluation.simulation.formats import NumberFormat, number_format
from autodoc_gen.evaluation.simulation.quantizer import DEFAULT_BLOCK_SIZE, Granularity, Jitter, Quantizer

_NOT_WITH_DELTA = ("format", "bits", "signed", "symmetric", "granularity", "block_size", "max_size", "min_sqnr")


class SimulationRequest(Strict):
    """The arguments of `simulate` that say what to change, and how."""

    format: str = "int"
    bits: int | None = None
    signed: bool = True
    symmetric: bool | None = None
    granularity: Granularity | None = None
    block_size: Positive | None = None
    layers: Annotated[tuple[str, ...], BeforeValidator(one_or_many), Field(min_length=1)] = ("all",)
    delta: Annotated[Share, Field(gt=0, le=1)] | None = None
    seed: Size = 0
    run: bool = True
    max_size: Bytes | None = None
    min_sqnr: Annotated[float, Field(ge=0, le=200)] | None = None

    @property
    def plans(self) -> bool:
        """Whether there is a budget to plan for."""
        return self.max_size is not None or self.min_sqnr is not None

    def distortion(self) -> Quantizer | Jitter:
        """What is to be done to the weights, or an error if the settings contradict each other."""
        return self._quantizer() if self.delta is None else self._jitter(self.delta)

    def _jitter(self, delta: float) -> Jitter:
        for name, value in self.model_dump(exclude_defaults=True).items():
            restates_default = name == "granularity" and value == "tensor"
            if name in _NOT_WITH_DELTA and not restates_default:
                raise AutodocError(
                    f"delta moves weights instead of quantizing them, so {name} does not go with it. Drop one."
                )
        return Jitter(delta, self.seed)

    def _quantizer(self) -> Quantizer:
        number = number_format(self.format, self.bits, self.signed)
        if number.blocks:
            return self._in_own_blocks(number)
        granularity = self.granularity or "tensor"
        if self.block_size and granularity != "block":
            raise AutodocError("a block size needs the granularity 'block'. Set that too.")
        if not number.scaled and (granularity != "tensor" or self.symmetric is False):
            raise AutodocError(
                f"{number.name} is used without a scale, so it has no granularity or zero point. Drop that setting."
            )
        if self.symmetric and not number.signed and number.name != "int":
            raise AutodocError(
                f"unsigned {number.name} cannot be symmetric: it has no negative values. Drop one of the two."
            )
        symmetric = number.signed if self.symmetric is None else self.symmetric
        return Quantizer(number, granularity, self.block_size or DEFAULT_BLOCK_SIZE, symmetric)

    def _in_own_blocks(self, number: NumberFormat) -> Quantizer:
        """Settings may repeat what the format fixes, but not contradict it."""
        quantizer = Quantizer.in_blocks(number)
        fixed = f"{number.name} has a scale for each block of {quantizer.block_size}, and no zero point"
        if self.granularity not in (None, "block"):
            raise AutodocError(f"{fixed}, so its granularity cannot be '{self.granularity}'. Drop that setting.")
        if self.block_size not in (None, quantizer.block_size):
            raise AutodocError(f"{fixed}, so its block size cannot be {self.block_size}. Drop that setting.")
        if self.symmetric is False:
            raise AutodocError(f"{fixed}, so it cannot be asymmetric. Drop that setting.")
        return quantizer
