"""How often a corpus uses each token, before weights, and which learned tokens it hardly uses."""

from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokbuild import progress
from tokbuild.count.lazy_counts import Counts
from tokbuild.count.utf8 import Numbers
from tokbuild.count.words import WordCounts
from tokbuild.diagnostics import quoted
from tokbuild.learn.layout import Sequences, symbol_counts
from tokbuild.learn.methods import Learned
from tokbuild.learn.segmenting import not_text, segment, segment_texts
from tokbuild.learn.superwords import has_superwords, word_by_word
from tokbuild.learn.unigram.viterbi import piece_uses
from tokbuild.recipe.plan import Plan
from tokbuild.recipe.rules.method_rules import lets_words_through
from tokbuild.recipe.training import SAMPLE_BYTES
from tokbuild.schema.models import BPE, AnyModel, Unigram, affixes_of, ids_of
from tokbuild.schema.spelling import Spelling
from tokbuild.schema.tokenizer_file import TokenizerFile
from tokbuild.system.section import Section, Verbatim

RARE_BELOW = 10  # uses

_LONGEST_WORD = 1 << 18  # bytes
_EXAMPLES = 5
_EXAMPLE_LENGTH = 24


class TokenUses(NamedTuple):
    by_id: NDArray[np.int64]  # of the model's tokens; added tokens never reach the model
    is_estimate: bool = False


@dataclass(frozen=True)
class RareTokens:
    learned: int  # all tokens but the alphabet, the added ones and a base's
    unused: int
    rare: int  # those used fewer than `RARE_BELOW` times, the unused included
    unused_examples: list[str]
    rare_examples: list[str]  # none of them unused
    is_estimate: bool

    @property
    def share(self) -> float:
        return self.rare / (self.learned or 1)

    def section(self) -> Section:
        kinds = [
            ("never", self.unused, self.unused_examples),
            (f"1 to {RARE_BELOW - 1} times", self.rare - self.unused, self.rare_examples),
        ]
        rows = [
            [name, f"{count:,}", f"{count / (self.learned or 1):.2%}", Verbatim(" ".join(shown))]
            for name, count, shown in kinds
        ]
        return Section(
            f"Rare tokens, of {self.learned:,} learned" + " (estimated)" * self.is_estimate + ":",
            [["used", "tokens", "share", "such as"], *rows],
            {"rare_tokens": round(self.share, 6), "rare": self.rare, "unused": self.unused},
        )


def rare_token_sections(plan: Plan, learned: Learned, counts: Counts) -> dict[str, Section]:
    """For a build's report, if the vocabulary was learned from the corpus."""
    if not plan.recipe.needs_corpus:
        return {}
    base = plan.base if plan.recipe.extend else None
    model, uses = learned.file.model, learned.merge_uses
    if isinstance(model, BPE) and model.merges and uses is not None:
        by_id = np.zeros(len(model.vocab), np.int64)  # only merged tokens count as learned
        by_id[model.vocab[model.product(*model.merges[0])] :][: len(uses)] = uses
        found = rare_among(learned.file, TokenUses(by_id))
    else:
        found = find_rare_tokens(learned.file, counts, base)
    is_telling = found.learned or plan.recipe.expect.max_rare_tokens is not None
    return {"rare_tokens": found.section()} if is_telling else {}


def find_rare_tokens(
    file: TokenizerFile, counts: Counts, base: TokenizerFile | None = None
) -> RareTokens:
    """Give `base` for an extension, whose old tokens were not learned from this corpus."""
    return rare_among(file, token_uses(file, counts), base)


