"""A build's report, as data. An up-to-date build reads it, and imports nothing that makes it."""

from dataclasses import dataclass, field

from tokbuild.diagnostics import Diagnostic
from tokbuild.system.section import Section
from tokbuild.verify.checks import Check
from tokbuild.verify.measurement import Measurement
from tokbuild.verify.metrics import Figures


@dataclass(frozen=True)
class SourceFigures:
    """A source's share of the training text, and the compression of a sample of it."""

    label: str
    bytes: int
    share: float
    tokens_per_word: float | None
    bytes_per_token: float
    documents: int
    files: dict[str, int]  # how many there are of each kind


@dataclass(frozen=True)
class Report:
    name: str
    vocab_size: int
    checks: list[Check]
    losses: list[str]
    description: str | None = None
    license: str | None = None
    card_text: str = ""
    measurement: Measurement | None = None
    base_measurement: Measurement | None = None
    sources: list[SourceFigures] = field(default_factory=list)
    sections: dict[str, Section] = field(default_factory=dict)  # by their name in the lock
    notes: list[Diagnostic] = field(default_factory=list)
    splits: dict[str, list[str]] = field(default_factory=dict)

    @property
    def figures(self) -> Figures | None:
        return self.measurement.total if self.measurement else None
