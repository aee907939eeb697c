"""What `check` found."""

from autodoc_gen.report.record import Record


class Outcome(Record):
    """The result of one check of one model."""

    check: str
    passed: bool
    text: str


class Verdict(Record):
    """All the outcomes for one model."""

    path: str
    outcomes: list[Outcome] = []
    error: str | None = None
    """Why the model could not be checked."""

    @property
    def breaches(self) -> list[Outcome]:
        """The outcomes that failed."""
        return [outcome for outcome in self.outcomes if not outcome.passed]
