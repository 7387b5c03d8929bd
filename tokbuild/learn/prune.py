"""A smaller vocabulary: the tokens that the corpus needs least are dropped."""

import heapq
from collections.abc import Collection

import numpy as np

from tokbuild import progress
from tokbuild.count.lazy_counts import Counts
from tokbuild.count.words import WordCounts
from tokbuild.diagnostics import TokbuildError
from tokbuild.formats.read.file_faults import some_of
from tokbuild.learn.bpe.encoding import BatchEncoder
from tokbuild.learn.layout import symbol_counts
from tokbuild.learn.methods import Learned
from tokbuild.learn.segmenting import not_text, segment, tokens_of, unreachable
from tokbuild.recipe.plan import Plan
from tokbuild.recipe.training import Prune
from tokbuild.schema.component import Trait
from tokbuild.schema.models import (
    BPE,
    AnyModel,
    Unigram,
    WordLevel,
    affixes_of,
    falls_back_to_bytes,
    ids_of,
)
from tokbuild.schema.post_processors import tokens_added_by
from tokbuild.schema.scripts import script_of
from tokbuild.schema.spelling import bare_text
from tokbuild.schema.tokenizer_file import TokenizerFile

_KEY = ("prune", "vocab_size")
_SHRINKING_FACTOR = 0.8
_FOR_UNSEEN_CHARACTERS = 0.1  # of the size, where there is no room for all


def prune(plan: Plan, counts: Counts) -> Learned:
    """The method of `prune`."""
    assert plan.recipe.prune
    roles = plan.definition.wrapper.roles.values()
    return Learned(prune_tokenizer(plan.file, counts(plan.file), plan.recipe.prune, roles))


def prune_tokenizer(
    base: TokenizerFile, words: WordCounts, options: Prune, keep: Collection[str] = ()
) -> TokenizerFile:
    """The tokens that stay keep their order, and are renumbered from 0."""
    with progress.stage("Pruning"):
        known = ids_of(base.model)
        outside = len({token.content for token in base.added_tokens} - known.keys())
        fixed = (_protected(base, words, options.vocab_size) | set(keep)) & known.keys()
        dead = set(unreachable(base)) - fixed
        tokens = [token for token in known if token not in dead]
        tokens.sort(key=known.__getitem__)
        size = options.vocab_size - outside
        if size > len(tokens):
            raise TokbuildError.of(
                f"`vocab_size` is {options.vocab_size}, but the base has only "
                f"{len(tokens) + outside} tokens that text can reach",
                "lower it, or use `extend` to add tokens",
                _KEY,
            )
        if isinstance(base.model, BPE):
            model: AnyModel = _prune_leaves(base, base.model, tokens, fixed, words, size)
        else:
            model = _prune_in_rounds(_keeping(base.model, tokens), fixed, words, size)
        if (smallest := len(model.vocab) + outside) > options.vocab_size:
            raise TokbuildError.of(
                f"`vocab_size` is {options.vocab_size}, but the smallest possible is {smallest}: "
                "the bytes or characters, and the special and added tokens",
                f"set it to {smallest} or more",
                _KEY,
            )
    if lost := _lost_characters(base.model, model):
        progress.say(
            f"pruning drops {len(lost):,} characters that the corpus lacks, which now become "
            f"{model.unk_token}: {some_of(lost)}"
        )
    return base.with_model(model)


def _protected(base: TokenizerFile, words: WordCounts, size: int) -> set[str]:
    """What must stay: special tokens, bytes, and the characters unless they crowd the rest out."""
    fixed = not_text(base) | {token for token, _ in tokens_added_by(base.post_processor)}
    fixed |= {base.padding.pad_token} if base.padding else set()
    if isinstance(base.model, WordLevel):
        return fixed
    affixes = affixes_of(base.model)
    texts = ((token, bare_text(token, *affixes)) for token in tokens_of(base.model))
    chars = {token: text for token, text in texts if len(text) == 1}
    if base.has(Trait.RESPELLS_BYTES) or base.model.unk_token is None or 2 * len(chars) <= size:
        return fixed | chars.keys()
    seen = set(str(words.data.data, "utf-8"))
    scripts = {None, *map(script_of, seen)}
    unseen = [token for token, char in chars.items() if char not in seen and not char.isascii()]
    unseen.sort(key=lambda token: script_of(chars[token]) not in scripts)
    return fixed | (chars.keys() - unseen[int(size * _FOR_UNSEEN_CHARACTERS) :])


