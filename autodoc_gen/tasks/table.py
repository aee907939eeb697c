"""The tasks that give an answer, and which of them a model does."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from autodoc_gen.config.task_setup import TaskSetup
from autodoc_gen.report.answers import InputKind
from autodoc_gen.report.page_data import Signature
from autodoc_gen.report.preparation import ImagePreparation
from autodoc_gen.sources.readme import HUB_TASKS, task_name
from autodoc_gen.tasks import classification, detection, embedding, entities, generation, segmentation, speech
from autodoc_gen.tasks.pictures import SIDECAR_LINES, picture_input
from autodoc_gen.tasks.subject import NoTask, Subject, fixed_sizes
from autodoc_gen.tasks.tokens import token_inputs

Steps = Callable[[str], Any]


class TaskKind(NamedTuple):
    takes: InputKind
    plan: Callable[[Subject], Steps]


TASKS = {
    "image-classification": TaskKind("picture", classification.plan_for_pictures),
    "object-detection": TaskKind("picture", detection.plan),
    "image-segmentation": TaskKind("picture", segmentation.plan),
    "text-classification": TaskKind("text", classification.plan_for_texts),
    "token-classification": TaskKind("text", entities.plan),
    "feature-extraction": TaskKind("text", embedding.plan),
    "sentence-similarity": TaskKind("text", embedding.plan),
    "text-generation": TaskKind("text", generation.plan),
    "automatic-speech-recognition": TaskKind("recording", speech.plan),
    "tabular-classification": TaskKind("row", classification.plan_for_rows),
    "tabular-regression": TaskKind("row", classification.plan_regression),
}


class Task(NamedTuple):
    """A model's task, ready to be called with one input."""

    name: str
    steps: Steps
    assumptions: tuple[str, ...] = ()
    image_preparation: ImagePreparation | None = None

    @property
    def takes(self) -> InputKind:
        return TASKS[self.name].takes


def plan_task(file: Path, signature: Signature, setup: TaskSetup) -> Task:
    """Raises `NoTask` for a model that gives only tensors."""
    subject = Subject(file, signature, setup)
    if not (subject.inputs and subject.outputs):
        raise NoTask("it has no input or no output")
    name = _stated(subject) or _inferred(subject)
    steps = TASKS[name].plan(subject)
    return Task(name, steps, tuple(subject.assumptions), subject.prepared_as)


def _stated(subject: Subject) -> str | None:
    """None also for a task in the author's own words, which may still be one of ours."""
    name = task_name(subject.setup.task or subject.signature.embedded.task or "")
    name = "text-classification" if name == "text-ranking" else name
    if name in TASKS:
        return name
    # A masked language model is mostly exported for its embeddings, and a classifier of pairs may be used zero-shot.
    if name in HUB_TASKS - {"fill-mask", "zero-shot-classification"}:
        raise NoTask(f"its task, {name}, is not one that is decoded")
    return None


def _inferred(subject: Subject) -> str:
    first = subject.signature.results[0]
    has_classes = first.kind == "class_labels" or classification.class_scores(subject) is not None
    hears = subject.setup.audio_preparation or subject.setup.preprocess.sampling_rate
    if speech.is_whisper(subject) or (hears and first.kind == "token_scores"):
        return "automatic-speech-recognition"
    if token_inputs(subject):
        return _for_tokens(subject, has_classes)
    if picture_input(subject):
        if detection.has_named_boxes(subject) or (subject.signature.embedded.class_names and not has_classes):
            return "object-detection"
        if has_classes:
            return "image-classification"
        if first.kind == "class_scores" or _has_map_for_each_class(subject):
            return "image-segmentation"
        raise NoTask("its task is not known", f"a `task`, such as `image-segmentation`, and {SIDECAR_LINES}")
    if has_classes and classification.takes_whole_text(subject):
        return "text-classification"
    if subject.signature.is_estimator or subject.setup.preprocess.columns:
        if has_classes:
            return "tabular-classification"
        if first.name == "variable" and first.width == 1:  # as scikit-learn's converters name a prediction
            return "tabular-regression"
    if not _may_take_rows(subject):
        raise NoTask("its task is not known", "a `task`")
    example = "tabular-classification" if has_classes else "tabular-regression"
    raise NoTask("its task is not known", f"a `task`, such as `{example}`")


def _may_take_rows(subject: Subject) -> bool:
    """Whether each input holds a fixed number of columns, and so is no sequence."""
    shapes = [fixed_sizes(port) for port in subject.inputs]
    return all(len(shape) <= 2 and None not in shape[1:] for shape in shapes)


def _has_map_for_each_class(subject: Subject) -> bool:
    shape = subject.shape(subject.outputs[0].name)
    classes = len(subject.signature.class_names)
    return len(subject.outputs) == 1 and len(shape) == 4 and classes > 1 and shape[1] == classes


def _for_tokens(subject: Subject, has_classes: bool) -> str:
    first = subject.signature.results[0]
    if first.predicts_next:
        return "text-generation"
    if has_classes:
        return "text-classification"
    if first.kind == "token_scores" and subject.signature.class_names:
        return "token-classification"
    if embedding.embedding_output(subject):
        return "feature-extraction"
    raise NoTask("its task is not known", "a `task`, such as `text-classification`")
