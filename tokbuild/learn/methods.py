"""A plan and its word counts to a finished tokenizer, by whichever method the recipe asks for."""

from dataclasses import replace
from typing import TYPE_CHECKING

from tokbuild.diagnostics import Diagnostic, refuse
from tokbuild.recipe.plan import Plan
from tokbuild.recipe.resolve.numbering import after_existing, around_learned
from tokbuild.recipe.training import Extend, Trainer
from tokbuild.schema.models import BPE, WordPiece
from tokbuild.schema.spelling import Spelling
from tokbuild.schema.tokenizer_file import TokenizerFile

if TYPE_CHECKING:
    from tokbuild.count.words import WordCounts

Learned = tuple[TokenizerFile, list[Diagnostic]]


def learn_tokenizer(plan: Plan, words: "WordCounts | None", threads: int) -> Learned:
    """The tokenizer, and notes for the recipe's author. Each method loads only what it needs."""
    recipe, file, notes = plan.recipe, plan.file, list[Diagnostic]()
    if recipe.trainer and words:
        file, notes = _train(plan, recipe.trainer, words, threads)
    elif recipe.extend and plan.base:
        file, notes = _extend(plan, plan.base, recipe.extend, words, threads)
    elif recipe.prune and words:
        from tokbuild.learn.prune import prune_tokenizer

        file = prune_tokenizer(file, words, recipe.prune, plan.definition.wrapper.roles.values())
    elif isinstance(file.model, BPE) and recipe.model and _lacks_merges(recipe.model):
        from tokbuild.learn.bpe.derived_merges import derive_merges

        merges = derive_merges(file.model, [token.content for token in file.added_tokens])
        file = file.replace(model=file.model.replace(merges=merges))
    notes += _typed_ids(plan, file)
    refuse(notes)
    return file, notes


def _lacks_merges(written: object) -> bool:
    return getattr(written, "vocab", None) is not None and getattr(written, "merges", ()) is None


def _train(plan: Plan, trainer: Trainer, words: "WordCounts", threads: int) -> Learned:
    from tokbuild.learn.train import learn_model
    from tokbuild.learn.word_limit import fit_word_limit

    file, written, notes = plan.file, plan.recipe.model, list[Diagnostic]()
    set_aside = [token.content for token in file.added_tokens]
    trainer = trainer.replace(initial_alphabet=_alphabet(file, trainer))
    model = learn_model(words, file.model, trainer, set_aside, threads=threads, pipeline=file)
    if isinstance(model, WordPiece):
        is_fixed = written is not None and written.spells_out("max_input_chars_per_word")
        model, notes = fit_word_limit(model, words, is_fixed)
    return around_learned(file, model, plan.recipe.special_tokens.position == "first"), notes


def _alphabet(file: TokenizerFile, trainer: Trainer) -> list[str]:
    """Those asked for, and the white space that the pipeline keeps, which lines do not show."""
    spelling = Spelling.of(file)
    if spelling.byte_level:
        return []
    kept = "".join(file.words("a b\tc\nd"))
    spaces = [char for char in (spelling.marker or " ", "\t", "\n") if char in kept]
    return list(dict.fromkeys([*map(spelling.spell, trainer.initial_alphabet), *spaces]))


def _extend(
    plan: Plan, base: TokenizerFile, options: Extend, words: "WordCounts | None", threads: int
) -> Learned:
    """The recipe's own tokens wait outside, so that their ids follow the learned ones."""
    from tokbuild.learn.extend.new_tokens import extend_tokenizer

    old_ids = base.token_ids()
    old = [token for token in plan.file.added_tokens if token.content in old_ids]
    start = plan.file.replace(added_tokens=old, post_processor=None, padding=None)
    extended, notes = extend_tokenizer(start, words, options, threads=threads)
    file = plan.file.replace(pre_tokenizer=extended.pre_tokenizer)
    return after_existing(file, extended.model), list(notes)


def _typed_ids(plan: Plan, file: TokenizerFile) -> list[Diagnostic]:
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
