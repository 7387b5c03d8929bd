"""Word counts: what counting makes, and all that learning needs."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokbuild.schema.spelling import spell_bytes, unspell_bytes


class WordCounts(NamedTuple):
    """Distinct, non-empty words after normalizing and splitting, in no particular order."""

    data: NDArray[np.uint8]  # the words end to end, as UTF-8; as raw bytes if `byte_level`
    offsets: NDArray[np.int64]  # [words + 1]: word i is data[offsets[i]:offsets[i + 1]]
    counts: NDArray[np.int64]  # [words]: occurrences times `scale`
    byte_level: bool  # each byte is a symbol, which the vocabulary spells with a stand-in
    scale: int = 1  # what one occurrence at weight 1 counts; above 1 for fractional weights

    @classmethod
    def from_dict(cls, counts: Mapping[str, int], byte_level: bool = False) -> "WordCounts":
        """From words as the library's pre-tokenizer spells them."""
        words = [unspell_bytes(word) if byte_level else word.encode() for word in counts]
        return cls(
            np.frombuffer(bytearray().join(words), np.uint8),
            np.cumsum([0, *map(len, words)], dtype=np.int64),
            np.array(list(counts.values()), np.int64),
            byte_level,
        )

    def to_dict(self) -> dict[str, int]:
        """The reverse of `from_dict`."""
        data, ends = self.data.tobytes(), self.offsets.tolist()
        spell = spell_bytes if self.byte_level else bytes.decode
        counts = enumerate(self.counts.tolist())
        return {spell(data[ends[index] : ends[index + 1]]): count for index, count in counts}
