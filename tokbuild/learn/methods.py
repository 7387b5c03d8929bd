"""The table of learning methods. Each is a function of the plan and of the corpus's counts."""

from dataclasses import dataclass, field, replace
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from tokbuild.count.lazy_counts import Counts
from tokbuild.diagnostics import Diagnostic, refuse
from tokbuild.learn.portable import make_portable
from tokbuild.recipe.steps import flatten
from tokbuild.schema.tokenizer_file import TokenizerFile
from tokbuild.system.section import Section

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from tokbuild.recipe.plan import Plan

# By recipe key; the first whose key is set is run. Only that one's module is imported.
METHODS = {
    "balance": "tokbuild.learn.balance:balance",
    "trainer.superwords": "tokbuild.learn.superwords:train_superwords",
    "pre_tokenizer.as_alphabet": "tokbuild.learn.atoms:train_on_atoms",
    "trainer": "tokbuild.learn.train:train",
    "extend": "tokbuild.learn.extend.new_tokens:extend",
    "prune": "tokbuild.learn.prune:prune",
    "model.vocab": "tokbuild.learn.bpe.derived_merges:complete_merges",
}


@dataclass(frozen=True)
class Learned:
    """A finished tokenizer, and notes for the recipe's author."""

    file: TokenizerFile
    notes: list[Diagnostic] = field(default_factory=list)
    sections: dict[str, Section] = field(default_factory=dict)  # for the report, card and lock
    # How often the corpus, before weights, uses the token of each merge; if learning shows that.
    merge_uses: "NDArray[np.int64] | None" = None


def learn(plan: "Plan", counts: Counts) -> Learned:
    method = next((method for key, method in METHODS.items() if _is_set(plan.recipe, key)), None)
    learned: Learned = resolve_name(method)(plan, counts) if method else Learned(plan.file)
    notes = list(dict.fromkeys(learned.notes + _typed_ids(plan, learned.file)))
    refuse(notes)
    return replace(learned, file=make_portable(plan, learned.file), notes=notes)


def _is_set(section: object, key: str) -> bool:
    """A list of steps has a key if one of its steps does."""
    name, _, rest = key.partition(".")
    value = getattr(section, name, None)
    if not rest:
        return value is not None and value is not False
    return any(
        _is_set(part, rest) for part in (flatten(value) if isinstance(value, list) else [value])
    )


def _typed_ids(plan: "Plan", file: TokenizerFile) -> list[Diagnostic]:
    """A pasted id means nothing to a new vocabulary, but beside an old one it must hold."""
    typed = [item for item in plan.declared if item.entry.id is not None]
    ids = file.token_ids() if typed else {}
    faults = [
        Diagnostic(
            f"`{item.token.content}` gets id {ids[item.token.content]}, not {item.entry.id}",
            "remove `id`: ids follow from the order of the tokens",
            (*item.key, "id"),
        )
        for item in typed
        if item.entry.id != ids[item.token.content]
    ]
    if not (faults and plan.recipe.trainer):
        return faults
    more = f", and {len(faults) - 1} more typed ids differ too" * (len(faults) > 1)
    return [replace(faults[0], message=faults[0].message + more, severity="warning")]
