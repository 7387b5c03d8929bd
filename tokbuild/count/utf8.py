"""UTF-8 text inside kernels: wide loads, decoding, and the check that it is valid.

Every buffer has PADDING spare bytes after its text, so that a wide load may run past the end.
"""

import numpy as np
from numpy.typing import NDArray

from tokbuild.corpus.block import PADDING
from tokbuild.jit import helper, signed, tight_kernel, unsigned
from tokbuild.jit.intrinsics import WINDOW, between, load, store

Bytes = NDArray[np.uint8]
Numbers = NDArray[np.int64]


def room_for(size: int) -> Bytes:
    return np.empty(size + PADDING, np.uint8)


@helper
def first_bits(count: int) -> int:
    """A mask of the first `count` bytes of a window."""
    return ~unsigned(0) if count >= WINDOW else (unsigned(1) << unsigned(count)) - unsigned(1)


@helper
def copy(target: Bytes, at: int, source: Bytes, start: int, end: int) -> int:
    """Copy source[start:end], and up to 16 bytes more, to target[at:]. Returns where it ends."""
    offset = 0
    while True:
        store(target, at + offset, load(source, start + offset))
        store(target, at + offset + 8, load(source, start + offset + 8))
        offset += 16
        if offset >= end - start:
            return at + end - start


@helper
def decode(data: Bytes, index: int) -> tuple[int, int]:
    """The code point that starts at data[index], and its size: CE B1 -> (0x3B1, 2)."""
    word = signed(load(data, index))
    first, second, third = word & 0xFF, word >> 8 & 0x3F, word >> 16 & 0x3F
    if first < 0x80:
        return first, 1
    if first < 0xE0:
        return (first & 0x1F) << 6 | second, 2
    if first < 0xF0:
        return (first & 0x0F) << 12 | second << 6 | third, 3
    return (first & 0x07) << 18 | second << 12 | third << 6 | word >> 24 & 0x3F, 4


@helper
def step_back(data: Bytes, index: int) -> int:
    """Where the character before data[index] starts."""
    index -= 1
    while data[unsigned(index)] & 0xC0 == 0x80:
        index -= 1
    return index


@tight_kernel
def is_utf8(data: Bytes, size: int) -> bool:
    """Whether data[:size] is valid UTF-8.

    The bytes that continue a character must be just those that its first byte announces: for
    41 E2 82 AC, the masks of first bytes (0b0010) shifted by one and by two give 0b1100.
    """
    one, faults, owed = unsigned(1), unsigned(0), unsigned(0)
    for base in range(0, size + 1, WINDOW):
        text = first_bits(size - base)
        if not (between(data, base, 0x80, 0xFF) & text | owed):
            continue
        two = between(data, base, 0xC2, 0xF4) & text  # the character has at least two bytes
        three, four = between(data, base, 0xE0, 0xF4) & two, between(data, base, 0xF0, 0xF4) & two
        announced = owed | two << one | three << unsigned(2) | four << unsigned(3)
        owed = two >> unsigned(63) | three >> unsigned(62) | four >> unsigned(61)
        faults |= announced ^ between(data, base, 0x80, 0xBF) & text
        faults |= between(data, base, 0xC0, 0xFF) & text & ~two
        # Forms that are too long, surrogates, and numbers above U+10FFFF.
        faults |= three & (
            between(data, base, 0xE0, 0xE0) & between(data, base + 1, 0x80, 0x9F)
            | between(data, base, 0xF0, 0xF0) & between(data, base + 1, 0x80, 0x8F)
            | between(data, base, 0xED, 0xED) & between(data, base + 1, 0xA0, 0xBF)
            | between(data, base, 0xF4, 0xF4) & between(data, base + 1, 0x90, 0xBF)
        )
    return not (faults | owed)
