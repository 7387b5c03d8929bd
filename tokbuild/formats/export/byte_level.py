"""Byte-level BPE, as llama.cpp, tiktoken and tekken all run it."""

from collections.abc import Iterator

from tokbuild.formats.export.obstacles import (
    Obstacle,
    affix_obstacles,
    match_option_obstacles,
    normalizer_obstacles,
    without_match_options,
)
from tokbuild.schema.component import Component, RegexPattern, Trait, steps_of
from tokbuild.schema.models import BPE
from tokbuild.schema.pre_tokenizers import ByteLevel, Split
from tokbuild.schema.presets import GAPLESS_PATTERNS, PRESETS
from tokbuild.schema.spelling import BYTE_CHARACTERS
from tokbuild.schema.tokenizer_file import TokenizerFile

WHOLE_TEXT = r"[\s\S]+"


def is_byte_level_bpe(file: TokenizerFile) -> bool:
    return isinstance(file.model, BPE) and file.has(Trait.RESPELLS_BYTES)


def split_regex(steps: list[Component]) -> str | None:
    """The regex that finds the words, if the steps are only that and then ByteLevel."""
    match steps:
        case [ByteLevel(add_prefix_space=False, use_regex=splits)]:
            return PRESETS["gpt2"] if splits else WHOLE_TEXT
        case [
            Split(pattern=RegexPattern(Regex=regex)) as split,
            ByteLevel(add_prefix_space=False, use_regex=False),
        ] if split.behavior == ("Removed" if split.invert else "Isolated"):
            return regex
    return None


def nearest_pre_tokenizer(file: TokenizerFile) -> str:
    """Of the presets that every byte-level runtime has, the one that cuts most like this."""
    regex = split_regex(steps_of(file.pre_tokenizer))
    if regex not in (None, WHOLE_TEXT, *GAPLESS_PATTERNS) and len(file.words("one two")) == 1:
        preset = "exaone"
    else:
        preset = "qwen35"
    return f"`pre_tokenizer: [{{type: Split, pattern: {{Preset: {preset}}}}}, ByteLevel]`"


def splitting_obstacle(file: TokenizerFile, reason: str) -> Obstacle:
    if any(
        isinstance(step, ByteLevel) and step.add_prefix_space
        for step in steps_of(file.pre_tokenizer)
    ):
        reason = "it cannot put a space before the text, as `add_prefix_space` asks"
    return Obstacle(reason, f"use {nearest_pre_tokenizer(file)}", ("pre_tokenizer",))


def byte_level_obstacles(file: TokenizerFile) -> Iterator[Obstacle]:
    """What none of these runtimes has."""
    yield from affix_obstacles(file)
    yield from normalizer_obstacles(steps_of(file.normalizer))
    yield from match_option_obstacles(file)


def missing_bytes(file: TokenizerFile) -> int:
    vocab = file.model.vocab
    return sum(char not in vocab for char in BYTE_CHARACTERS) if vocab else 0


def byte_level_reference(file: TokenizerFile) -> TokenizerFile:
    """The tokenizer without the parts that `--partial` leaves to the user's code."""
    return without_match_options(file).replace(normalizer=None)
