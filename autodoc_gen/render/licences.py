"""A licence's id on the Hugging Face hub, which refuses a card with any other, and in SPDX."""

import contextlib
import re

from packaging.licenses import InvalidLicenseExpression, canonicalize_license_expression

# The ids in docs/hub/repositories-licenses.md of huggingface/hub-docs, at commit 242f4a1e.
_IDS = """
    afl-3.0 agpl-3.0 apache-2.0 apple-amlr apple-ascl artistic-2.0 bigcode-openrail-m bigscience-bloom-rail-1.0
    bigscience-openrail-m bsd bsd-2-clause bsd-3-clause bsd-3-clause-clear bsl-1.0 c-uda cc cc-by-2.0 cc-by-2.5
    cc-by-3.0 cc-by-4.0 cc-by-nc-2.0 cc-by-nc-3.0 cc-by-nc-4.0 cc-by-nc-nd-3.0 cc-by-nc-nd-4.0 cc-by-nc-sa-2.0
    cc-by-nc-sa-3.0 cc-by-nc-sa-4.0 cc-by-nd-4.0 cc-by-sa-3.0 cc-by-sa-4.0 cc0-1.0 cdla-permissive-1.0
    cdla-permissive-2.0 cdla-sharing-1.0 creativeml-openrail-m deepfloyd-if-license ecl-2.0 epl-1.0 epl-2.0
    etalab-2.0 eupl-1.1 eupl-1.2 fair-noncommercial-research-license gemma gfdl gpl gpl-2.0 gpl-3.0 grok2-community
    h-research intel-research isc lgpl lgpl-2.1 lgpl-3.0 lgpl-lr llama2 llama3 llama3.1 llama3.2 llama3.3 llama4
    lppl-1.3c mit mpl-2.0 ms-pl ncsa odbl odc-by ofl-1.1 openmdw-1.0 openmdw-1.1 openrail openrail++ osl-3.0 other
    pddl postgresql unknown unlicense wtfpl zlib
"""
_OTHER_NAMES = {"cc0": "cc0-1.0", "llama 2 community": "llama2", "gemma terms of use": "gemma"}
_FILLER = re.compile(r"\b(?:the|gnu|software|licen[cs]e|version|only|or[ -]later|international)\b|v(?=\d)|\.0\b")


def hub_licence(licence: str) -> dict[str, str]:
    """The keys of a card's front matter: `license`, and `license_name` for one that the hub does not list."""
    by_essence = {_essence(name): name for name in _IDS.split()}
    by_essence |= {_essence(name): known for name, known in _OTHER_NAMES.items()}
    if known := by_essence.get(_essence(licence)):
        return {"license": known}
    name = re.sub(r"[^a-z0-9.]+", "-", licence.lower()).strip("-.")  # the hub takes no other characters
    return {"license": "other", "license_name": name or "custom"}


def spdx_expression(licence: str) -> str | None:
    """A licence's SPDX id, or an expression of several. None for a licence that SPDX does not list."""
    spellings = [licence]
    if "later" not in licence.lower():  # the hub's ids do not say "or later"
        spellings.append(hub_licence(licence)["license"])
    for spelling in spellings:
        with contextlib.suppress(InvalidLicenseExpression):
            return canonicalize_license_expression(spelling)
    return None


def licence_name(licence: str) -> str:
    """As pages show it: in SPDX's spelling, or else in its author's."""
    return (spdx_expression(licence) or licence) if licence else ""


def _essence(name: str) -> str:
    """What `Apache License, Version 2.0`, `Apache v2` and `apache-2.0` have in common."""
    return re.sub(r"[^\w+]|_", "", _FILLER.sub("", name.lower()))
