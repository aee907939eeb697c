"""The built-in devices, and finding one by a loosely typed name."""

import csv
import functools
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from autodoc_gen.config.settings import Settings
from autodoc_gen.config.values import validated
from autodoc_gen.devices.device import Device
from autodoc_gen.errors import AutodocError, did_you_mean, some

DEVICE_CLASSES = {"datacenter": "Data centre", "consumer": "Consumer", "jetson": "Jetson", "cpu": "CPU"}

_FILLER = re.compile(r"nvidia|geforce|tesla|jetson|[\W_]")
_SIZE = re.compile(r"\b(\d+) ?g(?:i?b)?\b|(?<=\d)[- ](\d{1,3})$")
_BOARD = re.compile(r"(sxm|pcie)\d?")


def cpu(name: str, cores: int, mhz: float, lanes: int, int8_gain: int, memory_gb: float) -> Device:
    """Two fused multiply-add units a core, each of `lanes` floats."""
    tflops = cores * mhz * lanes * 4 / 1e6
    return Device(
        id="cpu",
        name=name,
        family="cpu",
        memory_gb=memory_gb,
        bandwidth_gbs=min(20 * cores, 40 + 3 * cores),  # one core cannot fill the memory bus, and a few can
        fp32_tflops=tflops,
        int8_tops=tflops * int8_gain,
        sm_count=cores,
        boost_mhz=mhz,
        l2_mb=16,
    )


@functools.cache
def rows() -> list[dict[str, str]]:
    with (Path(__file__).parent / "devices.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@functools.cache
def built_in() -> dict[str, Device]:
    listed = [Device.model_validate({k: v for k, v in row.items() if v and k in Device.model_fields}) for row in rows()]
    generic = cpu("Generic CPU (2 cores, AVX2)", cores=2, mhz=3000, lanes=8, int8_gain=2, memory_gb=16)
    return {device.id: device for device in (*listed, generic)}


def all_devices(own: Mapping[str, Mapping[str, Any]]) -> dict[str, Device]:
    """With the user's own, each of which may start from another with `like`."""
    devices = dict(built_in())
    for name, fields in own.items():
        base = find_device(str(fields["like"]), devices).model_dump(exclude_none=True) if "like" in fields else {}
        given = {key: value for key, value in fields.items() if key != "like"}
        devices[name] = validated(Device, base | {"name": name} | given | {"id": name}, f"devices.{name}")
    return devices


def check_devices(settings: Settings) -> None:
    """Refuse a site whose own devices are wrong, or that names one which does not exist."""
    try:
        devices = all_devices(settings.devices)
        for name in settings.hardware:
            if name.lower() == "auto":
                raise AutodocError(
                    "hardware: a site must not depend on the machine that builds it. Name devices, not 'auto'."
                )
            find_device(name, devices)
    except AutodocError as error:
        raise AutodocError(f"extra.autodoc: {error}") from error


def _plain(name: str) -> str:
    return _FILLER.sub("", name.lower())


def _parts(name: str) -> tuple[str, str | None, float | None]:
    """The chip, its board and its gigabytes: `A100-SXM4-40GB` is `a100`, `sxm` and 40."""
    text = name.lower().replace("_", " ")
    size, board = _SIZE.search(text), _BOARD.search(text)
    chip = _plain(_BOARD.sub("", _SIZE.sub("", text))).removeprefix("rtx")
    return chip, board[1] if board else None, float(size[1] or size[2]) if size else None


def _words(name: str) -> set[str]:
    return {word for word in re.split(r"[\W_]+", name.lower()) if _plain(word)}


def find_device(name: str, devices: Mapping[str, Device]) -> Device:
    """Names match whole: an L4 is no L40, and a 4090 Laptop is no 4090. Without a size, the larger model is meant."""
    if name in devices:
        return devices[name]
    printed = {row["id"]: row["nvidia_smi_names"].split("|") for row in rows() if row["family"] != "jetson"}
    spellings = {key: (key, device.name, *printed.get(key, ())) for key, device in devices.items()}
    chip, board, size = _parts(name)
    found = [key for key, texts in spellings.items() if _plain(name) in filter(None, map(_plain, texts))]
    same_chip = [key for key, texts in spellings.items() if chip and chip in (_parts(text)[0] for text in texts)]
    for key in same_chip:
        boards = {_parts(text)[1] for text in spellings[key]} - {None}
        if size in (None, devices[key].memory_gb) and (not board or not boards or board in boards):
            found.append(key)
    containing = [key for key in devices if _words(name) and _words(name) <= _words(key)]
    if found or len(containing) == 1:
        return devices[(found or containing)[0]]
    contained = [key for key in devices if _parts(key)[0] in _words(name)]
    if near := same_chip or containing or contained:
        hint = f" Did you mean {' or '.join(map(repr, near))}?" if len(near) < 4 else f" There are: {some(near)}."
    else:
        typed = re.sub(r"nvidia |geforce |tesla ", "", name.lower()).replace(" ", "-")
        hint = did_you_mean(typed, [*devices, "auto"]) or f" There are: {some(devices, 5)}."
    raise AutodocError(f"there is no device '{name}'.{hint} --list-hardware lists them all.")
