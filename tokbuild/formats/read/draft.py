"""What the reader of an import format is given, and what it returns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from tokbuild.diagnostics import Diagnostic, Key, Location
from tokbuild.schema.tokenizer_file import TokenizerFile

Pipeline = Literal["transformers", "file"]


class ReadOptions(NamedTuple):
    """The settings of a recipe's `base` that bear on how its files are read."""

    pattern: str | None = None  # in tiktoken's syntax
    special_tokens: Mapping[str, int | None] = {}  # each with its id, if that is stated
    pipeline: Pipeline | None = None
    allow_differences: bool = False


@dataclass
class Draft:
    """A parsed tokenizer whose ids and merges are not yet validated.

    The `help` of a correction or a guess describes a change that `file` already has.
    """

    file: TokenizerFile
    locate: Callable[[Key], Location | None] = lambda key: None
    corrections: list[Diagnostic] = field(default_factory=list)  # faults with one obvious fix
    guesses: list[Diagnostic] = field(default_factory=list)  # faults whose fix is ambiguous
    unreadable: list[Diagnostic] = field(default_factory=list)  # parts that `file` lacks
    settings: dict[str, Any] = field(default_factory=dict)  # as tokenizer_config.json has them
    probes: list[str] = field(default_factory=list)  # texts that the reader may have got wrong
