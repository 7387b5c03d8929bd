"""New tokens for an existing tokenizer, whose ids all stay. See docs/extending.md."""

import math

import numpy as np

from tokbuild import progress
from tokbuild.count.lazy_counts import Counts
from tokbuild.count.words import WordCounts
from tokbuild.diagnostics import Diagnostic, TokbuildError
from tokbuild.learn.bpe.continuation import continue_merging
from tokbuild.learn.bpe.merged_token import joiner
from tokbuild.learn.extend.candidates import fragmentation_warnings, token_filter
from tokbuild.learn.extend.whole_words import appended, with_words
from tokbuild.learn.layout import Sequences, symbol_counts
from tokbuild.learn.methods import Learned
from tokbuild.learn.segmenting import not_text, segment
from tokbuild.learn.superwords import has_superwords, word_by_word
from tokbuild.learn.vetoes import token_rules
from tokbuild.recipe.plan import Plan
from tokbuild.recipe.resolve.numbering import after_existing
from tokbuild.recipe.rules.method_rules import has_phrase_preset
from tokbuild.recipe.training import Extend
from tokbuild.schema.models import (
    BPE,
    AnyModel,
    Merge,
    Unigram,
    WordLevel,
    affixes_of,
    falls_back_to_bytes,
    ids_of,
)
from tokbuild.schema.spelling import BYTE_CHARACTERS, Spelling, affixed_forms
from tokbuild.schema.tokenizer_file import TokenizerFile

_CANDIDATES = 2  # for each token that WordPiece or Unigram keeps
_RARE = 1e-6  # a character with a lower share is left to the byte fallback


def extend(plan: Plan, counts: Counts) -> Learned:
    """The method of `extend`. The recipe's own tokens get their ids after the learned ones."""
    assert plan.base and plan.recipe.extend
    options = plan.recipe.extend.replace(words=plan.words)  # with the files read
    old_ids = plan.base.token_ids()
    old = [token for token in plan.file.added_tokens if token.content in old_ids]
    start = plan.file.replace(added_tokens=old, post_processor=None, padding=None)
    # A base that could have had superwords and has none gets none, as with `superwords: 0`.
    is_by_word = has_phrase_preset(start) and not plan.recipe.spells_out("pre_tokenizer")
    is_by_word = is_by_word and not has_superwords(start)
    if options.words or is_by_word:  # a build then counts the tokens under another pipeline
        counts.expect_recount()
    pipeline = word_by_word(plan.file) if is_by_word else plan.file
    words = counts(pipeline) if options.needs_corpus else None
    extended, notes = extend_tokenizer(start, words, options, threads=counts.threads)
    file = plan.file.replace(pre_tokenizer=extended.pre_tokenizer)
    return Learned(after_existing(file, extended.model), list(notes))


def extend_tokenizer(
    base: TokenizerFile, words: WordCounts | None, options: Extend, threads: int = 1
) -> tuple[TokenizerFile, list[Diagnostic]]:
    """The extended tokenizer, and notes for the recipe's author."""
    # The library numbers added tokens after the vocabulary, so they would move if left outside.
    known = ids_of(base.model)
    outside = sorted((t.id, t.content) for t in base.added_tokens if t.content not in known)
    file = base.replace(model=appended(base.model, list(dict.fromkeys(t for _, t in outside))))
    notes: list[Diagnostic] = []
    if options.new_tokens and words is not None:
        notes += fragmentation_warnings(words)
        model = _Extension(file, words, options, threads).learn(options.new_tokens)
        learned = len(model.vocab) - len(file.model.vocab)
        if learned < options.new_tokens and not options.allow_smaller:
            limits = ("min_frequency", "scripts", "exclude")
            relax = "".join(f"relax `{name}`, " for name in limits if getattr(options, name))
            short = Diagnostic(
                f"the corpus gives only {learned} of the {options.new_tokens} `new_tokens`",
                f"ask for fewer, add text, {relax}or set `allow_smaller: true`",
                ("extend", "new_tokens"),
            )
            raise TokbuildError(short, *notes)
        file = file.replace(model=model)
    if options.words:
        file, more = with_words(file, list(map(str, options.words)))
        notes += more
    return file, notes


class _Extension:
    def __init__(
        self, file: TokenizerFile, words: WordCounts, options: Extend, threads: int
    ) -> None:
        self.base, self.words, self.threads = file.model, words, threads
        self.reserved = not_text(file)
        self.min_count = max(1, options.min_frequency * words.scale)
        self.allows = token_filter(file, options.scripts)
        self.allows_text = token_rules(options, Spelling.of(file))

    def learn(self, count: int) -> AnyModel:
        if isinstance(self.base, WordLevel):
            words = filter(self.allows_text, self._most_frequent(self.words.to_dict()))
            return appended(self.base, list(words)[:count])
        characters = self._characters()[: (count + 1) // 2]
        model, count = appended(self.base, characters), count - len(characters)
        if isinstance(model, BPE):
            tokens, merges = self._merge(model, count)
            return appended(model, tokens).replace(merges=model.merges + merges)
        # These models need no intermediate tokens, so only the most used ones stay.
        tokens, merges = self._merge(model, _CANDIDATES * count)
        trial = appended(model, tokens, _scores_by_parts(model, merges))
        used = symbol_counts(segment(trial, self.words), len(trial.vocab))
        counts = dict(zip(tokens, used[len(model.vocab) :].tolist(), strict=True))
        kept = set(sorted(tokens, key=lambda token: -counts[token])[:count])
        total = max(1, int(used.sum()))
        scores = {token: math.log(max(1, counts[token]) / total) for token in kept}
        return appended(model, [token for token in tokens if token in kept], scores)

    def _merge(self, model: AnyModel, count: int) -> tuple[list[str], list[Merge]]:
        with progress.stage("Splitting with the base"):
            encoded = segment(model, self.words, self.threads)
        join = joiner(model, self.reserved, self.allows_text)

        def join_if_allowed(left: str, right: str) -> str | None:
            merged = join(left, right)
            return merged if merged and self.allows(merged) else None

        return continue_merging(
            model, encoded, count, join_if_allowed, self.reserved, self.min_count, self.threads
        )

    def _characters(self) -> list[str]:
        """The corpus's characters that the base lacks, in each form, the most frequent first."""
        totals = symbol_counts(Sequences.of(self.words, self.threads))
        floor = totals.sum() * _RARE if falls_back_to_bytes(self.base) else 0
        prefix, suffix = affixes_of(self.base)
        counts: dict[str, int] = {}
        for symbol in np.flatnonzero(totals > floor).tolist():
            char = BYTE_CHARACTERS[symbol] if self.words.byte_level else chr(symbol)
            forms = affixed_forms(char, prefix, suffix)
            counts |= dict.fromkeys(forms, int(totals[symbol]))
        return self._most_frequent(counts)

    def _most_frequent(self, counts: dict[str, int]) -> list[str]:
        known = ids_of(self.base)
        new = [t for t, count in counts.items() if count >= self.min_count and t not in known]
        return sorted(filter(self.allows, new), key=lambda token: (-counts[token], token))


def _scores_by_parts(model: AnyModel, merges: list[Merge]) -> dict[str, float]:
    """A first guess: each piece is a little rarer than the rarer of its parts."""
    if not isinstance(model, Unigram):
        return {}
    scores = dict(model.vocab)
    for left, right in merges:
        scores[left + right] = min(scores[left], scores[right]) - 1
    return scores