def rare_among(
    file: TokenizerFile, uses: TokenUses, base: TokenizerFile | None = None
) -> RareTokens:
    spelling, skipped = Spelling.of(file), not_text(file).union(base.token_ids() if base else ())
    ids, bare = ids_of(file.model), spelling.bare if spelling.prefix or spelling.suffix else str
    learned = [token for token in ids if len(bare(token)) > 1 and token not in skipped]
    counts = uses.by_id[list(map(ids.__getitem__, learned))]
    unused = list(compress(learned, (counts == 0).tolist()))
    seldom = list(compress(learned, ((counts > 0) & (counts < RARE_BELOW)).tolist()))

    def examples(tokens: list[str]) -> list[str]:
        spread = tokens[:: max(1, len(tokens) // _EXAMPLES)][:_EXAMPLES]
        texts = map(spelling.readable, spread)
        return [quoted(t[:_EXAMPLE_LENGTH]) + "..." * (len(t) > _EXAMPLE_LENGTH) for t in texts]

    rare = len(unused) + len(seldom)
    return RareTokens(
        len(learned), len(unused), rare, examples(unused), examples(seldom), uses.is_estimate
    )


def token_uses(file: TokenizerFile, counts: Counts) -> TokenUses:
    """Exact, unless words are huge, or the model is handed more whole phrases than can be held.

    In that case every word of the corpus is encoded on its own, and a sample tells what changes
    when tokens span words.
    """
    model, whole = file.model, counts.unweighted()
    is_plain_bpe = isinstance(model, BPE) and model.merges and not any(affixes_of(model))
    with progress.stage("Counting tokens"):
        if counts.has(file) or not (is_plain_bpe and lets_words_through(file)):
            return _uses(file, whole)
        counts(by_word := word_by_word(file))  # which also tells the corpus's size
        if (sample := counts.sample(SAMPLE_BYTES)) is counts:
            return _uses(file, whole)
        uses = _uses(by_word, whole)
        if not has_superwords(file):
            return uses
        sample = sample.unweighted()
        change = _uses(file, sample).by_id - _uses(by_word, sample).by_id
        return TokenUses(np.maximum(uses.by_id + change, 0), is_estimate=True)


def _uses(file: TokenizerFile, counts: Counts) -> TokenUses:
    model, whole = file.model, counts(file)
    words = _shortened(whole) if isinstance(model, BPE | Unigram) else whole
    uses, unknown = _known_uses(model, words, counts.threads)
    # What becomes of a character that has no token (bytes, or the unknown token) is the library's.
    if len(unknown):
        again = segment_texts(model, words.spelled(unknown), words.counts[unknown])
        uses += symbol_counts(again, len(uses))
    return TokenUses(uses // words.scale, is_estimate=words is not whole)


def _known_uses(model: AnyModel, words: WordCounts, threads: int) -> tuple[Numbers, Numbers]:
    """The uses by id, and the words left out because a character of theirs has no token."""
    if isinstance(model, Unigram):
        return piece_uses(model, Sequences.of(words, threads), words.byte_level)
    encoded = segment(model, words, threads)
    places = np.flatnonzero(encoded.symbols < 0)
    unknown = np.unique(np.searchsorted(encoded.offsets, places, side="right") - 1)
    known_counts = words.counts.copy()
    known_counts[unknown] = 0
    size = max(ids_of(model).values(), default=0) + 1
    return symbol_counts(encoded._replace(counts=known_counts), size, threads), unknown


def _shortened(words: WordCounts) -> WordCounts:
    """A huge word, such as a chromosome, in parts: encoding takes many times a word's memory."""
    huge = np.flatnonzero(np.diff(words.offsets) > _LONGEST_WORD)
    if not len(huge):
        return words
    steps = (np.arange(words.offsets[at], words.offsets[at + 1], _LONGEST_WORD) for at in huge)
    cuts = np.concatenate(list(steps))
    while not words.byte_level and (is_inside := words.data[cuts] & 0xC0 == 0x80).any():
        cuts -= is_inside  # back to the character's first byte
    offsets = np.union1d(words.offsets, cuts)
    owners = np.searchsorted(words.offsets, offsets[:-1], side="right") - 1
    return words._replace(offsets=offsets, counts=words.counts[owners])
