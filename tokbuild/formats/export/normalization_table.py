"""Normalizers as the table of replacements that SentencePiece calls `precompiled_charsmap`.

The runtime replaces the longest key at each position. The values come from the library's own
normalizer, so the two agree whichever Unicode version each was made with.
"""

import base64
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, groupby, permutations, product

from tokbuild.diagnostics import library_errors
from tokbuild.schema import normalizers
from tokbuild.schema.component import Component, StringPattern
from tokbuild.schema.models import BPE
from tokbuild.schema.normalizers import Precompiled, Replace, UnicodeForm
from tokbuild.schema.tokenizer_file import TokenizerFile
from tokbuild.system.extras import require_extra

# No character outside these ranges has a case, a decomposition or a combining class.
_RANGES = (
    range(1, 0xD800),
    range(0xF900, 0x20000),
    range(0x2F800, 0x2FA20),
    range(0xE0100, 0xE01F0),
)
_HANGUL = range(0xAC00, 0xD7A4)


def normalization_table(steps: list[Component]) -> bytes:
    """Empty if the steps change nothing."""
    tables = [base64.b64decode(s.precompiled_charsmap) for s in steps if isinstance(s, Precompiled)]
    if len(steps) == len(tables) <= 1:
        return b"".join(tables)
    require_extra("sentencepiece", "writing a normalization table")
    from sentencepiece import SentencePieceNormalizer, set_min_log_level
    from sentencepiece.sentencepiece_model_pb2 import NormalizerSpec

    set_min_log_level(2)  # errors only: it would report each step of compiling
    patterns = (step.pattern for step in steps if isinstance(step, Replace))
    replaced = [pattern.String for pattern in patterns if isinstance(pattern, StringPattern)]
    characters = [*map(chr, chain(*_RANGES)), *replaced]
    keys = list(_sequences(characters)) if any(isinstance(s, UnicodeForm) for s in steps) else []
    for table in tables:
        with library_errors("sentencepiece cannot read the table of Precompiled"):
            old = SentencePieceNormalizer(
                normalizer_spec=NormalizerSpec(precompiled_charsmap=table)
            )
            keys += (key for key, _ in old.decompile())
    changed = {char: new for char, new in normalized(steps, characters).items() if new != char}
    by_character = str.maketrans(changed)
    together = normalized(steps, keys).items()
    rules = changed | {key: new for key, new in together if new != key.translate(by_character)}
    if not rules:
        return b""
    with library_errors("sentencepiece cannot compile the normalization table"):
        compiled = SentencePieceNormalizer(norm_map=sorted(rules.items()))
    return bytes(
        NormalizerSpec.FromString(compiled.serialized_normalizer_spec()).precompiled_charsmap
    )


def normalized(steps: list[Component], texts: list[str]) -> dict[str, str]:
    """In one call of the library: NUL passes these steps unchanged, and combines with nothing."""
    file = TokenizerFile(model=BPE()).replace(normalizer=normalizers.Sequence.of(steps))
    results = "".join(file.words("\0".join([*texts, ""]))).split("\0")[:-1]
    return dict(zip(texts, results, strict=True))


def _sequences(characters: list[str]) -> Iterator[str]:
    """The runs of characters that a Unicode normal form may compose or reorder."""
    canonical = normalized([UnicodeForm(type="NFD")], characters)
    compatible = normalized([UnicodeForm(type="NFKD")], characters)
    spellings = defaultdict(list)  # "ｶ" and "カ" are both listed under "カ"
    for char, decomposed in compatible.items():
        spellings[decomposed].append(char)
    marks = [char for char in characters if unicodedata.combining(char)]
    composed = {char: parts for char, parts in canonical.items() if len(parts) > 1}
    accents = {parts[-1] for parts in composed.values()}.intersection(marks)

    for char, parts in composed.items():
        base, rest = parts[0], parts[1:]
        for order in map("".join, permutations(rest)):  # any one mark may be typed last
            yield base + order
            head = base + "".join(mark for mark in rest if mark != order[-1])
            yield from map("".join, product(spellings[head], spellings[order[-1]]))
        if ord(char) not in _HANGUL:  # a further mark may sort before those of the letter
            for mark in (mark for mark in accents if _block(mark) == _block(rest[-1])):
                yield from (char + mark, parts + mark, base + mark + rest)
    for _, block in groupby(marks, _block):
        yield from map("".join, permutations(block, 2))


def _block(char: str) -> int:
    """Marks that are used together lie close together."""
    return ord(char) >> 7
