"""What the user asked of one simulation, validated."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from autodoc_gen.config.values import Bytes, Positive, Share, Size, Strict
from autodoc_gen.errors import AutodocError
from autodoc_gen.evaluation.simulation.formats import number_format
from autodoc_gen.evaluation.simulation.quantizer import Granularity, Jitter, Quantizer


class SimulationRequest(Strict):
    format: str = "int"
    bits: int | None = None
    signed: bool = True
    symmetric: bool | None = None
    granularity: Granularity = "tensor"
    block_size: Positive | None = None
    layers: Annotated[
        tuple[str, ...], BeforeValidator(lambda v: [v] if isinstance(v, str) else v), Field(min_length=1)
    ] = ("all",)
    delta: Annotated[Share, Field(gt=0, le=1)] | None = None
    seed: Size = 0
    run: bool = True
    max_size: Bytes | None = None
    min_sqnr: Annotated[float, Field(ge=0, le=200)] | None = None

    @property
    def plans(self) -> bool:
        return self.max_size is not None or self.min_sqnr is not None

    def distortion(self) -> Quantizer | Jitter:
        if self.delta is not None:
            defaults = SimulationRequest()
            others = ("format", "bits", "signed", "symmetric", "granularity", "block_size", "max_size", "min_sqnr")
            if clash := next((name for name in others if getattr(self, name) != getattr(defaults, name)), None):
                raise AutodocError(
                    f"delta moves weights instead of quantizing them, so {clash} does not go with it. Drop one."
                )
            return Jitter(self.delta, self.seed)
        number = number_format(self.format, self.bits, self.signed)
        if self.block_size and self.granularity != "block":
            raise AutodocError("a block size needs the granularity 'block'. Set that too.")
        if not number.scaled and (self.granularity != "tensor" or self.symmetric is False):
            raise AutodocError(
                f"{number.name} is used without a scale, so it has no granularity or zero point. Drop that setting."
            )
        if self.symmetric and not number.signed and number.name != "int":
            raise AutodocError(
                f"unsigned {number.name} cannot be symmetric: it has no negative values. Drop one of the two."
            )
        return Quantizer(
            number, self.granularity, self.block_size or 32, number.signed if self.symmetric is None else self.symmetric
        )
