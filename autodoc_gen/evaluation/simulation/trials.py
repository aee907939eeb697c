"""Runs a model with changed weights against the model as it is."""

from collections.abc import Iterable, Sequence

from autodoc_gen.evaluation.evaluator import Evaluator
from autodoc_gen.evaluation.headline import harm
from autodoc_gen.evaluation.judge import Judge
from autodoc_gen.evaluation.progress import Progress, silently
from autodoc_gen.evaluation.simulation.quantizer import Distortion
from autodoc_gen.evaluation.simulation.targets import Target, replacements
from autodoc_gen.pipeline.analysis import Analysis
from autodoc_gen.report.evaluation import OutputDifference
from autodoc_gen.report.simulation import Sensitivity
from autodoc_gen.runtime.runner import Runner
from autodoc_gen.runtime.samples import Samples


class Trials:
    """Runs of one model on one set of samples. `taps` are inner values that may be read too."""

    def __init__(self, runner: Runner, analysis: Analysis, samples: Samples, taps: Sequence[str] = ()) -> None:
        self.taps = taps
        self.judge = Judge(runner, analysis, samples, taps)

    def changed(self, targets: Iterable[Target], distortion: Distortion) -> Evaluator:
        """The model with these weights changed."""
        judge = self.judge
        weights = replacements(targets, distortion)
        return Evaluator(judge.runner, judge.analysis, judge.samples, weights=weights, taps=self.taps)

    def measure(self, targets: Iterable[Target], distortion: Distortion, count: int | None = None) -> OutputDifference:
        """What changing these weights does to the outputs, on the first `count` samples."""
        changed = self.changed(targets, distortion)
        difference = self.judge.compare(changed, stop=count)
        changed.close()
        return difference

    def rank(
        self, targets: Sequence[Target], distortion: Distortion, count: int, progress: Progress = silently
    ) -> list[Sensitivity]:
        """One layer at a time, the most harmful first."""
        found = [
            Sensitivity(name=target.name, weights=target.data.size, outputs=self.measure([target], distortion, count))
            for target in progress(targets, "Trying one layer at a time")
        ]
        return sorted(found, key=lambda each: -harm(each.outputs))
