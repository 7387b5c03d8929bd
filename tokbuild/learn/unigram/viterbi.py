"""How often a finished Unigram uses each piece: the library's best path, without its overhead."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokbuild.count.utf8 import Numbers
from tokbuild.jit import helper, tight_kernel
from tokbuild.learn.layout import Sequences
from tokbuild.schema.models import Unigram
from tokbuild.schema.spelling import BYTE_OF_CHARACTER


class _Trie(NamedTuple):
    """Nodes in breadth-first order from the root, 0, so that siblings lie together, sorted."""

    first_child: Numbers
    symbols: Numbers
    ids: Numbers  # -1 where no piece ends


class _Paths(NamedTuple):
    """The best way to each position in a word: its score, and its last piece's start and id."""

    scores: NDArray[np.float64]
    starts: Numbers
    ids: Numbers


def piece_uses(model: Unigram, words: Sequences, byte_level: bool) -> tuple[Numbers, Numbers]:
    """The uses by id, and the words left out because one of their characters is no piece."""
    pieces = [_as_bytes(piece) if byte_level else piece for piece, _ in model.vocab]
    scores = np.array([score for _, score in model.vocab], np.float64)
    size = int(np.diff(words.offsets).max(initial=0)) + 1
    paths = _Paths(np.zeros(size), np.zeros(size, np.int64), np.zeros(size, np.int64))
    uses, is_unknown = np.zeros(len(pieces), np.int64), np.zeros(len(words.counts), np.bool_)
    _count(words, _trie(pieces), scores, paths, uses, is_unknown)
    return uses, np.flatnonzero(is_unknown)


def _as_bytes(piece: str) -> str:
    """A character for each byte. Empty if it is not spelled in bytes, and so never matches."""
    is_spelled = all(ord(char) in BYTE_OF_CHARACTER for char in piece)
    return piece.translate(BYTE_OF_CHARACTER) if is_spelled else ""


def _trie(pieces: Sequence[str]) -> _Trie:
    ids = {piece: id_ for id_, piece in enumerate(pieces)}
    prefixes = {piece[:end] for piece in pieces for end in range(1, len(piece) + 1)}
    nodes = ["", *sorted(sorted(prefixes), key=len)]
    numbers = {node: number for number, node in enumerate(nodes)}
    parents = [numbers[node[:-1]] for node in nodes[1:]]
    return _Trie(
        np.searchsorted(parents, np.arange(len(nodes) + 1)) + 1,
        np.array([0, *(ord(node[-1]) for node in nodes[1:])], np.int64),
        np.array([ids.get(node, -1) for node in nodes], np.int64),
    )


@helper
def _child(trie: _Trie, node: int, symbol: int) -> int:
    """0 if there is none."""
    low, high = trie.first_child[node], trie.first_child[node + 1]
    while high - low > 1:
        middle = (low + high) // 2
        if trie.symbols[middle] <= symbol:
            low = middle
        else:
            high = middle
    return int(low) if low < high and trie.symbols[low] == symbol else 0


@tight_kernel
def _count(
    words: Sequences,
    trie: _Trie,
    scores: NDArray[np.float64],
    paths: _Paths,
    uses: Numbers,
    is_unknown: NDArray[np.bool_],
) -> None:
    for word in range(len(words.counts)):
        first = words.offsets[word]
        length = words.offsets[word + 1] - first
        for end in range(1, length + 1):
            paths.ids[end] = -1
        for start in range(length):
            node = 0
            for end in range(start + 1, length + 1):
                node = _child(trie, node, words.symbols[first + end - 1])
                id_ = trie.ids[node] if node else -1
                is_unknown[word] |= id_ < 0 and end == start + 1
                if not node:
                    break
                if id_ >= 0:
                    score = paths.scores[start] + scores[id_]
                    if paths.ids[end] < 0 or score > paths.scores[end]:  # a tie keeps the longer
                        paths.scores[end], paths.starts[end], paths.ids[end] = score, start, id_
        while length and not is_unknown[word]:
            uses[paths.ids[length]] += words.counts[word]
            length = paths.starts[length]
