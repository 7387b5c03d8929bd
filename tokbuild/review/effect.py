"""What a change of tokenizer does to sample text, source by source."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, islice, zip_longest

from tokbuild.corpus.parity import Parity
from tokbuild.measure.phrasing import first_difference
from tokbuild.schema.spelling import Spelling
from tokbuild.verify.measurement import Encoded, Measurement, Sample, measure_sample
from tokbuild.verify.metrics import Figures, Meter, ratio

_EXAMPLES = 5
_CONTEXT = 2  # tokens on each side of a difference
_LONGEST_EXAMPLE = 12  # tokens from the first difference on

Splits = tuple[list[str], list[str]]  # a text's readable tokens, old and new


@dataclass(frozen=True)
class ChangedText:
    source: str
    old: list[str]
    new: list[str]


@dataclass(frozen=True)
class SourceEffect:
    split_differently: float  # the share of documents that are cut into other tokens
    ids_differ: float  # the share of documents that get other ids
    old: Figures
    new: Figures


@dataclass(frozen=True)
class Effect(SourceEffect):
    """The effect on all sources together, and on each."""

    source: str  # the kind of sample
    sources: dict[str, SourceEffect]
    old_parity: Parity | None
    new_parity: Parity | None
    examples: list[ChangedText]

    def measurements(self) -> tuple[Measurement, Measurement]:
        old = {label: effect.old for label, effect in self.sources.items()}
        new = {label: effect.new for label, effect in self.sources.items()}
        return (
            Measurement(self.source, self.old, old, self.old_parity),
            Measurement(self.source, self.new, new, self.new_parity),
        )


def effect_on(sample: Sample, old: Meter, new: Meter, old_ids: Encoded, new_ids: Encoded) -> Effect:
    before, after = measure_sample(old, sample, old_ids), measure_sample(new, sample, new_ids)
    renumbered, changed = dict[str, int](), dict[str, list[Splits]]()
    for label in sample.texts:
        pairs = list(zip(old_ids[label], new_ids[label], strict=True))
        splits = ((old.readable(was), new.readable(now)) for was, now in pairs)
        renumbered[label] = sum(was != now for was, now in pairs)
        changed[label] = [(was, now) for was, now in splits if was != now]
    sources = {
        label: SourceEffect(
            ratio(len(changed[label]), len(documents), 6),
            ratio(renumbered[label], len(documents), 6),
            before.sources[label],
            after.sources[label],
        )
        for label, documents in sample.texts.items()
    }
    # One from each source in turn, starting with the one that changes most.
    order = sorted(
        sources, key=lambda s: -abs(ratio(sources[s].new.tokens, sources[s].old.tokens) - 1)
    )
    turns = zip_longest(*(_examples(label, changed[label]) for label in order))
    return Effect(
        ratio(sum(map(len, changed.values())), before.total.documents, 6),
        ratio(sum(renumbered.values()), before.total.documents, 6),
        before.total,
        after.total,
        sample.kind,
        sources,
        before.parity,
        after.parity,
        list(islice(filter(None, chain.from_iterable(turns)), _EXAMPLES)),
    )


def _examples(source: str, changed: Sequence[Splits]) -> Iterator[ChangedText]:
    """From all over the source, and never the same twice."""
    spread = changed[len(changed) // (4 * _EXAMPLES) :: max(1, len(changed) // (2 * _EXAMPLES))]
    found = (ChangedText(source, *_first_difference(*pair)) for pair in spread)
    return iter({repr(example): example for example in found}.values())


def _first_difference(old: list[str], new: list[str]) -> Splits:
    """With a little on each side."""
    first = first_difference(old, new)
    start = max(0, first - _CONTEXT)
    old, new = (tokens[start : first + _LONGEST_EXAMPLE] for tokens in (old, new))
    # End both on the same text, if they have a boundary in common after the difference.
    as_bytes = Spelling(byte_level=True).spell
    old_texts, new_texts = (list(accumulate(map(as_bytes, tokens))) for tokens in (old, new))
    shared = [text for text in old_texts[first - start :] if text in new_texts][: _CONTEXT + 1]
    if shared:
        old, new = old[: old_texts.index(shared[-1]) + 1], new[: new_texts.index(shared[-1]) + 1]
    return old, new
