"""vocab.tsv: each token as readable text, and how it was made."""

import re
from collections.abc import Iterator

from tokbuild.diagnostics import printable, quoted
from tokbuild.schema.models import BPE, BYTE_TOKENS, Unigram, WordLevel, by_id
from tokbuild.schema.spelling import Spelling
from tokbuild.schema.tokenizer_file import TokenizerFile

# What makes a spreadsheet run a cell as a formula, or read on past its end.
_ACTIVE_START = re.compile(r"""^ *(?=[-=+@"'])""")


def vocab_rows(file: TokenizerFile) -> Iterator[tuple[int, str, str]]:
    """Id, readable token and origin, in the order of the ids."""
    model, spelling, ids = file.model, Spelling.of(file), file.token_ids()
    readable = {token: spelling.readable(token) for token in ids}
    origins = dict.fromkeys(BYTE_TOKENS if spelling.byte_fallback else (), "byte")
    if isinstance(model, BPE):
        first = {model.product(*merge): merge for merge in reversed(model.merges)}
        shown = {token: quoted(readable[token]) for token in set().union(*first.values())}
        origins |= {token: f"merge {shown[a]} + {shown[b]}" for token, (a, b) in first.items()}
    elif isinstance(model, Unigram):
        origins = {piece: f"piece, score {score:g}" for piece, score in model.vocab} | origins
    origins |= {t.content: "special" if t.special else "added" for t in file.added_tokens}
    letter = "byte" if spelling.byte_level else "character"
    longer = "word" if isinstance(model, BPE | WordLevel) else "piece"
    for token in by_id(ids):
        bare = token.removeprefix(spelling.prefix).removesuffix(spelling.suffix)
        yield ids[token], readable[token], origins.get(token, longer if bare[1:] else letter)


def vocab_table(file: TokenizerFile) -> str:
    r"""Backslash escapes keep a token in its cell and inert: `\t`, `\\`, and `\=` at the start."""
    lines = ["id\ttoken\torigin"]
    for id_, token, origin in vocab_rows(file):
        cell = _ACTIVE_START.sub(
            lambda spaces: f"{spaces[0]}\\", printable(token.replace("\\", "\\\\"))
        )
        lines.append(f"{id_}\t{cell}\t{origin}")
    return "\n".join(lines) + "\n"
