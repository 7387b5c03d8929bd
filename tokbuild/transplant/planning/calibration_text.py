"""A corpus as passages that fit a model: some to score on, the rest to calibrate with."""

import itertools
import random
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from tokbuild.corpus.document import text_of
from tokbuild.corpus.sources import OpenSource, open_iterable, open_path
from tokbuild.diagnostics import TokbuildError
from tokbuild.transplant.planning.token_matching import TokenMapping

Corpus = str | Path | Iterable[str]
Task = Literal["next token", "copying", "masked token"]

_SAMPLE_BYTES = 2_000_000
_HELD_OUT_BYTES = 8_000
_PASSAGE_BYTES = 500
_CALIBRATION_TOKENS = 4096
_EMBEDDED_SAME, _EMBEDDED_CHANGED = 16, 48  # passages that keep their tokens, and that do not
# A forward pass over a short line takes as long as one over this many.
_MIN_BYTES, _MIN_TOKENS = 50, 16


class Passages(NamedTuple):
    held_out: list[str]
    rest: list[str]  # in random order


class CalibrationText(NamedTuple):
    """Passages as ids."""

    task: Task
    size: int  # the bytes that are held out
    old: list[list[int]]  # those passages, by each tokenizer
    new: list[list[int]]
    composed_share: float
    unknown_share: float
    calibration: list[list[int]]  # the first of the rest, which calibration runs the model on
    counts: Counter[int]  # of the new ids in all the rest


class ComparisonText(NamedTuple):
    """A sample of the passages as ids, stratified by whether they keep their tokens."""

    passages: int  # in the whole corpus
    same_share: float
    old: list[list[int]]
    new: list[list[int]]
    weights: list[float]  # the share of the corpus that each stands for


def read_documents(corpus: Corpus) -> list[str]:
    source = open_path(corpus) if isinstance(corpus, str | Path) else open_iterable(corpus)
    return sample_documents([source])


def sample_documents(sources: list[OpenSource]) -> list[str]:
    """An equal part from each source."""
    size = _SAMPLE_BYTES // len(sources)
    return [text_of(document) for source in sources for document in source.sample(size)]


def split_corpus(documents: list[str], positions: int | None) -> Passages:
    """`positions` is the model's context length; a token is at least a byte."""
    limit = min(_PASSAGE_BYTES, max(4, positions - 8)) if positions else _PASSAGE_BYTES
    passages = list(
        dict.fromkeys(p for text in documents for p in _chunks(text, limit) if p.strip())
    )
    if len(passages) < 2:
        raise TokbuildError.of(
            "the corpus is too small to calibrate on one part and score on another",
            "give at least a few pages of the text that the model is to read",
        )
    random.Random(0).shuffle(passages)
    costs = itertools.accumulate(max(_MIN_BYTES, len(text.encode())) for text in passages)
    count = max(1, min(len(passages) // 4, sum(cost <= _HELD_OUT_BYTES for cost in costs)))
    return Passages(passages[:count], passages[count:])


def encode_sample(passages: Passages, task: Task, mapping: TokenMapping) -> CalibrationText:
    old, new = (list(map(side.encode, passages.held_out)) for side in (mapping.old, mapping.new))
    composed = _share(new, set(mapping.composed))
    unknown = max(_share(old, {mapping.old.unknown}), _share(new, {mapping.new.unknown}))
    calibration, counts, left = [], Counter[int](), _CALIBRATION_TOKENS
    for ids in map(mapping.new.encode, passages.rest):
        counts.update(ids)
        if left > 0:
            calibration.append(ids[:left])
            left -= max(len(ids), _MIN_TOKENS)
    size = sum(len(text.encode()) for text in passages.held_out)
    return CalibrationText(task, size, old, new, composed, unknown, calibration, counts)


def compare_tokens(passages: Passages, mapping: TokenMapping) -> ComparisonText | None:
    """None if no passage has any tokens."""
    strata: dict[bool, list[tuple[list[int], list[int]]]] = {True: [], False: []}
    for text in passages.held_out + passages.rest:
        old, new = mapping.old.encode(text), mapping.new.encode(text)
        if old and new:
            strata[list(map(mapping.old_to_new.get, old)) == new].append((old, new))
    if not (total := sum(map(len, strata.values()))):
        return None
    sample = ComparisonText(total, len(strata[True]) / total, [], [], [])
    for pairs, limit in zip(strata.values(), (_EMBEDDED_SAME, _EMBEDDED_CHANGED), strict=True):
        for old, new in pairs[:limit]:
            sample.old.append(old)
            sample.new.append(new)
            sample.weights.append(len(pairs) / total / min(limit, len(pairs)))
    return sample


def _share(passages: list[list[int]], ids: set[int | None]) -> float:
    found = [index in ids for passage in passages for index in passage]
    return sum(found) / max(1, len(found))


def _chunks(text: str, limit: int) -> Iterator[str]:
    """Pieces of at most `limit` bytes, cut at a space where there is one."""
    start = 0
    while start < len(text):
        piece = text[start : start + limit].encode()[:limit].decode(errors="ignore")
        if start + len(piece) < len(text) and (space := piece.rfind(" ")) > 0:
            piece = piece[: space + 1]
        yield piece.removesuffix(" ")
        start += len(piece)
