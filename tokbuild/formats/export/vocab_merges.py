"""A BPE as GPT-2's two files, vocab.json and merges.txt."""

import json
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tokenizers import models

from tokbuild.diagnostics import library_errors, quoted
from tokbuild.formats.export.byte_level import split_regex
from tokbuild.formats.export.checked import Conversion, LoadedExport, framing_left_out
from tokbuild.formats.export.obstacles import Obstacle, no_place_for, normalizer_obstacles
from tokbuild.schema.component import steps_of
from tokbuild.schema.models import BPE, by_id
from tokbuild.schema.presets import PRESETS
from tokbuild.schema.tokenizer_file import TokenizerFile
from tokbuild.schema.wrapper import Definition


def obstacles(definition: Definition) -> Iterator[Obstacle]:
    file = definition.file
    if not isinstance(file.model, BPE):
        yield Obstacle(f"a {file.model.type} model has no merges")
        return
    for line in map(" ".join, file.model.merges):
        if line.count(" ") > 1 or re.search(r"\n|\r\Z|\A#version", line):
            yield Obstacle(f"the merge {quoted(line)} would be misread as a line of merges.txt")
            break
    yield from normalizer_obstacles(steps_of(file.normalizer))
    if not _splits_as_gpt2(file):
        part = "a pre-tokenizer other than GPT-2's, which its readers assume"
        yield no_place_for(part, "use `pre_tokenizer: ByteLevel`", ("pre_tokenizer",))
    for name in _options(file):
        yield no_place_for(f"the model's `{name}`", "remove it from `model`", ("model",))


def convert(definition: Definition, out: Path) -> Conversion:
    file = definition.file
    assert isinstance(file.model, BPE)
    vocab = json.dumps(by_id(file.token_ids()), ensure_ascii=False, indent=0) + "\n"
    merges = "\n".join(["#version: 0.2", *map(" ".join, file.model.merges), ""])
    files = {out / "vocab.json": vocab.encode(), out / "merges.txt": merges.encode()}

    def encode(texts: list[str]) -> list[list[int]]:
        runtime = file.plain_runtime()
        with tempfile.TemporaryDirectory() as folder:
            copies = [Path(folder, path.name) for path in files]
            for copy, content in zip(copies, files.values(), strict=True):
                copy.write_bytes(content)
            with library_errors("the tokenizers library cannot read the two files back"):
                runtime.model = models.BPE.from_file(*map(str, copies), **_options(file))
        return [found.ids for found in runtime.encode_batch_fast(texts, add_special_tokens=False)]

    return Conversion(files, LoadedExport(file, encode), framing_left_out(file))


def _splits_as_gpt2(file: TokenizerFile) -> bool:
    return split_regex(steps_of(file.pre_tokenizer)) == PRESETS["gpt2"]


def _options(file: TokenizerFile) -> dict[str, Any]:
    """The model's options that a reader of the two files must be given."""
    harmless = {"type", "vocab", "merges", "dropout"}
    if _splits_as_gpt2(file) and not file.normalizer:
        # A byte-level BPE has no unknown characters, so the first three options never act. The
        # comparison of ids shows whether `ignore_merges` does.
        harmless |= {"unk_token", "fuse_unk", "byte_fallback", "ignore_merges"}
    return {name: value for name, value in file.model.model_dump(exclude=harmless).items() if value}
