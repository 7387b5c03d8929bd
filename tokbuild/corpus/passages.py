"""Long documents cut into passages, so that a sample gives every byte the same chance."""

import re
from bisect import bisect_left
from itertools import pairwise

import numpy as np

from tokbuild.corpus.block import Block

PASSAGE_BYTES = 2048

# The last place of each kind at which a cut changes the tokens least, the best kind first: before
# line breaks, before spaces, and between characters.
_CUTS = [
    re.compile(b".+" + place, re.DOTALL)
    for place in (rb"[^\r\n](?=[\r\n])", rb"[^ ](?= )", rb"(?=[^\x80-\xbf])")
]


def in_passages(block: Block, longest: int = PASSAGE_BYTES) -> Block:
    """The same text with no document over `longest` bytes, unless it is one pre-split word."""
    lengths = block.lengths()
    if lengths.max(initial=0) <= longest:
        return block
    block = block.keep(lengths > 0) if block.offsets is None else block
    assert block.offsets is not None
    offsets = block.offsets.tolist()
    if block.sentences is None:
        cuts = [cut for span in pairwise(offsets) for cut in _text_cuts(block.data, *span, longest)]
        return block._replace(offsets=np.array([*cuts, block.size], np.int64))
    sentences = block.sentences.tolist()
    firsts = [word for span in pairwise(sentences) for word in _word_cuts(offsets, *span, longest)]
    return block._replace(sentences=np.array([*firsts, sentences[-1]], np.int64))


def _text_cuts(data: bytearray, start: int, end: int, longest: int) -> list[int]:
    cuts = [start]
    while end - cuts[-1] > longest:
        window = cuts[-1] + longest // 2, cuts[-1] + longest + 1
        found = next(filter(None, (place.match(data, *window) for place in _CUTS)), None)
        cuts.append(found.end() if found else end)
    return cuts


def _word_cuts(offsets: list[int], first: int, end: int, longest: int) -> list[int]:
    cuts = [first]
    while offsets[end] - offsets[cuts[-1]] > longest:
        fitting = bisect_left(offsets, offsets[cuts[-1]] + longest + 1) - 1
        cuts.append(max(fitting, cuts[-1] + 1))
    return cuts
