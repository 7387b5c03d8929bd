"""Word counts -> a model with a vocabulary of exactly the size asked for."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokbuild.count.lazy_counts import Counts
from tokbuild.count.words import WordCounts
from tokbuild.diagnostics import Diagnostic
from tokbuild.learn.alphabet import (
    add_alphabet,
    choose_alphabet,
    required_characters,
    standalone_characters,
)
from tokbuild.learn.bpe.merge_loop import learn_merges
from tokbuild.learn.bpe.merged_token import joiner
from tokbuild.learn.layout import MAX_CELLS, Sequences, lay_out, token_counts
from tokbuild.learn.methods import Learned
from tokbuild.learn.unigram.em_loop import learn_pieces
from tokbuild.learn.vetoes import token_rules
from tokbuild.learn.vocab_size import model_size, require_filled
from tokbuild.learn.wordlevel import most_frequent_words
from tokbuild.learn.wordpiece_limit import fit_word_limit
from tokbuild.recipe.plan import Plan
from tokbuild.recipe.resolve.numbering import around_learned
from tokbuild.recipe.training import Trainer
from tokbuild.schema.models import (
    BPE,
    BYTE_TOKENS,
    AnyModel,
    Unigram,
    WordLevel,
    WordPiece,
    affixes_of,
    falls_back_to_bytes,
)
from tokbuild.schema.spelling import Spelling
from tokbuild.schema.tokenizer_file import TokenizerFile


class _Trained(NamedTuple):
    model: AnyModel
    merge_uses: NDArray[np.int64] | None = None  # as in `Learned`


def train(plan: Plan, counts: Counts) -> Learned:
    """The method of `trainer`."""
    file, recipe, notes = plan.file, plan.recipe, list[Diagnostic]()
    assert recipe.trainer
    words, added = counts(file), [token.content for token in file.added_tokens]
    model, uses = _learn(words, file.model, recipe.trainer, added, counts.threads, file)
    if isinstance(model, WordPiece):
        is_fixed = recipe.model is not None and recipe.model.spells_out("max_input_chars_per_word")
        model, notes = fit_word_limit(model, words, is_fixed)
    is_unweighted = counts.unweighted() is counts
    return Learned(with_learned(plan, model), notes, merge_uses=uses if is_unweighted else None)


def with_learned(plan: Plan, model: AnyModel) -> TokenizerFile:
    """The plan's pipeline with a new model, and the special and added tokens numbered around it."""
    return around_learned(plan.file, model, plan.recipe.special_tokens.position == "first")


def learn_model(
    words: WordCounts,
    model: AnyModel,
    trainer: Trainer,
    added: Sequence[str],
    *,
    threads: int = 1,
    pipeline: TokenizerFile | None = None,
    spare: int = 0,
) -> AnyModel:
    """Fill `model`'s empty vocabulary, with ids from 0.

    The `added` tokens count toward the size, but are left out and are never learned.
    `pipeline` spares the vocabulary those affixed characters that it can never produce.
    BPE leaves up to `spare` entries for a second stage, which must then check the size.
    """
    return _learn(words, model, trainer, added, threads, pipeline, spare).model


def _learn(
    words: WordCounts,
    model: AnyModel,
    trainer: Trainer,
    added: Sequence[str],
    threads: int,
    pipeline: TokenizerFile | None,
    spare: int = 0,
) -> _Trained:
    reserved = frozenset(added)
    if isinstance(model, WordLevel):
        trained = _Trained(_learn_words(words, model, trainer, reserved, pipeline))
    else:
        trained = _learn_subwords(words, model, trainer, reserved, threads, pipeline, spare)
    if not spare:
        require_filled(trainer, len(trained.model.vocab) + len(reserved))
    return trained


def numbered(tokens: list[str]) -> dict[str, int]:
    return {token: number for number, token in enumerate(tokens)}


def _learn_words(
    words: WordCounts,
    model: WordLevel,
    trainer: Trainer,
    reserved: frozenset[str],
    pipeline: TokenizerFile | None,
) -> WordLevel:
    size = model_size(trainer, reserved, 1, "one word")
    min_count = max(trainer.min_frequency, trainer.min_word_count) * words.scale
    allows = token_rules(trainer, _spelling(words, pipeline))
    tokens = most_frequent_words(words, size, min_count, allows, reserved)
    return model.replace(vocab=numbered(tokens))


def _learn_subwords(
    words: WordCounts,
    model: BPE | WordPiece | Unigram,
    trainer: Trainer,
    reserved: frozenset[str],
    threads: int,
    pipeline: TokenizerFile | None,
    spare: int,
) -> _Trained:
    required = required_characters(pipeline, trainer) if pipeline else trainer.initial_alphabet
    if isinstance(model, Unigram) and model.byte_fallback:
        # If one of these were unknown, the literal text "<0x41>" would encode as that byte token.
        required = [*required, *"<0x>123456789ABCDEF"]
    trainer, sequences = trainer.replace(initial_alphabet=required), Sequences.of(words, threads)
    alphabet = choose_alphabet(sequences, words.byte_level, trainer, reserved, threads)
    sequences = sequences.at_least(trainer.min_word_count * words.scale)
    tokens = [byte for byte in BYTE_TOKENS if falls_back_to_bytes(model) and byte not in reserved]
    alone = standalone_characters(alphabet, pipeline) if pipeline and affixes_of(model)[0] else ()
    ids = add_alphabet(tokens, alphabet, model, reserved, alone)
    advice = "" if words.byte_level else ", or drop rare characters with `character_coverage`"
    size = model_size(trainer, reserved, len(tokens), f"{len(tokens)} characters and bytes", advice)
    layout = lay_out(sequences, ids, threads, MAX_CELLS if isinstance(model, Unigram) else size)
    del sequences
    allows = token_rules(trainer, _spelling(words, pipeline))
    if isinstance(model, Unigram):
        unit_count = int(words.counts.min(initial=words.scale, where=words.counts > 0))
        pieces = learn_pieces(layout, tokens, size, trainer, reserved, allows, unit_count, threads)
        return _Trained(model.replace(vocab=pieces))
    join, min_count = joiner(model, reserved, allows), trainer.min_frequency * words.scale
    first = len(tokens)
    merges = learn_merges(layout, tokens, size - spare, join, min_count, threads)
    if not isinstance(model, BPE):
        return _Trained(model.replace(vocab=numbered(tokens)))
    # The merge loop leaves every word as the model will encode it, unless it saw only a part of
    # the text, the model takes words whole, or two merges make one token.
    is_partial = trainer.min_word_count or trainer.limit_alphabet or trainer.character_coverage < 1
    is_encoded = not (is_partial or model.ignore_merges) and len(merges) == len(tokens) - first
    uses = token_counts(layout, len(tokens))[first:] // words.scale if is_encoded else None
    return _Trained(model.replace(vocab=numbered(tokens), merges=merges), uses)


def _spelling(words: WordCounts, pipeline: TokenizerFile | None) -> Spelling:
    return Spelling.of(pipeline) if pipeline else Spelling(words.byte_level)
