"""Which rows of the old vocabulary each token of the new one takes."""

from dataclasses import dataclass

from tokbuild.schema.wrapper import Role
from tokbuild.transplant.planning.meanings import Meanings

# A token with several roles takes the row of the first: a model that cannot stop is worst off.
_PRECEDENCE: tuple[Role, ...] = ("eos", "sep", "bos", "cls", "mask", "unk", "pad")
# BERT and BART name the two ends of a text differently.
KIN: dict[Role, Role] = {"bos": "cls", "cls": "bos", "eos": "sep", "sep": "eos"}


@dataclass(frozen=True)
class Rows:
    """The new tokens by the origin of their rows, and the old tokens that have no heir."""

    copied: int
    composed: int
    unknown: int  # the old tokenizer cannot spell them, or has no such special token
    dropped: int


@dataclass(frozen=True)
class Matching:
    """`sources[new id]` lists old ids: one is copied, several are mixed, none gives the average."""

    old: Meanings
    new: Meanings
    old_roles: dict[Role, list[int]]
    new_roles: dict[Role, int]
    sources: list[list[int]]
    copied: set[int]  # new ids that are the same token as their one source
    forward: dict[int, int]  # old id -> the new id that stands in its place

    @property
    def composed(self) -> list[int]:
        """The new ids of ordinary tokens that the old vocabulary does not hold."""
        return sorted(self.new.tokens.keys() - self.copied - self.new.special)

    def count(self, old_rows: int) -> Rows:
        known = sum(not {self.old.unknown} >= set(self.sources[i]) for i in self.composed)
        dropped = sum(i < old_rows and i not in self.forward for i in self.old.tokens)
        copied = len(self.copied)
        return Rows(copied, known, len(self.new.tokens) - copied - known, dropped)


def match(
    old: Meanings,
    new: Meanings,
    old_roles: dict[Role, list[int]],
    new_roles: dict[Role, int],
    rows: int,
) -> Matching:
    """Match by role, then by meaning, and cut the rest into old tokens.

    `old_roles` lists the candidates for each role, best first. Old ids from `rows` on have no row.
    """
    same = _by_role(old, new, old_roles, new_roles)
    for index, token in new.tokens.items():
        twin = old.ids.get(token)
        if index not in new.special and (twin is None or old.of[twin] != new.of[index]):
            twin = old.by_meaning.get(new.of[index])
        if twin is not None:
            same.setdefault(index, twin)
    same = {index: twin for index, twin in same.items() if twin < rows}

    # Of several new tokens with one row, the heir is the one with a role, or else the one in use.
    forward: dict[int, int] = {}
    for index in (*_role_holders(new_roles), *new.by_meaning.values(), *same):
        if index in same:
            forward.setdefault(same[index], index)

    sources = [[same[index]] if index in same else [] for index in range(new.size)]
    for index in sorted(new.tokens.keys() - same.keys() - new.special):
        pieces = sources[index] = [piece for piece in old.cut(new.of[index].text) if piece < rows]
        if len(pieces) == 1 and pieces[0] not in forward and pieces[0] not in old.special:
            same[index], forward[pieces[0]] = pieces[0], index
    return Matching(old, new, old_roles, new_roles, sources, set(same), forward)


def _role_holders(roles: dict[Role, int]) -> list[int]:
    return [roles[role] for role in _PRECEDENCE if role in roles]


def _by_role(
    old: Meanings, new: Meanings, old_roles: dict[Role, list[int]], new_roles: dict[Role, int]
) -> dict[int, int]:
    same = {}
    for index in _role_holders(new_roles):
        roles = [role for role in _PRECEDENCE if new_roles.get(role) == index]
        candidates = [found for role in roles for found in old_roles.get(role, [])]
        namesake = old.ids.get(new.tokens[index])
        if namesake in candidates and old.tokens[candidates[0]] in new.ids:
            candidates = [namesake]  # the best candidate lives on under its own name
        elif not candidates and namesake is None:
            kin = [KIN[role] for role in roles if role in KIN and KIN[role] not in new_roles]
            candidates = [found for role in kin for found in old_roles.get(role, [])]
        if candidates:
            same[index] = candidates[0]
    return same
