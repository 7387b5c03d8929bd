"""The search against made-up languages, whose tokens are a formula of their shares."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tokbuild.learn.weight_search import MAX_ROUNDS, WeightSearch

LANGUAGES = st.lists(
    st.tuples(st.integers(3, 9).map(lambda digits: 10**digits), st.integers(8000, 12000)),
    min_size=2,
    max_size=8,
)


def run(sizes, tokens_at, limit=1.0):
    """The finished search, and the tokens and the shares of its best round."""
    search, best = WeightSearch(sizes, limit), None
    while not search.is_over:
        weighted = [size * factor for size, factor in zip(sizes, search.factors, strict=True)]
        assert sum(weighted) == pytest.approx(sum(sizes))
        shares = [size / sum(sizes) for size in weighted]
        tokens = [round(tokens_at(index, share)) for index, share in enumerate(shares)]
        best = (tokens, shares) if search.record(tokens) else best
    return search, *best


@given(LANGUAGES, st.sampled_from([0.08, 0.15, 0.3]))
def test_smooth_costs_become_even_from_any_start(languages, slope):
    sizes, lengths = zip(*languages, strict=True)
    search, tokens, _ = run(sizes, lambda index, share: lengths[index] * share**-slope)
    assert max(tokens) / min(tokens) < 1.02
    assert search.exhausted == search.oversupplied == []


@given(LANGUAGES, st.sampled_from([1.1, 1.3]))
def test_a_limit_is_reached_and_not_far_overshot(languages, limit):
    sizes, lengths = zip(*languages, strict=True)
    search, tokens, _ = run(sizes, lambda index, share: lengths[index] * share**-0.15, limit)
    assert max(tokens) / min(tokens) <= limit
    assert search.rounds == 1 or max(tokens) / min(tokens) > limit - 0.1


@given(st.integers(2, 6), st.randoms(use_true_random=False), st.sampled_from([1.0, 1.2]))
def test_it_ends_whatever_the_costs_do_and_never_keeps_a_worse_round(count, random, limit):
    seen = []

    def tokens_at(index, share):
        seen.append(random.randint(1, 10 ** random.randint(1, 6)))
        return seen[-1]

    search, tokens, _ = run([1000] * count, tokens_at, limit)
    assert search.rounds <= MAX_ROUNDS
    assert max(tokens) / min(tokens) <= max(seen[:count]) / min(seen[:count]) * (1 + 1e-9)


def test_a_language_with_too_little_text_does_not_starve_the_others():
    def tokens_at(index, share):
        return max(5000 * share**-0.2, 12_000 * (index == 0))

    search, tokens, shares = run([10**3, 10**6, 10**7, 10**6], tokens_at)
    assert search.exhausted == [0]
    assert max(tokens[1:]) / min(tokens[1:]) < 1.02
    assert shares[0] < 0.7


def test_a_language_that_other_sources_feed_keeps_some_weight():
    search, _, shares = run([10**6] * 3, lambda index, share: 5000 * share**-0.2 if index else 3000)
    assert (search.exhausted, search.oversupplied) == ([], [0])
    assert shares[0] > 0.01
