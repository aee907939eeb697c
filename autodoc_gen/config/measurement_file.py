"""Reads and adds to `x.measurements.json`, which is meant to be committed beside `x.onnx`."""

import json
from pathlib import Path

from pydantic import ValidationError

from autodoc_gen.config.text_files import read_text
from autodoc_gen.errors import AutodocError
from autodoc_gen.report.measurements import Measurement
from autodoc_gen.report.record import Document
from autodoc_gen.system.files import write_output


class _MeasurementFile(Document):
    measurements: list[Measurement] = []


def measurement_file(model: Path) -> Path:
    """Where a model's measurements are, whether or not there are any."""
    return model.with_name(f"{model.stem}.measurements.json")


def _read(path: Path) -> _MeasurementFile:
    if not path.exists():
        return _MeasurementFile.model_construct()
    text = read_text(path)
    try:
        return _MeasurementFile.model_validate_json(text)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        if "\n<<<<<<< " in f"\n{text}":
            cause = "it has a merge conflict. Keep the lines of both sides, with one comma between each two"
        elif error["loc"] == ("schema_version",):
            cause = "it is from a later ONNX Autodoc. Upgrade this one"
        else:
            problem = f"{'.'.join(map(str, error['loc']))} {error['msg']}".strip()
            cause = f"it is damaged ({problem}). Mend it, or move it away"
        raise AutodocError(f"{path}: {cause}.") from invalid


def read_measurements(path: Path) -> list[Measurement]:
    """All that the file holds, those of earlier versions of the model too."""
    return _read(path).measurements


def add_measurement(path: Path, measurement: Measurement) -> None:
    """Every record that is there stays."""
    stored = _read(path)
    # A new line starts with its comma and changes no other, so the lines of two branches together are still JSON.
    lines = "\n,".join(each.model_dump_json() for each in [*stored.measurements, measurement])
    others = json.dumps(stored.model_dump(exclude={"measurements"})).removesuffix("}")
    write_output(path, f'{others}, "measurements": [\n{lines}\n]}}\n')
