"""From a pattern's matches to pieces. Text falls into segments: matches, and the gaps between."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from tokbuild.count.pipeline.pieces import Pieces, Spans
from tokbuild.count.utf8 import Numbers
from tokbuild.jit import tight_kernel, unsigned
from tokbuild.jit.intrinsics import pick

GAP, MATCH, _NOTHING = 0, 1, 2


class Rule(NamedTuple):
    """What becomes of segments, as bits."""

    keeps: int  # bit GAP, bit MATCH
    joins: int = 0  # bit 2 * first + second: two such neighbours stay together


def arrange(pieces: Pieces, batches: Iterable[Spans], rule: Rule) -> Iterator[Spans]:
    """The spans that the rule makes of the pieces, given their matches."""
    if rule == Rule(keeps=1 << MATCH):
        yield from batches
        return
    count, end = len(pieces.starts), pieces.ends[-1:]
    cursor = np.array([0, pieces.starts[0], _NOTHING])
    last = np.zeros((3, 0), np.int64)  # if it may still grow, it waits for the next batch
    is_plain = rule == Rule(keeps=1 << GAP | 1 << MATCH)
    # An empty match at the very end brings out the gaps that are left.
    for matches in chain(batches, [Spans(end, end, np.array([count - 1]))]):
        if is_plain and _leave_no_gap(matches, cursor[1]):
            yield matches
            cursor[:2] = matches.owners[-1], matches.ends[-1]
            continue
        most = 2 * len(matches.owners) + matches.owners[-1] - cursor[0] + 2
        spans = np.empty((3, most), np.int64)
        spans[:, : last.shape[1]] = last
        size = _arrange(cursor, last.shape[1], pieces, matches, rule, Spans(*spans))
        ready = max(size - 1, 0) if rule.joins else size
        last = spans[:, ready:size]
        if ready:
            yield Spans(*spans[:, :ready])
    if last.size:
        yield Spans(*last)


def _leave_no_gap(matches: Spans, done: int) -> bool:
    starts, ends, _ = matches
    is_tiled = starts[0] == done and np.array_equal(starts[1:], ends[:-1])
    return is_tiled and bool((starts < ends).all())


@tight_kernel
def _arrange(
    cursor: Numbers, count: int, pieces: Pieces, matches: Spans, rule: Rule, spans: Spans
) -> int:
    r"""Add spans to the `count` that are there, as far as the last match. Returns their number.

    `\d` parts "a12b" into the gap "a", the matches "1" and "2", and the gap "b". If all are kept
    and matches join each other, the spans are "a", "12" and "b".
    """
    piece, done, previous = cursor[0], cursor[1], cursor[2]
    starts, ends, (keeps, joins) = pieces.starts, pieces.ends, rule
    for match in range(len(matches.owners)):
        start, end, owner = matches.starts[match], matches.ends[match], matches.owners[match]
        segment = GAP
        while segment == GAP:
            # Step to the next piece without a branch: it happens every few words, at random.
            moves_on = (piece < owner) & (done == ends[unsigned(piece)])
            piece += moves_on
            done = pick(moves_on, starts[unsigned(piece)], done)
            previous = pick(moves_on, _NOTHING, previous)
            stop = pick(piece < owner, ends[unsigned(piece)], start)
            if done >= stop:
                segment, stop = MATCH, end
            if done < stop:
                is_new = ~joins >> (2 * previous + segment) & 1
                at = unsigned(count)
                spans.starts[at], spans.owners[at] = done, piece
                spans.ends[unsigned(count - 1 + is_new)] = stop
                count += is_new & keeps >> segment
            previous, done = segment, stop
    cursor[0], cursor[1], cursor[2] = piece, done, previous
    return count
