"""Groups a model with its variants: by `variant_of`, or by the usual suffixes where the structure agrees."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from autodoc_gen.errors import did_you_mean

_WORDS = (
    r"u?int\d+|[qsu]?u?int\d+|[iu]8|[su]8[su]8|q\d+(?:f16)?|bnb4|nf4|fp\d+|f16|f32|bf16|float\d*|half|\d+bit|w\d+a\d+"
    r"|quant(?:ized|ised)?|qdq|qonnx|qat|ptq|awq|gptq|rtn|hqq|mixed|e[45]m[23](?:fn)?(?:uz)?|qop(?:erator)?|qlinear|dynamic|static|ort|fused|opt(?:imized|imised)?|o[1-4]"
    r"|avx2|avx512|vnni|arm64|per[_-]?(?:channel|tensor)"
)
_SUFFIX = re.compile(rf"(?:[_.-](?:{_WORDS}))+$", re.IGNORECASE)
_WIDEST_FIRST = ("float64", "float32", "float16", "bfloat16")


class Member(NamedTuple):
    variant_of: str | None
    structure: object
    """Equal for the forms of one network."""
    precision: str | None


def stem(path: str) -> str:
    """The path without its ending and its suffixes of precision."""
    return _SUFFIX.sub("", posixpath.splitext(path)[0])


def find_bases(members: Mapping[str, Member], unreadable: set[str]) -> tuple[dict[str, str], dict[str, str]]:
    """The base of each variant, and the error of each `variant_of` that leads nowhere. Both are by path."""
    parent, errors = {}, {}
    groups = defaultdict(list)
    for path, member in members.items():
        if member.variant_of is None:
            groups[stem(path), member.structure].append(path)
        elif (named := _resolve(path, member.variant_of, {*members, *unreadable})) is None:
            names = [posixpath.relpath(other, posixpath.dirname(path) or ".") for other in members if other != path]
            hint = did_you_mean(member.variant_of, names) or " Give its path from this model's folder."
            errors[path] = f"its sidecar has variant_of: {member.variant_of}, but there is no such model.{hint}"
        elif named in members:
            parent[path] = named
    for (_, structure), paths in groups.items():
        base = min(paths, key=lambda path: (_narrowness(members[path].precision), len(path), path))
        parent |= {path: base for path in paths if path != base and structure}
    bases = {}
    for path in parent:
        chain = [path]
        while chain[-1] in parent and chain[-1] not in chain[:-1]:
            chain.append(parent[chain[-1]])
        if chain[-1] in parent:
            errors[path] = "its variant_of leads round in a circle. Drop it from the base model's sidecar."
        elif chain[-1] not in errors:
            bases[path] = chain[-1]
    return bases, errors


def _narrowness(precision: str | None) -> int:
    return _WIDEST_FIRST.index(precision) if precision in _WIDEST_FIRST else len(_WIDEST_FIRST)


def _resolve(path: str, name: str, known: set[str]) -> str | None:
    """From the model's own folder, then from the models folder, with or without the ending."""
    for folder in (posixpath.dirname(path), ""):
        joined = posixpath.normpath(posixpath.join(folder, name.replace("\\", "/")))
        if found := next((each for each in (joined, f"{joined}.onnx", f"{joined}.ONNX") if each in known), None):
            return found
    return None
