"""What a list of strings in a record is: words with their spaces, words without, or documents."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np

from tokbuild.corpus.block import PADDING, Block, offsets_of
from tokbuild.diagnostics import TokbuildError, quoted

_LISTS_LOOKED_AT = 200
_LONGEST_MEAN_WORD = 20  # characters
_SPACE = 0x20
# Thai, Lao, Tibetan, Burmese, Khmer, kana and Han, which put no spaces between words.
_UNSPACED = re.compile(
    "[\u0e00-\u109f\u1780-\u17ff\u3000-\u30ff\u3400-\u9fff\uff00-\uff9f\U00020000-\U0003ffff]"
)
_HELP = (
    "set `lists: spaced_words` if a space stands between the words, `lists: words` if nothing "
    "does, or `lists: documents` if each string is a text"
)


def apply_lists(blocks: Iterable[Block], lists: str | None, help: str = _HELP) -> Iterator[Block]:
    """Without `lists`, the first lists must show that they are words as they stood in a text."""
    for block in blocks:
        if block.presplit and lists is None and block.size:
            _refuse_ambiguous(block, help)
            lists = "words"
        if not block.presplit or lists in (None, "words"):
            yield block
        else:
            yield _spaced(block) if lists == "spaced_words" else block._replace(sentences=None)


def _refuse_ambiguous(block: Block, help: str) -> None:
    first = block.keep(np.arange(len(block.lengths())) < _LISTS_LOOKED_AT).documents()
    lists = [words for words in first if len(words) > 1]
    words = [word for one in lists for word in one]
    text = "".join(words)
    pairs = [pair for one in lists for pair in pairwise(one)]
    spaces = sum(left[-1].isspace() or right[0].isspace() for left, right in pairs)
    phrases = sum(len(word.split()) > 1 for word in words)
    if phrases > len(words) / 3 or len(text) > _LONGEST_MEAN_WORD * len(words):
        doubt = "may be several texts or the words of one"
    elif spaces < len(pairs) / 10 and len(_UNSPACED.findall(text)) < len(text) / 10:
        doubt = "does not say whether spaces stand between its words"
    else:
        return
    shown = ", ".join(quoted(word[:20]) for word in lists[0][:4]) + ", ..." * (len(lists[0]) > 4)
    raise TokbuildError.of(f"a list such as [{shown}] {doubt}", help, ("column",))


def _spaced(block: Block) -> Block:
    """With a space before each word but a text's first, unless the word starts with one."""
    assert block.offsets is not None and block.sentences is not None
    text, starts, sizes = block.array(), block.offsets[:-1], np.diff(block.offsets)
    opens_text = np.isin(starts, block.offsets[block.sentences])
    gains = (sizes > 0) & ~opens_text & (text[starts] != _SPACE)
    data = bytearray(np.insert(text[: block.size + PADDING], starts[gains], _SPACE).data)
    return Block(data, len(data) - PADDING, offsets_of(sizes + gains), block.sentences)
