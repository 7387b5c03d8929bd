"""Which rows of the old vocabulary each token of the new one takes."""

from dataclasses import dataclass

from tokbuild.schema.wrapper import Role
from tokbuild.transplant.planning.vocabulary_index import VocabularyIndex

# A token with several roles takes the row of the first: a model that cannot stop is worst off.
_PRECEDENCE: tuple[Role, ...] = ("eos", "sep", "bos", "cls", "mask", "unk", "pad")
# BERT and BART name the two ends of a text differently.
EQUIVALENT_ROLE: dict[Role, Role] = {"bos": "cls", "cls": "bos", "eos": "sep", "sep": "eos"}


@dataclass(frozen=True)
class RowCounts:
    """The new tokens by the origin of their rows, and the old tokens left without a match."""

    copied: int
    composed: int
    unknown: int  # the old tokenizer cannot encode them, or has no such special token
    dropped: int


@dataclass(frozen=True)
class TokenMapping:
    """`sources[new id]` lists old ids: one is copied, several are averaged, none gives the mean."""

    old: VocabularyIndex
    new: VocabularyIndex
    old_roles: dict[Role, list[int]]
    new_roles: dict[Role, int]
    sources: list[list[int]]
    copied: set[int]  # new ids that are the same token as their one source
    old_to_new: dict[int, int]  # old id -> the new id that stands in its place

    @property
    def composed(self) -> list[int]:
        """The new ids of ordinary tokens that the old vocabulary does not hold."""
        return sorted(self.new.tokens.keys() - self.copied - self.new.special)

    def count(self, old_rows: int) -> RowCounts:
        known = sum(not {self.old.unknown} >= set(self.sources[i]) for i in self.composed)
        dropped = sum(i < old_rows and i not in self.old_to_new for i in self.old.tokens)
        copied = len(self.copied)
        return RowCounts(copied, known, len(self.new.tokens) - copied - known, dropped)


def match(
    old: VocabularyIndex,
    new: VocabularyIndex,
    old_roles: dict[Role, list[int]],
    new_roles: dict[Role, int],
    rows: int,
) -> TokenMapping:
    """Match by role, then by surface form, and split the rest with the old tokenizer.

    `old_roles` lists the candidates for each role, best first. Old ids from `rows` on have no row.
    """
    same = _by_role(old, new, old_roles, new_roles)
    for index, token in new.tokens.items():
        old_id = old.ids.get(token)
        if index not in new.special and (old_id is None or old.forms[old_id] != new.forms[index]):
            old_id = old.by_form.get(new.forms[index])
        if old_id is not None:
            same.setdefault(index, old_id)
    same = {index: old_id for index, old_id in same.items() if old_id < rows}

    # Of several new tokens with one row, prefer one with a role, then one that encoding gives.
    old_to_new: dict[int, int] = {}
    for index in (*_ids_by_precedence(new_roles), *new.by_form.values(), *same):
        if index in same:
            old_to_new.setdefault(same[index], index)

    sources = [[same[index]] if index in same else [] for index in range(new.size)]
    for index in sorted(new.tokens.keys() - same.keys() - new.special):
        pieces = sources[index] = [
            piece for piece in old.tokenize(new.forms[index].text) if piece < rows
        ]
        if len(pieces) == 1 and pieces[0] not in old_to_new and pieces[0] not in old.special:
            same[index], old_to_new[pieces[0]] = pieces[0], index
    return TokenMapping(old, new, old_roles, new_roles, sources, set(same), old_to_new)


def _ids_by_precedence(roles: dict[Role, int]) -> list[int]:
    return [roles[role] for role in _PRECEDENCE if role in roles]


def _by_role(
    old: VocabularyIndex,
    new: VocabularyIndex,
    old_roles: dict[Role, list[int]],
    new_roles: dict[Role, int],
) -> dict[int, int]:
    same = {}
    for index in _ids_by_precedence(new_roles):
        roles = [role for role in _PRECEDENCE if new_roles.get(role) == index]
        candidates = [found for role in roles for found in old_roles.get(role, [])]
        same_name = old.ids.get(new.tokens[index])
        if same_name in candidates and old.tokens[candidates[0]] in new.ids:
            candidates = [same_name]  # the best candidate keeps its own row, under its own name
        elif not candidates and same_name is None:
            equivalents = [
                EQUIVALENT_ROLE[role]
                for role in roles
                if role in EQUIVALENT_ROLE and EQUIVALENT_ROLE[role] not in new_roles
            ]
            candidates = [found for role in equivalents for found in old_roles.get(role, [])]
        if candidates:
            same[index] = candidates[0]
    return same
