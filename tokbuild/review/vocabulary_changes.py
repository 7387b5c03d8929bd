"""What differs between two vocabularies, and whether text without a new token can notice."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from tokbuild.diagnostics import counted
from tokbuild.measure.phrasing import first_difference
from tokbuild.schema.models import BPE, BYTE_TOKENS, Unigram, WordPiece
from tokbuild.schema.reserved import is_reserved
from tokbuild.schema.spelling import Spelling
from tokbuild.schema.tokenizer_file import TokenizerFile


@dataclass(frozen=True)
class Tokens:
    """Readable tokens with their ids."""

    old_size: int
    new_size: int
    added: list[tuple[str, int]]
    removed: list[tuple[str, int]]
    moved: list[tuple[str, int, int]]  # with the old id, then the new one
    renamed: list[tuple[str, str, int]]  # reserved slots: the old name, then the new one


def changed_tokens(old: TokenizerFile, new: TokenizerFile) -> Tokens:
    spellings = Spelling.of(old), Spelling.of(new)
    before, after = old.token_ids(), new.token_ids()
    sizes, (show_old, show_new) = (len(before), len(after)), (s.readable for s in spellings)
    if len({(spelling.byte_level, spelling.marker) for spelling in spellings}) > 1:
        before, after = _by_text(before, spellings[0]), _by_text(after, spellings[1])
        show_old = show_new = lambda token: token

    removed = dict(sorted((before[token], token) for token in before.keys() - after.keys()))
    added = dict(sorted((after[token], token) for token in after.keys() - before.keys()))
    slots = [
        id_
        for id_, token in removed.items()
        if added.get(id_) in spellings[1].added and is_reserved(token)
    ]
    renamed = [(removed.pop(id_), added.pop(id_), id_) for id_ in slots]
    moved = sorted((id_, token) for token, id_ in before.items() if after.get(token, id_) != id_)
    return Tokens(
        *sizes,
        added=[(show_new(token), id_) for id_, token in added.items()],
        removed=[(show_old(token), id_) for id_, token in removed.items()],
        moved=[(show_old(token), id_, after[token]) for id_, token in moved],
        renamed=renamed,
    )


def reasons_to_break(
    old: TokenizerFile, new: TokenizerFile, tokens: Tokens, only_new: Collection[str]
) -> Iterator[str]:
    """Why text that uses none of `only_new` may still get other ids. Free of users' text."""
    if tokens.removed:
        yield f"{counted(len(tokens.removed), 'token')} removed"
    if tokens.moved:
        yield f"{counted(len(tokens.moved), 'token')} moved to another id"
    match old.model, new.model:
        case BPE() as before, BPE() as after:
            yield from _other_merges(before, after, only_new)
        case Unigram() as before, Unigram() as after:
            yield from _other_scores(before, after, Spelling.of(old).added)
        case WordPiece() as before, WordPiece() as after:
            yield from _dead_ends(before, after, Spelling.of(new).added)
    # The library takes the longest match, and only then rejects it if it is within a word.
    whole_words = [t.content for t in new.added_tokens if t.single_word and t.content in only_new]
    if any(_overlap(word, token.content) for word in whole_words for token in old.added_tokens):
        yield "a new `single_word` token can hide an old added token"


def _by_text(ids: dict[str, int], spelling: Spelling) -> dict[str, int]:
    """So that `Ġa` and `▁a` are one token. The fallback `<0x41>` stays apart from `A`."""
    as_they_are = frozenset(BYTE_TOKENS)
    return {t if t in as_they_are else spelling.readable(t): id_ for t, id_ in ids.items()}


def _other_merges(old: BPE, new: BPE, only_new: Collection[str]) -> Iterator[str]:
    kept = first_difference(old.merges, new.merges)
    if kept < len(old.merges):
        yield f"the merges differ from number {kept + 1:,} on"
    elif count := sum(new.product(*pair) not in only_new for pair in new.merges[kept:]):
        yield f"{counted(count, 'new merge')} of which the result is an old token"


def _other_scores(old: Unigram, new: Unigram, added: Collection[str]) -> Iterator[str]:
    before, after = dict(old.vocab), dict(new.vocab)
    if rescored := sum(after.get(piece, score) != score for piece, score in before.items()):
        yield f"{counted(rescored, 'token')} scored otherwise"
    elif min(after.values()) < min(before.values()):
        # An unknown character scores 10 below the worst piece, and competes with any that holds it.
        text = "".join(before.keys() - {*added, *BYTE_TOKENS, old.unk_token or ""})
        if not before.keys() >= set(text):
            yield "a lower score changes that of unknown characters, which old tokens contain"


def _dead_ends(old: WordPiece, new: WordPiece, added: Collection[str]) -> Iterator[str]:
    """WordPiece never backtracks: with `a` and `##bc`, a new `ab` makes "abc" unknown."""
    prefix = new.continuing_subword_prefix
    if new.vocab.keys() - old.vocab.keys() - set(added):
        words = (token for token in old.vocab if token not in added and not is_reserved(token))
        inner = {char for token in words for char in token.removeprefix(prefix)[1:]}
        if any(prefix + char not in new.vocab for char in inner):
            yield "a new token can leave the rest of a word without one, which makes it unknown"


def _overlap(first: str, second: str) -> bool:
    """Whether `second` can start within a match of `first`."""
    ends = (first[start:] for start in range(len(first)))
    return any(end.startswith(second) or second.startswith(end) for end in ends)
