"""Merges for a BPE vocabulary that came without any."""

from collections.abc import Collection, Iterable
from functools import partial
from hashlib import sha256
from itertools import pairwise

from tokbuild.count.lazy_counts import Counts
from tokbuild.diagnostics import Diagnostic, TokbuildError
from tokbuild.formats.read.file_faults import some_of
from tokbuild.learn.methods import Learned
from tokbuild.recipe.plan import Plan
from tokbuild.recipe.training import MAX_TOKEN_LENGTH
from tokbuild.schema.models import BPE, BYTE_TOKENS, Merge, affixes_of
from tokbuild.schema.spelling import bare_text

_MAX_ATTEMPTS = 200
_SHUFFLE_EVERY = 5  # attempts, to get out of a cycle
_MAX_WORK = 500_000  # tokens tried over all attempts


def complete_merges(plan: Plan, counts: Counts) -> Learned:
    """The method of a vocabulary that the recipe gives: only a BPE without merges needs work."""
    file = plan.file
    if isinstance(file.model, BPE) and getattr(plan.recipe.model, "merges", ()) is None:
        merges = derive_merges(file.model, [token.content for token in file.added_tokens])
        file = file.replace(model=file.model.replace(merges=merges))
    return Learned(file)


def derive_merges(model: BPE, skip: Collection[str] = ()) -> list[Merge]:
    """One merge for each token but those in `skip`, such that its own text encodes to it.

    Lower ids go first, so a trained vocabulary gets its own merges back.
    """
    left_out = {*skip, model.unk_token, *(BYTE_TOKENS if model.byte_fallback else ())}
    deriver = _Deriver(model, [t for t in model.vocab if t and t not in left_out])
    merges, stuck = deriver.best_attempt()
    if model.ignore_merges:  # such tokens are still taken when they are a whole word
        return merges
    faults = []
    if impossible := [token for token in deriver.parts if token not in deriver.splits]:
        faults.append(
            Diagnostic(
                f"no merge can make {some_of(impossible)}: a token must be two others, joined",
                "add the missing characters or shorter tokens, move these to `added_tokens`, "
                "or set `ignore_merges: true` if they are whole words",
                ("model", "vocab"),
            )
        )
    if stuck:
        faults.append(
            Diagnostic(
                f"no order of merges was found that makes {some_of(stuck)}: overlapping tokens "
                "take their characters first",
                "remove these or the overlapping ones, or use WordPiece, which needs no merges",
                ("model", "vocab"),
            )
        )
    if faults:
        raise TokbuildError(*faults)
    return merges


def characters_of(token: str, model: BPE) -> list[str]:
    """With the prefix `##`, "abc" is a, ##b, ##c."""
    prefix, suffix = affixes_of(model)
    text = bare_text(token, prefix, suffix)
    body = bare_text(token, "", suffix)
    parts = [body[: len(body) - len(text) + 1], *(prefix + char for char in text[1:])]
    parts[-1] += token[len(body) :]
    return parts


def apply_merges(
    parts: list[str], ranks: dict[Merge, int], model: BPE
) -> tuple[list[str], list[int]]:
    """What one word's parts become, and the rank of each merge on the way."""
    parts, applied = parts.copy(), []
    while found := [(ranks[pair], at) for at, pair in enumerate(pairwise(parts)) if pair in ranks]:
        rank, at = min(found)
        parts[at : at + 2] = [model.product(parts[at], parts[at + 1])]
        applied.append(rank)
    return parts, applied


class _Deriver:
    def __init__(self, model: BPE, tokens: list[str]) -> None:
        self.model = model
        self.parts = {token: characters_of(token, model) for token in tokens}
        # The tokens that some merges could make, each with the positions where it can be split.
        self.splits: dict[str, list[int]] = {}
        for token, parts in sorted(self.parts.items(), key=lambda item: len(item[1])):
            positions = range(1, len(parts) if len(parts) <= MAX_TOKEN_LENGTH else 0)
            halves = {at: (self._joined(parts[:at]), self._joined(parts[at:])) for at in positions}
            splits = [at for at, (a, b) in halves.items() if a in self.splits and b in self.splits]
            if splits or len(parts) == 1:
                self.splits[token] = splits

    def best_attempt(self) -> tuple[list[Merge], list[str]]:
        """Tokens that get stuck go first in the next attempt, with all that their halves need."""
        order = sorted((t for t in self.splits if self.splits[t]), key=self.model.vocab.__getitem__)
        best = latest = self._attempt(order)
        for turn in range(min(_MAX_ATTEMPTS, 1 + _MAX_WORK // (len(order) + 1))):
            if not latest[1]:
                break
            first = [needed for token in latest[1] for needed in self._tree(token, turn)]
            if turn % _SHUFFLE_EVERY == _SHUFFLE_EVERY - 1:
                first = sorted(order, key=partial(_seeded_hash, turn))
            order = list(dict.fromkeys(first + order))
            latest = self._attempt(order)
            best = min(best, latest, key=lambda attempt: len(attempt[1]))
        return best

    def _attempt(self, waiting: list[str]) -> tuple[list[Merge], list[str]]:
        """A merge that is appended cannot disturb a token that earlier merges make already."""
        ranks: dict[Merge, int] = {}
        while True:
            stuck = []
            for token in waiting:
                parts = apply_merges(self.parts[token], ranks, self.model)[0]
                if len(parts) == 2:
                    ranks[parts[0], parts[1]] = len(ranks)
                else:
                    stuck.append(token)
            if len(stuck) == len(waiting):
                return list(ranks), stuck
            waiting = sorted(stuck, key=lambda token: len(self.parts[token]))

    def _tree(self, token: str, turn: int) -> Iterable[str]:
        """The token, after the tokens that one way of building it passes through."""
        waiting, found = [token], []
        while waiting:
            if splits := self.splits[token := waiting.pop()]:
                at, parts = splits[_seeded_hash(turn, token) % len(splits)], self.parts[token]
                waiting += [self._joined(parts[:at]), self._joined(parts[at:])]
                found.append(token)
        return reversed(found)

    def _joined(self, parts: list[str]) -> str:
        if skip := len(self.model.continuing_subword_prefix or ""):
            return parts[0] + "".join(part[skip:] for part in parts[1:])
        return "".join(parts)


def _seeded_hash(turn: int, token: str) -> int:
    """A pseudo-random number that is the same on every machine."""
    return int.from_bytes(sha256(f"{turn} {token}".encode()).digest()[:4])
