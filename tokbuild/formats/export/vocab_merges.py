"""A BPE as GPT-2's two files, vocab.json and merges.txt."""

import json
import re
import tempfile
from pathlib import Path

from tokenizers import models

from tokbuild.diagnostics import library_errors, quoted
from tokbuild.formats.export.checked import Conversion, cannot_hold, normalizers_of, split_regex
from tokbuild.schema.models import BPE, by_id
from tokbuild.schema.presets import PRESETS
from tokbuild.schema.tokenizer_file import TokenizerFile

_FORMAT = "vocab-merges"


def convert(file: TokenizerFile, out: Path) -> Conversion:
    model = file.model
    if not isinstance(model, BPE):
        raise cannot_hold(_FORMAT, f"a {model.type} model has no merges")
    for line in (lines := [f"{left} {right}" for left, right in model.merges]):
        if line.count(" ") > 1 or re.search(r"\n|\r\Z|\A#version", line):
            reason = f"the merge {quoted(line)} would be misread as a line of merges.txt"
            raise cannot_hold(_FORMAT, reason)

    files = {
        out / "vocab.json": json.dumps(by_id(file.token_ids()), ensure_ascii=False, indent=0)
        + "\n",
        out / "merges.txt": "\n".join(["#version: 0.2", *lines, ""]),
    }
    options = model.model_dump(exclude={"type", "vocab", "merges", "dropout"})
    left_out = normalizers_of(file)
    if split_regex(file) != PRESETS["gpt2"]:
        left_out.append("a pre-tokenizer other than GPT-2's, which its readers assume")
    # A byte-level BPE has no unknown characters, so the first three options never act. The
    # comparison of ids shows whether `ignore_merges` does.
    harmless = () if left_out else ("unk_token", "fuse_unk", "byte_fallback", "ignore_merges")
    options = {name: value for name, value in options.items() if value and name not in harmless}
    left_out += [f"the model's `{name}`" for name in options]

    def encode(texts: list[str]) -> list[list[int]]:
        runtime = file.plain_runtime()
        with tempfile.TemporaryDirectory() as folder:
            copies = [Path(folder, path.name) for path in files]
            for copy, content in zip(copies, files.values(), strict=True):
                copy.write_bytes(content.encode())
            with library_errors("the tokenizers library cannot read the two files back"):
                runtime.model = models.BPE.from_file(*map(str, copies), **options)
        return [found.ids for found in runtime.encode_batch_fast(texts, add_special_tokens=False)]

    return Conversion(_FORMAT, files, encode, file, left_out)
