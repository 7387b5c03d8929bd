"""Warnings about a working tokenizer, which never make `verify` fail."""

from collections.abc import Iterator
from dataclasses import replace

from tokbuild.diagnostics import Diagnostic, Key
from tokbuild.formats.read.file_faults import missing_bytes, some_of
from tokbuild.learn.segmenting import unreachable
from tokbuild.recipe.rules.pipeline_rules import pipeline_faults
from tokbuild.schema.models import BPE, BYTE_TOKENS, Unigram, ids_of
from tokbuild.schema.placeholders import is_placeholder
from tokbuild.schema.spelling import Spelling
from tokbuild.schema.tokenizer_file import TokenizerFile


def health(file: TokenizerFile) -> list[Diagnostic]:
    """Warnings and notes on a file that has no faults."""
    quirks = [*_unreachable(file), *_missing_bytes(file), *pipeline_faults(file)]
    found = [replace(q, severity="warning") if q.severity == "error" else q for q in quirks]
    if file.pre_tokenizer is None:
        message = (
            "there is no pre-tokenizer, so a whole text is one word and tokens can span spaces"
        )
        help = "that suits sequences and SentencePiece's models; other text needs a split"
        found.append(Diagnostic(message, help, ("pre_tokenizer",), severity="note"))
    return found


def _unreachable(file: TokenizerFile) -> Iterator[Diagnostic]:
    model = file.model
    if tokens := [token for token in unreachable(file) if token and not is_placeholder(token)]:
        shown = some_of(list(map(Spelling.of(file).readable, tokens)))
        place = ids_of(model)[tokens[0]] if isinstance(model, Unigram) else tokens[0]
        key: Key = ("model", "vocab", place)
        help = "shorter pieces always score better; `prune` removes such tokens"
        if isinstance(model, BPE):
            help = (
                "no merge makes them, or an earlier merge takes their characters; leave `merges` "
                "out of a recipe to have them derived, or remove the tokens with `prune`"
            )
        message = f"unreachable: no text is ever encoded to {shown}"
        yield Diagnostic(message, help, key, severity="warning")


def _missing_bytes(file: TokenizerFile) -> Iterator[Diagnostic]:
    if missing := missing_bytes(file):
        fate = f"becomes {file.model.unk_token}" if file.model.unk_token else "loses them"
        shown = some_of([BYTE_TOKENS[byte] for byte in missing])
        message = f"missing bytes: there is no token for {shown}, so text with them {fate}"
        help = "`extend` adds those that its corpus holds"
        yield Diagnostic(message, help, ("model", "vocab"), severity="warning")
