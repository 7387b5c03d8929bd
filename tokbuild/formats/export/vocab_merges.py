"""A BPE as GPT-2's two files, vocab.json and merges.txt."""

import json
import tempfile
from pathlib import Path

from tokenizers import models

from tokbuild.diagnostics import TokbuildError, quoted
from tokbuild.formats.export.checked import Conversion, cannot_hold, normalizers_of
from tokbuild.schema.component import RegexPattern, steps_of
from tokbuild.schema.models import BPE
from tokbuild.schema.pre_tokenizers import ByteLevel, Split
from tokbuild.schema.presets import PRESETS
from tokbuild.schema.tokenizer_file import TokenizerFile

_FORMAT = "vocab-merges"


def to_vocab_merges(file: TokenizerFile, out: Path) -> Conversion:
    model = file.model
    if not isinstance(model, BPE):
        raise TokbuildError(cannot_hold(_FORMAT, f"a {model.type} model has no merges"))
    lines = [f"{left} {right}" for left, right in model.merges]
    for line in lines:
        if (
            line.count(" ") > 1
            or "\n" in line
            or line.endswith("\r")
            or line.startswith("#version")
        ):
            reason = f"the merge {quoted(line)} would be misread as a line of merges.txt"
            raise TokbuildError(cannot_hold(_FORMAT, reason))

    ids = dict(sorted(file.token_ids().items(), key=lambda entry: entry[1]))
    files = {
        out / "vocab.json": json.dumps(ids, ensure_ascii=False, indent=0) + "\n",
        out / "merges.txt": "\n".join(["#version: 0.2", *lines, ""]),
    }
    options = model.model_dump(exclude={"type", "vocab", "merges", "dropout"})
    options = {name: value for name, value in options.items() if value}
    left_out = normalizers_of(file)
    if not _splits_as_gpt2(file):
        left_out.append("a pre-tokenizer other than GPT-2's, which its readers assume")
    # With every byte in the vocabulary nothing is unknown, and the check shows whether a word
    # that is taken whole is also what the merges give.
    harmless = () if left_out else ("unk_token", "fuse_unk", "byte_fallback", "ignore_merges")
    options = {name: value for name, value in options.items() if name not in harmless}
    left_out += [f"the model's `{name}`" for name in options]

    def encode(texts: list[str]) -> list[list[int]]:
        runtime = file.plain_runtime()
        with tempfile.TemporaryDirectory() as folder:
            copies = [Path(folder, path.name) for path in files]
            for copy, content in zip(copies, files.values(), strict=True):
                copy.write_bytes(content.encode())
            runtime.model = models.BPE.from_file(*map(str, copies), **options)
        return [found.ids for found in runtime.encode_batch_fast(texts, add_special_tokens=False)]

    return Conversion(_FORMAT, files, encode, file, left_out)


def _splits_as_gpt2(file: TokenizerFile) -> bool:
    match steps_of(file.pre_tokenizer):
        case [ByteLevel(add_prefix_space=False, use_regex=True)]:
            return True
        case [
            Split(pattern=RegexPattern(Regex=regex), behavior="Isolated"),
            ByteLevel(add_prefix_space=False, use_regex=False),
        ]:
            return regex == PRESETS["gpt2"]
    return False
