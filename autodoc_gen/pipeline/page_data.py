"""What charts and pages need beyond a model's report. A plain `inspect` does without all of it."""

import math

from autodoc_gen.analysis.diagram.pictures import Painter
from autodoc_gen.analysis.growth import growth
from autodoc_gen.devices.table import all_devices
from autodoc_gen.evaluation.simulation.lab import survey_formats
from autodoc_gen.evaluation.simulation.targets import find_targets
from autodoc_gen.hardware.estimate import survey
from autodoc_gen.pipeline.analysis import Study
from autodoc_gen.quantization.describe import profile
from autodoc_gen.report.page_data import Analysis, Detail, Shown
from autodoc_gen.report.simulation import Lab
from autodoc_gen.runtime.samples import feeding, read_samples


def painter(study: Study) -> Painter:
    return Painter(study.view, study.binding, study.blocks, study.binder.caches)


def for_card(study: Study) -> Shown:
    return Shown(report=study.report, pictures=painter(study).paint(), growth=growth(study.binder, study.binding))


def for_site(study: Study) -> Analysis:
    devices = all_devices(study.options.devices) | {device.id: device for device in study.devices}
    detail = Detail(
        weights={each.record.name: found for each in study.examined if (found := profile(each))},
        lab=_lab(study),
        hardware=survey(study.demand, study.devices[0], devices.values(), study.options.precision),
    )
    return Analysis(**dict(for_card(study)), detail=detail)


def _lab(study: Study) -> Lab | None:
    samples = read_samples(study.options.samples) if study.options.samples else None
    if samples:
        feeding(study.binder, study.binding, samples)  # refuses samples that do not fit
    finite = {tensor for tensor, span in study.ranges.items() if all(map(math.isfinite, span))}
    usable = [target for target in find_targets(study.quant_layers) if target.stored in finite]
    if not usable or study.report.quantization.scheme != "none":
        return None
    return survey_formats(study.binder, study.binding, usable, study.report.metadata.total_bytes, samples)
