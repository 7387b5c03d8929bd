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
    readable = Spelling.of(file).all_readable(ids)
    return zip(ids.values(), readable, _origins(file, ids, _escaped(readable)), strict=True)


def vocab_table(file: TokenizerFile) -> str:
    r"""Backslash escapes keep a token in its cell and inert: `\t`, `\\`, and `\=` at the start."""
    ids = by_id(file.token_ids())
    column = _escaped(Spelling.of(file).all_readable(ids))
    cells = _FORMULA_START.sub(r"\g<0>\\", f"\n{column}").split("\n")[1:]
    rows = zip(ids.values(), cells, _origins(file, ids, column), strict=True)
    return "".join(["id\ttoken\torigin\n", *[f"{n}\t{cell}\t{how}\n" for n, cell, how in rows]])


def _escaped(readable: Sequence[str]) -> str:
    """One string with a line for each token, which is far quicker to rewrite than a list."""
    doubled = (token.replace("\\", "\\\\") for token in readable)
    return "\n".join([token if token.isprintable() else printable(token) for token in doubled])


def _origins(file: TokenizerFile, ids: dict[str, int], column: str) -> list[str]:
    """By id, which has no gaps: a list is quicker than a dictionary of a million tokens."""
    model, spelling, origins = file.model, Spelling.of(file), [""] * len(ids)
    if isinstance(model, BPE):
        shown, (parts, products, _) = column.replace('"', '\\"').split("\n"), model.merge_ids()
        # Last first, so that a token's first merge is the one that stays.
        for made, left, right in zip(products[::-1], parts[-2::-2], parts[::-2], strict=True):
            origins[made] = f'merge "{shown[left]}" + "{shown[right]}"'
    elif isinstance(model, Unigram):
        origins[: len(model.vocab)] = [f"piece, score {score:g}" for _, score in model.vocab]
    for token in ids.keys() & (BYTE_TOKENS if spelling.byte_fallback else ()):
        if not origins[ids[token]].startswith("merge"):
            origins[ids[token]] = "byte"
    for added in file.added_tokens:
        origins[added.id] = "special" if added.special else "added"
    single = "byte" if spelling.byte_level else "character"
    multiple = "word" if isinstance(model, BPE | WordLevel) else "piece"
    return [
        origin or (multiple if spelling.bare(token)[1:] else single)
        for token, origin in zip(ids, origins, strict=True)
    ]
