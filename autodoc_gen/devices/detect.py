"""Finds this machine's device: by nvidia-smi, then by Jetson's device tree, then its CPU."""

import os
import platform
import re
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Mapping
from pathlib import Path

from autodoc_gen.devices.device import Device
from autodoc_gen.devices.table import built_in, cpu, find_device, rows
from autodoc_gen.errors import AutodocError
from autodoc_gen.system.machine import memory_share, usable_cores

SMI_SECONDS = 5.0
DEVICE_TREE = Path("/proc/device-tree/compatible")
CPU_INFO = Path("/proc/cpuinfo")


def detect(devices: Mapping[str, Device]) -> tuple[Device, list[str]]:
    """The device, and what got in the way of finding it."""
    name, memory_gb, problem = _ask_smi()
    if device := _listed_gpu(name, devices):
        # Some cards are sold with several sizes of memory under one name.
        differs = memory_gb and abs(memory_gb - device.memory_gb) > 0.12 * device.memory_gb
        return (device.model_copy(update={"memory_gb": memory_gb}) if differs else device), []
    if device := _jetson():
        return device, []
    if name.startswith("Orin"):  # every module prints this, and a container may hide the device tree
        problem = "This machine is a Jetson Orin, but its device tree does not tell which"
    elif name:
        problem = f"This machine's GPU, {name}, is not in the device table"
    advice = "so the estimate is for its CPU. Name a device with --hardware, or define one under devices in mkdocs.yml."
    return this_cpu(), [f"{problem}, {advice}"] if problem else []


def _ask_smi() -> tuple[str, float | None, str]:
    """The first GPU's name and memory, or what went wrong."""
    if not (program := shutil.which("nvidia-smi")):
        return "", None, ""
    command = [program, "--query-gpu=name,memory.total", "--format=csv,noheader,nounits"]
    with tempfile.TemporaryFile() as out:  # not a pipe, which a stuck driver would hold open
        try:
            process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=out, stderr=subprocess.DEVNULL)
        except OSError as error:
            return "", None, f"nvidia-smi cannot be started ({error.strerror})"
        try:
            status = process.wait(SMI_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
            threading.Thread(target=process.wait, daemon=True).start()  # stuck in the driver, it may never end
            return "", None, f"nvidia-smi gave no answer in {SMI_SECONDS:g} s"
        out.seek(0)
        name, _, memory = out.readline(200).decode(errors="replace").strip().partition(",")
    if status or not name or name.startswith("["):
        return "", None, "nvidia-smi found no GPU"
    mebibytes = re.match(r"\s*(\d+)", memory)
    return name, round(int(mebibytes[1]) / 1024) if mebibytes else None, ""


def _listed_gpu(name: str, devices: Mapping[str, Device]) -> Device | None:
    try:
        return find_device(name, devices)
    except AutodocError:
        return None  # the caller says that it is unlisted


def _read(path: Path) -> str:
    """What the kernel offers, which is nothing on most systems."""
    return path.read_text(errors="replace") if os.access(path, os.R_OK) else ""


def _jetson() -> Device | None:
    tree = _read(DEVICE_TREE)
    ids = [row["id"] for row in rows() if any(part and part in tree for part in row["jetson_module_ids"].split("|"))]
    # A module's Super mode has the same id, and shows only in the board's name.
    ids.sort(key=lambda key: ("super" in key) != ("super" in tree))
    return built_in()[ids[0]] if ids else None


def this_cpu() -> Device:
    info = dict(re.findall(r"^([\w ]+?)\s*: (.*)$", _read(CPU_INFO), re.MULTILINE))
    flags = set(info.get("flags", info.get("Features", "")).split())
    threads = usable_cores()
    cores = max(threads * int(info.get("cpu cores") or 1) // int(info.get("siblings") or 1), 1)
    arm = platform.machine().lower() in ("arm64", "aarch64")
    lanes = 16 if "avx512f" in flags else 4 if arm else 8
    gain = 4 if flags & {"avx512_vnni", "avx_vnni", "asimddp"} else 2
    name = f"{info.get('model name') or platform.machine() or 'CPU'} ({cores} core{'s' * (cores > 1)})"
    # The clock that the kernel shows swings with load, so the generic one keeps reports repeatable.
    generic = built_in()["cpu"]
    return cpu(name, cores, generic.boost_mhz, lanes, gain, round((memory_share(1) or 0) / 2**30) or generic.memory_gb)
