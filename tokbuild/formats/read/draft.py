"""What the reader of an import format is given, and what it returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from tokbuild.diagnostics import Diagnostic, Key, Location
from tokbuild.schema.tokenizer_file import TokenizerFile


class ReadOptions(NamedTuple):
    """What a recipe's `base` supplies for a file that holds only a vocabulary."""

    pattern: str | None = None
    special_tokens: Sequence[str] = ()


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
