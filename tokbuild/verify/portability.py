"""What other runtimes will make of a pipeline."""

from collections.abc import Iterator

from tokbuild.diagnostics import Diagnostic, Key
from tokbuild.schema.component import pattern_text, steps_of
from tokbuild.schema.models import BPE
from tokbuild.schema.pre_tokenizers import ByteLevel, Digits, Metaspace, Split
from tokbuild.schema.presets import PRESETS
from tokbuild.schema.tokenizer_file import TokenizerFile


def portability_notes(file: TokenizerFile) -> Iterator[Diagnostic]:
    for key, what in _unsupported_in_tokenizers_1(file):
        message = f"tokenizers 1.0 refuses {what}; release 0.23 and transformers load it"
        yield Diagnostic(message, None, key, severity="note")


def preset_name(step: Split) -> str | None:
    """Converters to other runtimes need to be told which well-known pattern this is."""
    return next(
        (name for name, regex in PRESETS.items() if regex == pattern_text(step.pattern)), None
    )


def _unsupported_in_tokenizers_1(file: TokenizerFile) -> Iterator[tuple[Key, str]]:
    kinds = [type(step) for step in steps_of(file.pre_tokenizer)]
    if ByteLevel in kinds and not isinstance(file.model, BPE):
        yield ("model",), f"ByteLevel with {file.model.type}"
    if isinstance(file.model, BPE) and file.model.dropout:
        yield ("model", "dropout"), "`dropout`"
    if Metaspace in kinds and Digits in kinds[: kinds.index(Metaspace)]:
        yield ("pre_tokenizer",), "Digits before Metaspace"
