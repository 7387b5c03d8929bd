"""The value that each of a model's settings takes under the new vocabulary."""

from dataclasses import dataclass
from typing import Any

from tokbuild.diagnostics import Diagnostic, TokbuildError
from tokbuild.schema.wrapper import Role
from tokbuild.transplant.planning.model_config import Setting, Settings
from tokbuild.transplant.planning.token_matching import KIN, Matching

_SUPPRESS = ("generation_config", "suppress_tokens")


@dataclass(frozen=True)
class ConfigChange:
    path: tuple[str, ...]
    old: Any
    new: Any


def renumber(settings: Settings, matching: Matching) -> tuple[list[ConfigChange], list[Diagnostic]]:
    """Every setting that changes, and a fault for each token that the model cannot do without."""
    values: dict[tuple[str, ...], Any] = {}
    faults: dict[object, Diagnostic] = {}
    for setting in settings.all:
        try:
            values[setting.path] = _renumbered(setting, matching)
        except TokbuildError as error:
            faults.setdefault(error.diagnostics[0].help, error.diagnostics[0])
    if settings.fills_masks and "mask" in matching.old_roles and "mask" not in matching.new_roles:
        faults["mask"] = missing_token("filling masks", matching.old_roles["mask"][0], matching)
    generation = [s for s in settings.all if s.path[0] == "generation_config"]
    if generation and (rivals := _rivals_of_eos(generation, values, matching)):
        values[_SUPPRESS] = sorted({*(values.get(_SUPPRESS) or []), *rivals})
    before = {setting.path: setting.value for setting in settings.all}
    changes = [ConfigChange(path, before.get(path), value) for path, value in values.items()]
    return [change for change in changes if change.old != change.new], list(faults.values())


def missing_token(
    user: str, index: int, matching: Matching, role: Role | None = None
) -> Diagnostic:
    """The fault for an old token that `user` needs, naming the recipe key that supplies it."""
    token = matching.old.show(index)
    roles = [role] if role else _roles_of(index, matching)
    role = next((found for found in roles if found not in matching.new_roles), None)
    if roles and not role:
        return Diagnostic(
            f"{user} needs {token}, but the new tokenizer's `{roles[0]}` token has another role "
            "too, and can take only one row",
            f"give `special_tokens.{roles[0]}` a token of its own, such as {token}",
            ("special_tokens", roles[0]),
        )
    key = ("special_tokens", role or "additional")
    return Diagnostic(
        f"{user} needs {token}, and the new tokenizer has no "
        + (f"`{role}` token" if role else "such token"),
        f"add `{'.'.join(key)}: {token if role else f'[{token}]'}` to the recipe, and build again",
        key,
    )


def _renumbered(setting: Setting, matching: Matching) -> Any:
    name, value = setting.name, setting.value
    if setting.ids:
        return _named_tokens(setting, matching)
    if name in ("suppress_tokens", "begin_suppress_tokens"):
        heirs = [index for index in matching.copied if matching.sources[index][0] in value]
        return sorted(heirs)
    if name in ("bad_words_ids", "force_words_ids"):
        return _phrases(value, matching) or None
    if name == "sequence_bias":
        pairs = value.items() if isinstance(value, dict) else value
        biases = [[_phrase(list(ids), matching), bias] for ids, bias in pairs]
        return [[ids, bias] for ids, bias in biases if ids] or None
    if name == "forced_decoder_ids":
        return [[step, i if i is None else _heir(i, setting, matching)] for step, i in value]
    if name.endswith("_to_id") and isinstance(value, dict):
        return {key: _heir(index, setting, matching) for key, index in value.items()}
    return value


def _named_tokens(setting: Setting, matching: Matching) -> int | list[int] | None:
    ids, role = setting.ids, setting.role
    if role:  # a class default that was never set for this vocabulary names no token
        ids = [index for index in ids if index in matching.old.tokens]
        if not ids:
            return matching.new_roles.get(role)
    if role == "eos":  # one way to stop is enough
        ids = [index for index in ids if index in matching.forward] or ids[:1]
    heirs = [_heir(index, setting, matching) for index in ids]
    return list(dict.fromkeys(heirs)) if isinstance(setting.value, list) else heirs[0]


def _heir(index: int, setting: Setting, matching: Matching) -> int:
    role = setting.role
    holder = matching.new_roles.get(role) if role else None
    if holder is not None and matching.sources[holder] == [index]:
        return holder
    if index in matching.forward:
        return matching.forward[index]
    if holder is not None and (role in ("pad", "bos") or index not in matching.old.special):
        return holder  # its own row does not matter, unless a template or another setting says so
    if index not in matching.old.tokens:
        raise TokbuildError.of(
            f"`{setting}` is {index}, which is no token of the old tokenizer",
            "check that the old tokenizer is the one that the model was trained with",
        )
    raise TokbuildError(missing_token(f"`{setting}`", index, matching, role))


def _roles_of(index: int, matching: Matching) -> list[Role]:
    roles = [role for role, ids in matching.old_roles.items() if index in ids]
    return sorted(roles, key=lambda role: role in KIN and role not in ("bos", "eos"))


def _phrases(phrases: list[Any], matching: Matching) -> list[Any]:
    """A list of id sequences, or of lists of alternatives, without those that cannot be spelled."""
    moved = (
        _phrases(phrase, matching) if isinstance(phrase[0], list) else _phrase(phrase, matching)
        for phrase in phrases
        if phrase
    )
    return [phrase for phrase in moved if phrase]


def _phrase(ids: list[int], matching: Matching) -> list[int]:
    old, new = matching.old, matching.new
    heirs = [matching.forward[index] for index in ids if index in matching.forward]
    is_whole = len(heirs) == len(ids)
    if not all(index in old.of and index not in old.special for index in ids):
        return heirs if is_whole else []
    text = b"".join(old.of[index].text for index in ids)
    if is_whole and old.cut(text) != ids:  # chosen token by token, not by encoding a text
        return heirs
    return [] if new.unknown in (pieces := new.cut(text)) else pieces


def _rivals_of_eos(
    generation: list[Setting], values: dict[tuple[str, ...], Any], matching: Matching
) -> set[int]:
    """Tokens with the very row of an end token, as when GPT-2's one special token becomes three.

    They tie with it at every step, so generation would run on unless they are suppressed.
    """
    named = {s.name: Setting(s.path, values.get(s.path)).ids for s in generation}
    ends = named.get("eos_token_id", [])
    rows = [matching.sources[index] for index in ends]
    twins = {index for index in matching.copied if matching.sources[index] in rows}
    return twins - {*ends, *named.get("forced_bos_token_id", [])}
