"""vocab.tsv: each token as readable text, and how it was made."""

import re
from collections.abc import Iterator, Sequence

from tokbuild.diagnostics import printable
from tokbuild.schema.models import BPE, BYTE_TOKENS, Unigram, WordLevel, by_id
from tokbuild.schema.spelling import Spelling
from tokbuild.schema.tokenizer_file import TokenizerFile

# First characters that make a spreadsheet read a cell as a formula or as a quoted field.
_FORMULA_START = re.compile(r"""\n *+(?=[-=+@"'])""")


def vocab_rows(file: TokenizerFile) -> Iterator[tuple[int, str, str]]:
    """Id, readable token and origin, in the order of the ids."""
    ids = by_id(file.token_ids())
    readable = list(map(Spelling.of(file).readable, ids))
    return zip(ids.values(), readable, _origins(file, ids, _escaped(readable)), strict=True)


def vocab_table(file: TokenizerFile) -> str:
    r"""Backslash escapes keep a token in its cell and inert: `\t`, `\\`, and `\=` at the start."""
    ids = by_id(file.token_ids())
    column = _escaped(list(map(Spelling.of(file).readable, ids)))
    cells = _FORMULA_START.sub(r"\g<0>\\", f"\n{column}").split("\n")[1:]
    rows = zip(ids.values(), cells, _origins(file, ids, column), strict=True)
    return "".join(["id\ttoken\torigin\n", *[f"{n}\t{cell}\t{how}\n" for n, cell, how in rows]])


def _escaped(readable: Sequence[str]) -> str:
    """One string with a line for each token, which is far quicker to rewrite than a list."""
    doubled = (token.replace("\\", "\\\\") for token in readable)
    return "\n".join([token if token.isprintable() else printable(token) for token in doubled])


def _origins(file: TokenizerFile, ids: dict[str, int], column: str) -> list[str]:
    model, spelling = file.model, Spelling.of(file)
    origins = {ids[t]: "byte" for t in BYTE_TOKENS if spelling.byte_fallback and t in ids}
    if isinstance(model, BPE):
        shown = dict(zip(ids.values(), column.replace('"', '\\"').split("\n"), strict=True))
        # Last first, so that a token's first merge is the one that stays.
        parts, products = model.merge_ids().parts[::-1], model.merge_ids().products[::-1]
        merges = zip(products, parts[1::2], parts[::2], strict=True)
        origins |= {n: f'merge "{shown[left]}" + "{shown[right]}"' for n, left, right in merges}
    elif isinstance(model, Unigram):
        scores = enumerate(model.vocab)
        origins = {n: f"piece, score {score:g}" for n, (_, score) in scores} | origins
    origins |= {t.id: "special" if t.special else "added" for t in file.added_tokens}
    single = "byte" if spelling.byte_level else "character"
    multiple = "word" if isinstance(model, BPE | WordLevel) else "piece"
    return [
        origins.get(n) or (multiple if spelling.bare(token)[1:] else single)
        for token, n in ids.items()
    ]
