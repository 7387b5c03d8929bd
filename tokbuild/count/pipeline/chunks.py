"""Cutting documents into chunks at safe points: those that no step of the pipeline looks across.

This loop and the table's see every byte of the corpus. All else sees only distinct chunks.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from tokbuild.corpus.block import Block
from tokbuild.count.utf8 import Bytes, Numbers, decode, first_bits, step_back
from tokbuild.jit import signed, tight_kernel, unsigned
from tokbuild.jit.intrinsics import WINDOW, between, lowest_bit

CHUNKS_AT_ONCE = 1 << 18  # those of a whole block, as a rule

# A point is a candidate if a space or control character follows something else or, for the many
# patterns that allow it, if punctuation up to `/` follows an ASCII word. Its verdict is one of:
_UNASKED, _UNSAFE, _SAFE, _LINE_END = range(4)
_SPACE, _SLASH, _LINE_FEED, _RETURN = b" /\n\r"
_LONGEST_WHILE_ASKING = 1 << 14  # a chunk may grow this long while questions wait
_LAST_CODE = 0xFFFF  # stands for all higher code points too, after which nothing is cut


class _Text(NamedTuple):
    data: Bytes
    bounds: Numbers  # of the documents
    is_lines: bool  # line ends part documents too
    at_punctuation: bool


class Chunker:
    def __init__(self, is_safe: Callable[[str, str], bool]) -> None:
        self._is_safe, self._at_punctuation = is_safe, is_safe("a", ",")
        # [whether the text is raw lines, the byte after the point, the code point before it]
        self._verdicts = np.zeros((2, _SLASH + 1, _LAST_CODE + 1), np.uint8)
        self._verdicts[1, [_LINE_FEED, _RETURN]] = _LINE_END

    def cut(self, block: Block, found: Numbers) -> Iterator[tuple[int, int]]:
        """Fill `found`, again and again, and yield how many chunks its two halves hold.

        Its shape is [starts or ends, whether the chunk starts a document, CHUNKS_AT_ONCE].
        """
        is_lines = block.offsets is None
        bounds = np.array([0, block.size]) if block.offsets is None else block.offsets
        verdicts, asked = self._verdicts[int(is_lines)], np.empty(1 << 12, np.int64)
        starts, ends = found.reshape(2, -1)
        text = _Text(block.array(), bounds, is_lines, self._at_punctuation)
        cursor = np.array([0, bounds[0], bounds[0], 1])
        while cursor[0] < len(bounds) - 1:
            inner, opening, questions = _cut(cursor, text, verdicts, starts, ends, asked)
            for question in asked[:questions].tolist():
                byte, code = divmod(question, _LAST_CODE + 1)
                if code != _LAST_CODE and self._is_safe(chr(code), chr(byte)):
                    verdicts[byte, code] = _SAFE
            yield inner, opening


@tight_kernel
def _cut(
    cursor: Numbers, text: _Text, verdicts: Bytes, starts: Numbers, ends: Numbers, asked: Numbers
) -> tuple[int, int, int]:
    r"""List chunks until the lists are full. Returns how many of each kind, and of questions.

    Under GPT-2's pattern the lines "to be,  or\nnot" give " be", "," and "  or", and in the second
    half of the lists "to" and "not", which start documents. A point that has no verdict yet
    is left uncut, which is always right, and is listed in `asked`.
    """
    data, bounds, is_lines, at_punctuation = text
    document, base, start, opens = cursor[0], cursor[1], cursor[2], cursor[3]
    half, inner, opening, questions, one = len(starts) // 2, 0, 0, 0, unsigned(1)
    while document < len(bounds) - 1 and max(inner, opening) + WINDOW < half:
        if questions + WINDOW > len(asked) or (questions and base - start > _LONGEST_WHILE_ASKING):
            break
        first, end = bounds[document], bounds[document + 1]
        last = data[unsigned(base - 1)] if base > first else 0
        after_text = ~between(data, base, 0, _SPACE) << one | unsigned(last > _SPACE)
        candidates = between(data, base, 0, _SPACE) & after_text
        if at_punctuation:
            after_ascii = between(data, base, _SLASH + 1, 0x7F) << one | unsigned(
                _SLASH < last < 0x80
            )
            candidates |= between(data, base, 0, _SLASH) & after_ascii
        if is_lines:
            candidates |= between(data, base, _LINE_FEED, _LINE_FEED)
            candidates |= between(data, base, _RETURN, _RETURN)
        candidates &= first_bits(end - base)
        while candidates:
            point = base + lowest_bit(candidates)
            candidates &= candidates - one
            byte, code = data[unsigned(point)], signed(data[unsigned(max(point - 1, 0))])
            if code >= 0x80:
                code = min(decode(data, step_back(data, point))[0], _LAST_CODE)
            verdict = verdicts[byte, unsigned(code)]
            if verdict < _SAFE:
                if verdict == _UNASKED:
                    verdicts[byte, unsigned(code)] = _UNSAFE
                    asked[questions] = byte * (_LAST_CODE + 1) + code
                    questions += 1
                continue
            # No branch: neither a line's end nor an empty chunk can be predicted.
            at = unsigned(half + opening if opens else inner)
            starts[at], ends[at] = start, point
            opening += (point > start) & opens
            inner += 1 - opens
            opens = signed(verdict) - _SAFE
            start = point + opens
        base += WINDOW
        if base >= end:
            at = unsigned(half + opening if opens else inner)
            starts[at], ends[at] = start, end
            opening += (end > start) & opens
            inner += 1 - opens
            document, base, start, opens = document + 1, end, end, 1
    cursor[0], cursor[1], cursor[2], cursor[3] = document, base, start, opens
    return inner, opening, questions
