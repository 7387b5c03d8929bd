"""llama.cpp itself: the pre-tokenizers that it has built in, and its `llama-tokenize` program."""

import json
import shutil
import subprocess
import tempfile
from pathlib import Path

from tokbuild.diagnostics import TokbuildError
from tokbuild.formats.export.byte_level import split_regex
from tokbuild.formats.export.registry import LLAMA_TOKENIZE
from tokbuild.schema.component import steps_of
from tokbuild.schema.models import BPE
from tokbuild.schema.pre_tokenizers import Digits
from tokbuild.schema.presets import PRESETS
from tokbuild.schema.tokenizer_file import TokenizerFile

# A GGUF holds no regex, only one of llama.cpp's names for it. These stand for exactly the pattern.
# `gpt-4o` and `tekken` do not: they leave out combining marks, and know only ASCII's letter case.
_NAMES = {
    PRESETS["gpt2"]: "gpt-2",
    PRESETS["llama3"]: "dbrx",
    PRESETS["qwen2"]: "qwen2",
    PRESETS["qwen35"]: "qwen35",
    PRESETS["exaone"]: "exaone-moe",
}
WHOLE_WORD_NAME = "llama-bpe"  # `dbrx` with `ignore_merges`, which the name also decides


def pre_tokenizer_name(file: TokenizerFile) -> str | None:
    """A byte-level BPE's `tokenizer.ggml.pre`, if llama.cpp cuts text exactly as it does."""
    match steps_of(file.pre_tokenizer):
        case [Digits(individual_digits=True), *rest]:
            return "smollm" if split_regex(rest) == PRESETS["gpt2"] else None
        case steps:
            name = _NAMES.get(split_regex(steps) or "")
    ignores_merges = isinstance(file.model, BPE) and file.model.ignore_merges
    return WHOLE_WORD_NAME if name == "dbrx" and ignores_merges else name


def is_installed() -> bool:
    return shutil.which(LLAMA_TOKENIZE) is not None


def llama_tokenize(model: Path, texts: list[str]) -> list[list[int]]:
    """The ids of each text in any GGUF, with special tokens found in it and none put around it."""
    return [_run(model, text) for text in texts]


def _run(model: Path, text: str) -> list[int]:
    with tempfile.TemporaryDirectory() as folder:
        (prompt := Path(folder, "prompt")).write_bytes(text.encode())
        options = ["--ids", "--no-bos", "--no-escape"]
        command = [
            LLAMA_TOKENIZE,
            "--model",
            str(model.absolute()),
            "--file",
            str(prompt),
            *options,
        ]
        done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL)
    if done.returncode < 0:
        raise TokbuildError.of(
            f"`{LLAMA_TOKENIZE}` was ended by signal {-done.returncode}",
            "its regex engine overflows the stack on a very long word; look for one in the text",
        )
    if done.returncode:
        log = done.stderr.decode(errors="replace").splitlines()
        cause = next((line for line in log if "error" in line.lower()), "it gave no reason")
        raise TokbuildError.of(f"`{LLAMA_TOKENIZE}` failed: {cause}", "try a newer llama.cpp")
    return list(json.loads(done.stdout.splitlines()[-1]))
