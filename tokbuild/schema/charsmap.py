"""SentencePiece's normalization table, which `Precompiled` holds in base64.

It is the size of a trie in bytes, the trie as a darts-clone double array of 32-bit units, and then
the replacements, each ended by a NUL.
"""

import base64
import struct
from typing import NamedTuple, Self

_IS_LEAF = 1 << 31
_HAS_LEAF = 0x100


class Charsmap(NamedTuple):
    units: tuple[int, ...]
    replacements: bytes

    @classmethod
    def parse(cls, text: str) -> Self:
        """Raises ValueError or struct.error if it is cut short."""
        data = base64.b64decode(text, validate=True)
        (size,) = struct.unpack_from("<I", data)
        return cls(struct.unpack_from(f"<{size // 4}I", data, 4), data[4 + size :])

    def children(self, index: int) -> int:
        """A node's child for a byte is at this index XOR that byte, and its leaf at this index."""
        unit = self.units[index]
        return index ^ (unit >> 10 << (8 if unit & 0x200 else 0))

    def has_prefix(self, text: str) -> bool:
        """Whether some key of the table starts with `text`."""
        index = 0
        for byte in text.encode():
            index = self.children(index) ^ byte
            if index >= len(self.units) or self.units[index] & (_IS_LEAF | 0xFF) != byte:
                return False
        return True


def is_whole_charsmap(text: str) -> bool:
    """Whether every path through the trie stays inside the table."""
    try:
        units, replacements = table = Charsmap.parse(text)
        replacements.decode()
    except (ValueError, struct.error):
        return False
    if not units or len(units) % 256:
        return False
    for index, unit in enumerate(units):
        if index == 0 or (unit & 0xFF and not unit & _IS_LEAF):
            if (leaf := table.children(index)) >= len(units):
                return False
            if unit & _HAS_LEAF and units[leaf] & ~_IS_LEAF >= len(replacements):
                return False
    return replacements.endswith(b"\0")
