"""A byte-level BPE as a tiktoken rank file, with its pattern and special tokens beside it."""

import base64
import json
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import tiktoken

from tokbuild.diagnostics import library_errors, quoted
from tokbuild.formats.export import byte_level
from tokbuild.formats.export.checked import Conversion, LoadedExport, framing_left_out
from tokbuild.formats.export.fancy_regex import misreading, tiktoken_pattern
from tokbuild.formats.export.obstacles import Obstacle, merge_obstacles
from tokbuild.schema.component import Trait, steps_of
from tokbuild.schema.models import BPE, by_id
from tokbuild.schema.placeholders import is_placeholder
from tokbuild.schema.spelling import BYTE_CHARACTERS, Spelling, unspell_bytes
from tokbuild.schema.tokenizer_file import TokenizerFile
from tokbuild.schema.wrapper import Definition


def obstacles(definition: Definition) -> Iterator[Obstacle]:
    file = definition.file
    yield from pipeline_obstacles(file)
    if not byte_level.is_byte_level_bpe(file):
        return
    for short, long in pairwise(sorted(token.content for token in file.added_tokens)):
        if long.startswith(short):
            reason = f"it picks at random between the added {quoted(short)} and {quoted(long)}"
            yield Obstacle(reason, "rename one, so that neither starts with the other")
            break
    yield from rank_obstacles(file)


def pipeline_obstacles(file: TokenizerFile) -> Iterator[Obstacle]:
    if not byte_level.is_byte_level_bpe(file):
        has_bytes = file.has(Trait.RESPELLS_BYTES)
        this = f"is a {file.model.type} model" if has_bytes else "has no ByteLevel pre-tokenizer"
        nearest = f"use `model: BPE` and {byte_level.nearest_pre_tokenizer(file)}"
        key = "model" if has_bytes else "pre_tokenizer"
        yield Obstacle(f"it is a BPE on bytes, and this {this}", nearest, (key,))
        return
    if (pattern := tiktoken_pattern(file)) is None:
        names = ", ".join(step.type for step in steps_of(file.pre_tokenizer)) or "nothing"
        reason = f"it keeps the matches of one regex, and this splits with {names}"
        yield byte_level.splitting_obstacle(file, reason)
    elif difference := misreading(file, pattern):
        yield byte_level.splitting_obstacle(file, difference)
    yield from byte_level.byte_level_obstacles(file)
    if missing := byte_level.missing_bytes(file):
        reason = f"it needs a token for each of the 256 bytes, and {missing} lack one"
        yield Obstacle(reason, key=("model",))


def rank_obstacles(file: TokenizerFile) -> Iterator[Obstacle]:
    """A token's id is also the priority of its merge."""
    assert isinstance(file.model, BPE)
    for earlier, later in pairwise(dict.fromkeys(file.model.merge_ids().products)):
        if earlier > later:
            tokens = {id_: token for token, id_ in file.model.vocab.items()}
            first, second = (
                quoted(Spelling.of(file).readable(tokens[i])) for i in (earlier, later)
            )
            yield Obstacle(f"it merges in the order of ids, but {first} is made before {second}")
            break
    yield from merge_obstacles(file, takes_whole_words=True, joins_any_pair=True)


def convert(definition: Definition, out: Path) -> Conversion:
    file = definition.file
    table = "".join(
        f"{base64.b64encode(token).decode() or '='} {rank}\n" for token, rank in _ranks(file)
    )
    settings: dict[str, Any] = {
        "name": out.stem,
        "pat_str": tiktoken_pattern(file),
        "special_tokens": {token.content: token.id for token in file.added_tokens},
    }

    def encode(texts: list[str]) -> list[list[int]]:
        # tiktoken's own reader would leave a copy in its cache.
        rows = map(str.split, table.splitlines())
        read = {base64.b64decode(token): int(rank) for token, rank in rows}
        with library_errors("tiktoken cannot run this tokenizer"):
            runtime = tiktoken.Encoding(**settings, mergeable_ranks=read)
            allowed = runtime.special_tokens_set  # "all" would rebuild this set on every call
            return [runtime.encode(text, allowed_special=allowed) for text in texts]

    files = {
        out: table.encode(),
        out.parent / f"{out.stem}.encoding.json": json.dumps(settings, indent=2).encode(),
    }
    loaded = LoadedExport(byte_level.byte_level_reference(file), encode)
    return Conversion(files, loaded, framing_left_out(file))


def _ranks(file: TokenizerFile) -> Iterator[tuple[bytes, int]]:
    assert isinstance(file.model, BPE)
    made = set(file.model.merge_ids().products)
    added = {token.content for token in file.added_tokens}.difference(BYTE_CHARACTERS)
    for token, id_ in by_id(file.model.vocab).items():
        if id_ in made or not (token in added or is_placeholder(token)):
            yield unspell_bytes(token), id_
