"""Whether `share`, `parallel` and `balance` add up to a mixture of sources."""

import math
from collections.abc import Iterator, Sequence

from tokbuild.corpus.parallel import parallel_texts
from tokbuild.corpus.sources import OpenSource
from tokbuild.diagnostics import Diagnostic, collecting, refuse
from tokbuild.recipe.model import Recipe

_ROUNDING = 0.0101  # lets three sources have 0.33 each
_ADD_PARALLEL = "give each language's source a `parallel` file with the same content"


def check_mixture(
    recipe: Recipe, corpus: Sequence[OpenSource], evaluation: Sequence[OpenSource]
) -> None:
    faults = [*_share_faults(corpus), *_balance_faults(recipe, corpus)]
    for sources in (corpus, evaluation):
        with collecting(faults):
            parallel_texts(sources)
    if recipe.expect.max_cost_ratio and not any(s.parallel for s in (*corpus, *evaluation)):
        message = "there is no parallel text to measure `max_cost_ratio` on"
        faults.append(Diagnostic(message, _ADD_PARALLEL, ("expect", "max_cost_ratio")))
    refuse(faults)


def _share_faults(corpus: Sequence[OpenSource]) -> Iterator[Diagnostic]:
    sharing = [source for source in corpus if source.source.share]
    if not sharing:
        return
    total, key = math.fsum(s.source.share or 0 for s in sharing), (*sharing[-1].key, "share")
    if len(sharing) == len(corpus) and abs(total - 1) > _ROUNDING:
        help = "make them add up to 1, or leave out one `share`: that source takes the rest"
        yield Diagnostic(f"every source has a `share`, and they add up to {total:g}", help, key)
    elif len(sharing) < len(corpus) and round(total, 9) >= 1:
        message = f"the shares add up to {total:g}, which leaves nothing for the other sources"
        yield Diagnostic(message, "keep their sum below 1", key)


def _balance_faults(recipe: Recipe, corpus: Sequence[OpenSource]) -> Iterator[Diagnostic]:
    if not recipe.balance:
        return
    if not recipe.needs_corpus:
        message = "`balance` weighs the corpus, and this recipe learns nothing from one"
        help = "add `trainer`, `extend.new_tokens` or `prune`, or remove `balance`"
        yield Diagnostic(message, help, ("balance",))
    elif not any(source.parallel for source in corpus) and any(s.parallel for s in recipe.corpus):
        message = "`corpus=` takes the place of the sources that `balance` is to weigh"
        yield Diagnostic(message, "leave out `corpus=`, or remove `balance`", ("balance",))
    elif not any(source.parallel for source in corpus):
        message = "`balance` needs parallel text, and no source of `corpus` has any"
        yield Diagnostic(message, _ADD_PARALLEL, ("balance",))
