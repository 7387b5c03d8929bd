"""A byte-level BPE as a tiktoken rank file, with its pattern and special tokens beside it."""

import base64
import json
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import tiktoken

from tokbuild.diagnostics import library_errors, quoted
from tokbuild.formats.export.checked import Conversion, cannot_hold, normalizers_of, split_regex
from tokbuild.schema.component import Trait, steps_of
from tokbuild.schema.models import BPE, affixes_of
from tokbuild.schema.pre_tokenizers import ByteLevel
from tokbuild.schema.presets import GAPLESS_PATTERNS
from tokbuild.schema.spelling import BYTE_CHARACTERS, show_bytes, unspell_bytes
from tokbuild.schema.tokenizer_file import TokenizerFile

_refusal = partial(cannot_hold, "tiktoken")


def convert(file: TokenizerFile, out: Path) -> Conversion:
    pattern, ranks = _pattern(file), _ranks(file)
    specials = {token.content: token.id for token in file.added_tokens}
    for short, long in pairwise(sorted(specials)):
        if long.startswith(short):
            both = f"{quoted(short)} and {quoted(long)}"
            raise _refusal(f"it picks at random between the added {both}")

    table = "".join(f"{base64.b64encode(token).decode()} {rank}\n" for token, rank in ranks)
    settings: dict[str, Any] = {"name": out.stem, "pat_str": pattern, "special_tokens": specials}
    files = {out: table, out.parent / f"{out.stem}.encoding.json": json.dumps(settings, indent=2)}

    def encode(texts: list[str]) -> list[list[int]]:
        # tiktoken's own reader would leave a copy in its cache.
        rows = map(str.split, table.splitlines())
        read = {base64.b64decode(token): int(rank) for token, rank in rows}
        with library_errors("tiktoken cannot hold this tokenizer's pattern"):
            runtime = tiktoken.Encoding(**settings, mergeable_ranks=read)
            allowed = runtime.special_tokens_set  # "all" would rebuild this set on every call
            return [runtime.encode(text, allowed_special=allowed) for text in texts]

    exact = {"lstrip": False, "rstrip": False, "single_word": False}
    as_typed = [token.replace(**exact) for token in file.added_tokens]
    left_out = normalizers_of(file) + [
        f"the `lstrip`, `rstrip` or `single_word` of {quoted(token.content)}"
        for token, plain in zip(file.added_tokens, as_typed, strict=True)
        if token.model_dump() != plain.model_dump()
    ]
    exported = file.replace(normalizer=None, added_tokens=as_typed)
    return Conversion("tiktoken", files, encode, exported, left_out)


def _pattern(file: TokenizerFile) -> str:
    """The one regex whose matches are the pre-tokenizer's words."""
    steps, regex = steps_of(file.pre_tokenizer), split_regex(file)
    if regex and (regex in (*GAPLESS_PATTERNS, r"[\s\S]+") or file.has(Trait.REMOVES_TEXT)):
        return regex
    if regex:
        return rf"(?:{regex})|(?:(?!{regex})[\s\S])+"  # tiktoken drops what does not match
    if not any(isinstance(step, ByteLevel) for step in steps):
        raise _refusal("it works on bytes, and this has no ByteLevel pre-tokenizer")
    if any(isinstance(step, ByteLevel) and step.add_prefix_space for step in steps):
        raise _refusal("it cannot put a space before the text, as `add_prefix_space` asks")
    names = ", ".join(step.type for step in steps)
    raise _refusal(f"it keeps the matches of one regex, and this splits with {names}")


def _ranks(file: TokenizerFile) -> list[tuple[bytes, int]]:
    """Each token with its id, which for tiktoken is also the priority of its merge."""
    model = file.model
    if not isinstance(model, BPE):
        raise _refusal(f"it is a BPE, and this is a {model.type} model")
    if any(affixes_of(model)):
        raise _refusal("it has no `continuing_subword_prefix` or `end_of_word_suffix`")
    if missing := [char for char in BYTE_CHARACTERS if char not in model.vocab]:
        raise _refusal(f"it needs a token for each of the 256 bytes, and {len(missing)} lack one")
    products = dict.fromkeys(left + right for left, right in model.merges)
    for earlier, later in pairwise(products):
        if model.vocab[earlier] > model.vocab[later]:
            first, second = (quoted(show_bytes(unspell_bytes(t))) for t in (earlier, later))
            raise _refusal(f"it merges in the order of ids, but {first} is made before {second}")
    only_added = {token.content for token in file.added_tokens}.difference(
        products, BYTE_CHARACTERS
    )
    by_id = sorted(model.vocab.keys() - only_added, key=model.vocab.__getitem__)
    return [(unspell_bytes(token), model.vocab[token]) for token in by_id]
