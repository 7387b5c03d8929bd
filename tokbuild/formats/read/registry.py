"""The import formats. The first that recognises a file's content reads it."""

from pathlib import Path
from typing import NamedTuple, Protocol

from tokbuild.diagnostics import Location, TokbuildError
from tokbuild.formats.read import (
    bare_vocab,
    sentencepiece_model,
    tekken_json,
    tiktoken_ranks,
    tokenizer_json,
)
from tokbuild.formats.read.content import refuse_binary
from tokbuild.formats.read.draft import Draft, ReadOptions
from tokbuild.formats.read.observation import Observation
from tokbuild.formats.read.tokenizer_files import (
    MODELS,
    TEKKEN,
    TOKENIZER,
    VOCAB_JSON,
    VOCAB_TEXT,
    Files,
)
from tokbuild.schema.tokenizer_file import TokenizerFile


class FormatModule(Protocol):
    """What a format's module defines."""

    def recognises(self, path: Path) -> bool: ...

    def read(self, files: Files, options: ReadOptions) -> Draft: ...

    def run(
        self, files: Files, options: ReadOptions, file: TokenizerFile, texts: list[str]
    ) -> Observation:
        """The format's own runtime, on the files that gave `file`. May raise NoRuntime."""


class ImportFormat(NamedTuple):
    reader: FormatModule
    file_names: tuple[str, ...]  # the conventional ones, which transformers looks for
    is_in_transformers: bool = True  # whether AutoTokenizer's reading of a folder is followed
    takes_pattern: bool = False


FORMATS = (
    ImportFormat(sentencepiece_model, MODELS),
    ImportFormat(tiktoken_ranks, MODELS, is_in_transformers=False, takes_pattern=True),
    ImportFormat(tekken_json, (TEKKEN,), is_in_transformers=False),
    ImportFormat(tokenizer_json, (TOKENIZER,)),
    ImportFormat(bare_vocab, (VOCAB_JSON, VOCAB_TEXT)),
)


def format_of(path: Path) -> ImportFormat:
    if found := next((each for each in FORMATS if each.reader.recognises(path)), None):
        return found
    refuse_binary(path)
    message = f"`{path}` is neither a SentencePiece model nor a tiktoken file"
    raise TokbuildError.of(message, "check that this is the right file", (), Location(str(path)))
