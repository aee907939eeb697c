"""Works out what a site's pages need beyond a model's card."""

import math

from autodoc_gen.devices.table import all_devices
from autodoc_gen.evaluation.simulation.lab import survey_formats
from autodoc_gen.evaluation.simulation.targets import find_targets
from autodoc_gen.hardware.survey import survey
from autodoc_gen.pipeline.analysis import Analysis
from autodoc_gen.pipeline.page_data import for_card
from autodoc_gen.quantization.describe import profile
from autodoc_gen.report.page_data import SiteData
from autodoc_gen.report.simulation import Lab
from autodoc_gen.runtime.samples import feeding, read_samples


def for_site(analysis: Analysis) -> SiteData:
    devices = all_devices(analysis.options.devices) | {device.id: device for device in analysis.devices}
    return SiteData(
        **dict(for_card(analysis)),
        weights={each.record.name: found for each in analysis.decoded_layers if (found := profile(each))},
        lab=_lab(analysis),
        hardware=survey(analysis.workload, analysis.devices[0], devices.values(), analysis.options.precision),
    )


def _lab(analysis: Analysis) -> Lab | None:
    samples = read_samples(analysis.options.samples) if analysis.options.samples else None
    if samples:
        feeding(analysis.binder, analysis.binding, samples)  # refuses samples that do not fit
    finite = {tensor for tensor, span in analysis.ranges.items() if all(map(math.isfinite, span))}
    usable = [target for target in find_targets(analysis.quant_layers) if target.stored in finite]
    if not usable or analysis.report.quantization.scheme != "none":
        return None
    return survey_formats(analysis.binder, analysis.binding, usable, analysis.report.metadata.total_bytes, samples)
