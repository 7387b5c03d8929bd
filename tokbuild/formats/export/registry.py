"""The table of export formats. `tokbuild export --help` reads it, so it imports no format.

A format's module has two functions: `obstacles(definition)` yields what the format cannot hold,
and `convert(definition, out)` returns a `Conversion`.
"""

import shutil
from collections.abc import Iterable
from typing import Literal, NamedTuple

from tokbuild.system.extras import require_extra

LLAMA_TOKENIZE = "llama-tokenize"
NOT_INSTALLED = f"`{LLAMA_TOKENIZE}` is not on the PATH, so no ids were compared"

# SentencePiece adds up Unigram scores in 32 bits, and starts again from zero past 100,000. Sums of
# multiples of 1/128 are exact up to 131,072, so it then breaks ties as the library does.
SCORE_STEP = 1 / 128

RuntimeName = Literal["llama.cpp", "sentencepiece", "tiktoken", "tekken"]


class ExportFormat(NamedTuple):
    module: str  # in this package
    writes: str  # what `--out` names, for the help
    runtime: RuntimeName | None = None  # its name under a recipe's `runtimes`
    bundled_as: str = ""  # its file in a bundle's `runtimes` folder
    extra: str | None = None  # the optional packages that it needs


EXPORT_FORMATS = {
    "gguf": ExportFormat("gguf_file", "a GGUF file", "llama.cpp", "vocab.gguf"),
    "sentencepiece": ExportFormat(
        "sentencepiece_file", "a .model file", "sentencepiece", "spiece.model", "sentencepiece"
    ),
    "tiktoken": ExportFormat("rank_file", "a rank file", "tiktoken", "ranks.tiktoken"),
    "tekken": ExportFormat("tekken_file", "a tekken.json", "tekken", "tekken.json", "mistral"),
    "vocab-merges": ExportFormat("vocab_merges", "a folder"),
}
FORMAT_OF_RUNTIME = {entry.runtime: name for name, entry in EXPORT_FORMATS.items() if entry.runtime}


def require_packages(runtimes: Iterable[RuntimeName]) -> None:
    for runtime in runtimes:
        if extra := EXPORT_FORMATS[FORMAT_OF_RUNTIME[runtime]].extra:
            require_extra(extra, f"exporting for {runtime}")


def programs_for(runtimes: Iterable[RuntimeName]) -> list[str]:
    """The paths of the installed programs that compare ids for these runtimes."""
    path = shutil.which(LLAMA_TOKENIZE) if "llama.cpp" in runtimes else None
    return [path] if path else []
