"""Word counts -> a model with a vocabulary of exactly the size asked for."""

from collections.abc import Sequence

import numpy as np

from tokbuild.count.lazy_counts import Counts
from tokbuild.count.words import WordCounts
from tokbuild.diagnostics import Diagnostic, TokbuildError
from tokbuild.learn.alphabet import add_alphabet, choose_alphabet, standalone_characters
from tokbuild.learn.bpe.merge_loop import learn_merges
from tokbuild.learn.bpe.merged_token import joiner
from tokbuild.learn.layout import MAX_CELLS, Sequences, lay_out
from tokbuild.learn.methods import Learned
from tokbuild.learn.unigram.em_loop import learn_pieces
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

_SIZE_KEY = ("trainer", "vocab_size")


def train(plan: Plan, counts: Counts) -> Learned:
    """The method of `trainer`."""
    file, recipe, notes = plan.file, plan.recipe, list[Diagnostic]()
    assert recipe.trainer
    words, added = counts(file), [token.content for token in file.added_tokens]
    trainer = recipe.trainer.replace(initial_alphabet=_alphabet(file, recipe.trainer))
    model = learn_model(words, file.model, trainer, added, threads=counts.threads, pipeline=file)
    if isinstance(model, WordPiece):
        is_fixed = recipe.model is not None and recipe.model.spells_out("max_input_chars_per_word")
        model, notes = fit_word_limit(model, words, is_fixed)
    return Learned(around_learned(file, model, recipe.special_tokens.position == "first"), notes)


def learn_model(
    words: WordCounts,
    model: AnyModel,
    trainer: Trainer,
    added: Sequence[str],
    *,
    threads: int = 1,
    pipeline: TokenizerFile | None = None,
) -> AnyModel:
    """Fill `model`'s empty vocabulary, with ids from 0.

    The `added` tokens count toward the size, but are left out and are never learned.
    `pipeline` spares the vocabulary those affixed characters that it can never produce.
    """
    reserved = frozenset(added)
    if isinstance(model, WordLevel):
        learned: AnyModel = _learn_words(words, model, trainer, reserved)
    else:
        learned = _learn_subwords(words, model, trainer, reserved, threads, pipeline)
    reached = len(learned.vocab) + len(reserved)
    if reached < trainer.vocab_size and not trainer.allow_smaller:
        limits = ("min_frequency", "min_word_count", "max_token_length")
        relax = "".join(f"relax `{name}`, " for name in limits if getattr(trainer, name))
        raise TokbuildError.of(
            f"the corpus fills only {reached} of the {trainer.vocab_size} tokens of `vocab_size`",
            f"set it to {reached} or less, add text, {relax}or set `allow_smaller: true`",
            _SIZE_KEY,
        )
    return learned


def _learn_words(
    words: WordCounts, model: WordLevel, trainer: Trainer, reserved: frozenset[str]
) -> WordLevel:
    size = _room(trainer, reserved, 1, "one word")
    min_count = max(trainer.min_frequency, trainer.min_word_count) * words.scale
    tokens = most_frequent_words(words, size, min_count, trainer.max_token_length, reserved)
    return model.replace(vocab=_numbered(tokens))


def _learn_subwords(
    words: WordCounts,
    model: BPE | WordPiece | Unigram,
    trainer: Trainer,
    reserved: frozenset[str],
    threads: int,
    pipeline: TokenizerFile | None,
) -> AnyModel:
    if isinstance(model, Unigram) and model.byte_fallback:
        # If one of these were unknown, the literal text "<0x41>" would encode as that byte token.
        needed = [*trainer.initial_alphabet, *"<0x>123456789ABCDEF"]
        trainer = trainer.replace(initial_alphabet=needed)
    sequences = Sequences.of(words, threads)
    alphabet = choose_alphabet(sequences, words.byte_level, trainer, reserved, threads)
    if trainer.min_word_count:
        is_common = words.counts >= trainer.min_word_count * words.scale
        sequences = sequences._replace(counts=np.where(is_common, words.counts, 0))
    tokens = [byte for byte in BYTE_TOKENS if falls_back_to_bytes(model) and byte not in reserved]
    alone = standalone_characters(alphabet, pipeline) if pipeline and affixes_of(model)[0] else ()
    ids = add_alphabet(tokens, alphabet, model, reserved, alone)
    advice = "" if words.byte_level else ", or drop rare characters with `character_coverage`"
    size = _room(trainer, reserved, len(tokens), f"{len(tokens)} characters and bytes", advice)
    layout = lay_out(sequences, ids, threads, MAX_CELLS if isinstance(model, Unigram) else size)
    del sequences
    if isinstance(model, Unigram):
        once = int(words.counts.min(initial=words.scale, where=words.counts > 0))
        pieces = learn_pieces(layout, tokens, size, trainer, reserved, once, threads)
        return model.replace(vocab=pieces)
    join = joiner(model, reserved, trainer.max_token_length)
    merges = learn_merges(layout, tokens, size, join, trainer.min_frequency * words.scale, threads)
    if isinstance(model, BPE):
        return model.replace(vocab=_numbered(tokens), merges=merges)
    return model.replace(vocab=_numbered(tokens))


def _room(
    trainer: Trainer, reserved: frozenset[str], needed: int, what: str, advice: str = ""
) -> int:
    """How many tokens the model may have, which must be at least `needed`."""
    smallest = needed + len(reserved)
    if trainer.vocab_size < smallest:
        also = f" and {len(reserved)} special or added" if reserved else ""
        raise TokbuildError.of(
            f"`vocab_size` is {trainer.vocab_size}, but the smallest possible is {smallest}: "
            f"{what}{also}",
            f"set it to {smallest} or more{advice}",
            _SIZE_KEY,
        )
    return trainer.vocab_size - len(reserved)


def _numbered(tokens: list[str]) -> dict[str, int]:
    return {token: number for number, token in enumerate(tokens)}


def _alphabet(file: TokenizerFile, trainer: Trainer) -> list[str]:
    """`initial_alphabet`, plus the white space that a corpus read by line may never contain."""
    spelling = Spelling.of(file)
    if spelling.byte_level:
        return []
    kept = "".join(file.words("a b\tc\nd"))
    spaces = [char for char in (spelling.marker or " ", "\t", "\n") if char in kept]
    return list(dict.fromkeys([*map(spelling.spell, trainer.initial_alphabet), *spaces]))