def _lost_characters(base: AnyModel, pruned: AnyModel) -> list[str]:
    if isinstance(base, WordLevel) or falls_back_to_bytes(base):
        return []
    kept = ids_of(pruned)
    return [token for token in tokens_of(base) if len(token) == 1 and token not in kept]


def _prune_leaves(
    base: TokenizerFile,
    model: BPE,
    tokens: list[str],
    fixed: set[str],
    words: WordCounts,
    size: int,
) -> BPE:
    """Drop only tokens that no other is made from. A dropped token's count passes to its parts."""
    ids, skipped = (model.vocab, not_text(base) - {token.content for token in base.added_tokens})
    made = [token for token in tokens if token not in skipped]
    cut, last_ranks = BatchEncoder(model).encode_tokens(made)
    is_whole = np.diff(cut.offsets) == 1
    # However many merges spell a token, only one ever makes it: the last on its own text.
    ranks = {
        ids[made[at]]: int(last_ranks[at]) for at in np.flatnonzero(is_whole & (last_ranks >= 0))
    }
    parts = {id: [ids[part] for part in model.merges[rank]] for id, rank in ranks.items()}
    dependents = [0] * len(ids)
    for part in (part for pair in parts.values() for part in pair):
        dependents[part] += 1
    counts = symbol_counts(segment(model, words), len(ids)).tolist()
    for at in np.flatnonzero(~is_whole):  # taken whole under `ignore_merges`: it saves more
        counts[ids[made[at]]] *= int(cut.offsets[at + 1] - cut.offsets[at]) - 1
    spelled = tokens_of(model)

    def entry(id: int) -> tuple[int, bool, int]:
        return counts[id], len(spelled[id]) == 1, -id

    leaves = [entry(ids[t]) for t in tokens if not dependents[ids[t]] and t not in fixed]
    heapq.heapify(leaves)
    kept = {ids[token] for token in tokens}
    while len(kept) > size and leaves:
        kept.remove(id := -heapq.heappop(leaves)[2])
        for part in parts.get(id, ()):
            counts[part] += counts[id]
            dependents[part] -= 1
            if not dependents[part] and spelled[part] not in fixed:
                heapq.heappush(leaves, entry(part))
    merges = [model.merges[rank] for rank in sorted(ranks[id] for id in kept & ranks.keys())]
    vocab = {spelled[old]: new for new, old in enumerate(sorted(kept))}
    return model.replace(vocab=vocab, merges=merges)


def _prune_in_rounds(model: AnyModel, fixed: set[str], words: WordCounts, size: int) -> AnyModel:
    """Any token can go here. Words are re-encoded after each round, as the counts shift."""
    affixes, scores = affixes_of(model), dict(model.vocab) if isinstance(model, Unigram) else {}
    tokens = tokens_of(model)
    size = max(size, len(fixed))
    while len(tokens) > size:
        counts = symbol_counts(segment(model, words), len(tokens)).tolist()
        needed = sum(
            count > 0 or token in fixed for token, count in zip(tokens, counts, strict=True)
        )
        ranked = sorted(
            range(len(tokens)),
            key=lambda id: (
                tokens[id] not in fixed,
                -counts[id],
                len(bare_text(tokens[id], *affixes)) > 1,
                -scores.get(tokens[id], 0),
            ),
        )
        count = max(size, int(needed * _SHRINKING_FACTOR))
        tokens = [tokens[id] for id in sorted(ranked[:count])]
        model = _keeping(model, tokens)
    return model


def _keeping(model: AnyModel, tokens: list[str]) -> AnyModel:
    if not isinstance(model, Unigram):
        return model.replace(vocab={token: id for id, token in enumerate(tokens)})
    scores, unknown = dict(model.vocab), model.unk_token
    unk_id = None if unknown is None else tokens.index(unknown)
    return model.replace(vocab=[(token, scores[token]) for token in tokens], unk_id=unk_id)
