"""Reads a model's place in an entry from its path, in the layouts of the hub, Optimum, Triton and MLflow."""

import re
from pathlib import PurePath
from typing import NamedTuple

# What tools and people add to the name of a variant.
_VARIANT_WORDS = (
    r"u?int\d+|[qsu]?u?int\d+|[iu]8|[su]8[su]8|u?(?:int|q)\d+f16|q\d+|bnb4|nf4|fp\d+|f16|f32|bf16|float\d*|half|\d+bit"
    r"|w\d+a\d+|quant(?:ized|ised)?|qdq|qonnx|qat|ptq|awq|gptq|rtn|hqq|mixed|e[45]m[23](?:fn)?(?:uz)?|qop(?:erator)?"
    r"|qlinear|dynamic|static|ort|fused|opt(?:imized|imised)?|o[1-4]|avx2|avx512|vnni|arm64|per[_-]?(?:channel|tensor)"
)
_VARIANT_SUFFIX = re.compile(rf"(?:[_.-](?:{_VARIANT_WORDS}))+$", re.IGNORECASE)
# ONNX Runtime GenAI also names a variant's folders after its target and its blocks.
_FOLDER_WORD = rf"(?:{_VARIANT_WORDS}|cpu(?:_and_mobile)?|gpu|cuda|directml|dml|webgpu|block-\d+|acc-level-\d)"
_VARIANT_FOLDER = re.compile(rf"(?:onnx[_.-])?((?:{_FOLDER_WORD}(?:[_.-](?!$)|$))+)", re.IGNORECASE)
_VERSION_FOLDER = re.compile(r"(?:v|ver|version)?[_ -]?(\d+(?:[._-]\d+)*(?:[_.-]?(?:a|b|rc|alpha|beta|dev)\d*)?)", re.I)
_CONTAINERS = ("onnx", "model.onnx", "artifacts", "model", "onnx_model", "onnx-model", "weights")
"""Folders that say nothing of which model they hold."""
_ROLE = (
    r"(?:(?:text|vision|image|audio|speech|prompt|mask|vae|voice|(?:un)?cached)[_-])?(?:en|de)coder?"
    r"|(?:text|vision|image|audio|language)[_-]model|embed[_-]tokens|joiner|vocoder|unet|safety[_-]checker"
    r"|(?:multi[_-]modal[_-])?projector|lm[_-]head"
)
_PART = re.compile(rf"(?:(?P<name>.*?)[_.-])??(?P<part>(?:{_ROLE})(?:[_.-].*)?)", re.IGNORECASE)


class Place(NamedTuple):
    """What a path says of a model. For `asr/v2/onnx/encoder_model_q4.onnx`, it is `asr`, `2`, `encoder_model`, `q4`."""

    home: PurePath
    """The folder that names it. Its README and its config lie there, or between there and the file."""
    name: str
    """What its file adds to that. It is empty for a file with a generic name, such as `model` or `encoder`."""
    version: str | None
    part: str | None
    """Its job, if its name reads like one. It counts only beside another part."""
    variant: str

    @property
    def network(self) -> tuple[PurePath, str, str | None, str | None]:
        """Equal for the variants of one model."""
        return self.home, self.name, self.version, self.part


def place_of(path: PurePath) -> Place:
    """Give the path from the models folder on, so that the folders above that are not read."""
    suffix = _VARIANT_SUFFIX.search(path.stem)
    stem = path.stem[: suffix.start()] if suffix else path.stem
    variants = [suffix[0][1:]] if suffix else []
    name, part = _name_and_part(stem)
    version = None
    home = path.parent
    while home.name and home.name != "..":
        as_variant = _VARIANT_FOLDER.fullmatch(home.name)
        as_version = _VERSION_FOLDER.fullmatch(home.name) if version is None else None
        # A pipeline keeps each part in a folder of its own, as `unet/model.onnx`.
        is_part = not (name or part) and home.parent.name and _name_and_part(home.name) == ("", home.name)
        if as_variant:
            variants.insert(0, as_variant[1])
        elif as_version:
            version = as_version[1]
        elif is_part:
            part = home.name
        elif home.name.lower() not in _CONTAINERS:
            break
        home = home.parent
    return Place(home, name, version, part, "_".join(variants))


def _name_and_part(stem: str) -> tuple[str, str | None]:
    if stem.lower() == "model":
        return "", None
    if match := _PART.fullmatch(stem):
        return match["name"] or "", match["part"]
    return stem, None


def is_named_by_folder(model: PurePath) -> bool:
    """Whether its home is about this model, whatever else lies there. A model with a name of its own may be a guest."""
    place = place_of(model)
    # A hub repository keeps its files in `onnx`, and a training run its checkpoints in `weights`.
    is_checkpoint = model.parent.name == "weights" and place.name in ("best", "last")
    return place.home.name not in ("", "..") and (not place.name or is_in_hub_layout(model) or is_checkpoint)


def is_in_hub_layout(model: PurePath) -> bool:
    """Whether it lies where a hub repository keeps its ONNX files."""
    return model.parent.name.lower() == "onnx"


def is_encoder(part: str) -> bool:
    """Whether a part's results are what later parts read."""
    return "encode" in part.lower() and not is_decoder(part)


def is_decoder(part: str) -> bool:
    """Whether a part comes after the encoders."""
    return "decode" in part.lower() or "joiner" in part.lower()


def natural_order(version: str | None) -> tuple[tuple[int, int, str], ...]:
    """A key by which 2 comes before 10, and 2.0rc1 before 2.0. No version at all comes first."""
    pieces = re.findall(r"\d+|[^\W\d_]+", (version or "").lower().removeprefix("v"))
    keys = [(2, int(piece), "") if piece.isdecimal() else (0, 0, piece) for piece in pieces]
    return (*keys, (1, 0, "")) if keys else ()
