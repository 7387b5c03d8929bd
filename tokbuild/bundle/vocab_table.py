"""vocab.tsv: each token as readable text, and how it was made."""

import re
from collections.abc import Iterator

from tokbuild.diagnostics import printable, quoted
from tokbuild.schema.models import BPE, BYTE_TOKENS, Unigram, WordLevel, by_id
from tokbuild.schema.spelling import Spelling
from tokbuild.schema.tokenizer_file import TokenizerFile

# First characters that make a spreadsheet read a cell as a formula or as a quoted field.
_FORMULA_START = re.compile(r"""^ *(?=[-=+@"'])""", re.MULTILINE)


def vocab_rows(file: TokenizerFile) -> Iterator[tuple[int, str, str]]:
    """Id, readable token and origin, in the order of the ids."""
    model, spelling, ids = file.model, Spelling.of(file), by_id(file.token_ids())
    readable = list(map(spelling.readable, ids))
    origins = dict.fromkeys(BYTE_TOKENS if spelling.byte_fallback else (), "byte")
    if isinstance(model, BPE):
        shown = dict(zip(ids, map(quoted, readable), strict=True))
        last_first = reversed(model.merges)
        origins |= {model.product(a, b): f"merge {shown[a]} + {shown[b]}" for a, b in last_first}
    elif isinstance(model, Unigram):
        origins = {piece: f"piece, score {score:g}" for piece, score in model.vocab} | origins
    origins |= {t.content: "special" if t.special else "added" for t in file.added_tokens}
    single = "byte" if spelling.byte_level else "character"
    multiple = "word" if isinstance(model, BPE | WordLevel) else "piece"

    def default(token: str) -> str:
        return multiple if spelling.bare(token)[1:] else single

    return zip(ids.values(), readable, [origins.get(t) or default(t) for t in ids], strict=True)


def vocab_table(file: TokenizerFile) -> str:
    r"""Backslash escapes keep a token in its cell and inert: `\t`, `\\`, and `\=` at the start."""
    ids, tokens, origins = zip(*vocab_rows(file), strict=True)
    column = "\n".join(printable(token.replace("\\", "\\\\")) for token in tokens)
    cells = _FORMULA_START.sub(r"\g<0>\\", column).split("\n")
    return "".join(["id\ttoken\torigin\n", *map("{}\t{}\t{}\n".format, ids, cells, origins)])
