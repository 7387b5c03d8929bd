"""Learn again and again under other weights, until the languages cost the same."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import fsum
from typing import NamedTuple

from tokbuild import progress
from tokbuild.corpus.labels import distinct_labels
from tokbuild.corpus.parallel import languages_of, parallel_texts
from tokbuild.corpus.parity import Parity
from tokbuild.corpus.shares import MIN_WEIGHT, rounded_weight
from tokbuild.corpus.sources import OpenSource
from tokbuild.count.corpus_counts import Share
from tokbuild.count.lazy_counts import Counts
from tokbuild.diagnostics import Diagnostic, TokbuildError, counted
from tokbuild.learn.counted_texts import CountedTexts
from tokbuild.learn.methods import Learned, learn
from tokbuild.learn.weight_search import WeightSearch
from tokbuild.recipe.balance_section import Balance
from tokbuild.recipe.plan import Plan
from tokbuild.system.section import Section, Verbatim

_UNEVEN = 1.1  # with no limit set, a cost ratio that deserves a warning


class _Round(NamedTuple):
    learned: Learned
    shares: list[Share]
    parity: Parity


def balance(plan: Plan, counts: Counts) -> Learned:
    """The method of `balance`, around whichever method the rest of the recipe names."""
    options = plan.recipe.balance if isinstance(plan.recipe.balance, Balance) else Balance()
    plan = replace(plan, recipe=plan.recipe.replace(balance=False))
    texts, languages = parallel_texts(counts.sources), languages_of(counts.sources)
    parallel = CountedTexts(list(texts.values()), counts.threads)

    def train(weights: Sequence[float], number: int) -> _Round:
        counts.reweigh(weights)
        learned = learn(plan, counts)
        parity = Parity.of(dict(zip(texts, parallel.costs(learned.file), strict=True)))
        progress.say(f"Balancing, round {number}: cost ratio {parity.cost_ratio:.3f}")
        return _Round(learned, counts.shares, parity)

    best = first = train((), 1)  # under the weights and shares as written
    sources = list(zip(languages, first.shares, strict=True))
    search = WeightSearch(
        [fsum(s.weight * s.bytes for its, s in sources if its == language) for language in texts],
        options.max_cost_ratio,
    )
    search.record([*first.parity.tokens.values()])
    notes = []
    while not search.is_over:
        factors = dict(zip(texts, search.factors, strict=True))
        weights = [
            max(rounded_weight(s.weight * factors[language]), MIN_WEIGHT) if language else s.weight
            for language, s in sources
        ]
        try:
            latest = train(weights, search.rounds + 1)
        except TokbuildError as error:  # as when `min_frequency` now leaves too few merges
            fault = error.diagnostics[0]
            if not (fault.key and fault.key[0] in plan.recipe.methods):
                raise  # a lack of memory, say, must not decide which round is built
            message = f"balancing stopped early: under other weights, {fault.message}"
            notes.append(replace(fault, message=message, severity="warning"))
            break
        if search.record([*latest.parity.tokens.values()]):
            best = latest
    counts.reweigh([share.weight for share in best.shares])
    counts.shares = best.shares
    notes += _shortfalls(search, best.parity, counts.sources, options.max_cost_ratio)
    sections = best.learned.sections | {
        "balance": _section(first, best, search.rounds, counts.sources)
    }
    return replace(best.learned, notes=best.learned.notes + notes, sections=sections)


def _shortfalls(
    search: WeightSearch, parity: Parity, sources: Sequence[OpenSource], limit: float
) -> Iterator[Diagnostic]:
    """Why the costs are not even, if they are not."""
    if parity.cost_ratio <= limit:
        return
    names, languages = list(parity.tokens), languages_of(sources)
    for index in search.exhausted:
        source = sources[languages.index(names[index])]
        times = parity.tokens[names[index]] / parity.tokens[parity.cheapest]
        yield Diagnostic(
            f"`{source.label}` has too little text to catch up: more weight no longer makes it "
            f"cheaper, and it costs {times:.2f} times the tokens of `{parity.cheapest}`",
            "add text in this language, of the same kind as its `parallel` file",
            source.key,
            severity="warning",
        )
    for index in search.oversupplied:
        source = sources[languages.index(names[index])]
        yield Diagnostic(
            f"`{source.label}` stays cheaper than the other languages, whatever its weight",
            "if other sources are in this language, give them the same `parallel` file; "
            "else raise `vocab_size`, so that the others can catch up",
            source.key,
            severity="warning",
        )
    if not (search.exhausted or search.oversupplied) and (limit > 1 or parity.cost_ratio > _UNEVEN):
        yield Diagnostic(
            f"balancing ended at a cost ratio of {parity.cost_ratio:.3f}: "
            f"`{parity.dearest}` over `{parity.cheapest}`",
            "add text in the dearer language: with few words, its cost moves only in large steps",
            ("balance",),
            severity="warning",
        )


def _section(first: _Round, best: _Round, rounds: int, sources: Sequence[OpenSource]) -> Section:
    title = (
        f"Balanced in {counted(rounds, 'round')}, from a cost ratio of "
        f"{first.parity.cost_ratio:.3f} to {best.parity.cost_ratio:.3f}"
    )
    weights = dict(zip(distinct_labels(sources), (s.weight for s in best.shares), strict=True))
    rows = [
        [Verbatim(label), f"{was.weight:g}", f"{weight:g}"]
        for (label, weight), was in zip(weights.items(), first.shares, strict=True)
    ]
    header = ["source", "weight written", "weight found"]
    return Section(title, [header, *rows], {"weights": weights})
