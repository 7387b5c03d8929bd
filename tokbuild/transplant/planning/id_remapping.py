"""The token ids in a model's configs, remapped to the new vocabulary."""

from dataclasses import dataclass
from typing import Any

from tokbuild.diagnostics import Diagnostic, TokbuildError
from tokbuild.schema.wrapper import Role
from tokbuild.transplant.planning.model_config import ConfigEntry, ModelConfig
from tokbuild.transplant.planning.token_matching import EQUIVALENT_ROLE, TokenMapping

_SUPPRESS = ("generation_config", "suppress_tokens")


@dataclass(frozen=True)
class ConfigChange:
    path: tuple[str, ...]
    old: Any
    new: Any


def remap_ids(
    settings: ModelConfig, mapping: TokenMapping
) -> tuple[list[ConfigChange], list[Diagnostic]]:
    """Every setting that changes, and a fault for each token that the model cannot do without."""
    values: dict[tuple[str, ...], Any] = {}
    faults: dict[object, Diagnostic] = {}
    for setting in settings.all:
        try:
            values[setting.path] = _remapped(setting, mapping)
        except TokbuildError as error:
            faults.setdefault(error.diagnostics[0].help, error.diagnostics[0])
    if settings.fills_masks and "mask" in mapping.old_roles and "mask" not in mapping.new_roles:
        faults["mask"] = missing_token("filling masks", mapping.old_roles["mask"][0], mapping)
    generation = [s for s in settings.all if s.path[0] == "generation_config"]
    if generation and (tied := _duplicates_of_eos(generation, values, mapping)):
        values[_SUPPRESS] = sorted({*(values.get(_SUPPRESS) or []), *tied})
    before = {setting.path: setting.value for setting in settings.all}
    changes = [ConfigChange(path, before.get(path), value) for path, value in values.items()]
    return [change for change in changes if change.old != change.new], list(faults.values())


def missing_token(
    needed_by: str, index: int, mapping: TokenMapping, role: Role | None = None
) -> Diagnostic:
    """The error for an old token that is still needed, naming the recipe key that supplies it."""
    token = mapping.old.show(index)
    roles = [role] if role else _roles_of(index, mapping)
    role = next((found for found in roles if found not in mapping.new_roles), None)
    if roles and not role:
        return Diagnostic(
            f"{needed_by} needs {token}, but the new tokenizer's `{roles[0]}` token has "
            "another role too, and can take only one row",
            f"give `special_tokens.{roles[0]}` a token of its own, such as {token}",
            ("special_tokens", roles[0]),
        )
    key = ("special_tokens", role or "additional")
    return Diagnostic(
        f"{needed_by} needs {token}, and the new tokenizer has no "
        + (f"`{role}` token" if role else "such token"),
        f"add `{'.'.join(key)}: {token if role else f'[{token}]'}` to the recipe, and build again",
        key,
    )


def _remapped(setting: ConfigEntry, mapping: TokenMapping) -> Any:
    name, value = setting.name, setting.value
    if setting.ids:
        return _named_tokens(setting, mapping)
    if name in ("suppress_tokens", "begin_suppress_tokens"):
        new_ids = [index for index in mapping.copied if mapping.sources[index][0] in value]
        return sorted(new_ids)
    if name in ("bad_words_ids", "force_words_ids"):
        return _phrases(value, mapping) or None
    if name == "sequence_bias":
        pairs = value.items() if isinstance(value, dict) else value
        biases = [[_phrase(list(ids), mapping), bias] for ids, bias in pairs]
        return [[ids, bias] for ids, bias in biases if ids] or None
    if name == "forced_decoder_ids":
        return [[step, i if i is None else _new_id(i, setting, mapping)] for step, i in value]
    if name.endswith(("_to_id", "vocabulary_map")) and isinstance(value, dict):
        return {key: _new_id(index, setting, mapping) for key, index in value.items()}
    return value


def _named_tokens(setting: ConfigEntry, mapping: TokenMapping) -> int | list[int] | None:
    ids, role = setting.ids, setting.role
    if role:  # a class default that was never set for this vocabulary names no token
        ids = [index for index in ids if index in mapping.old.tokens]
        if not ids:
            return mapping.new_roles.get(role)
    if role == "eos":  # one way to stop is enough
        ids = [index for index in ids if index in mapping.old_to_new] or ids[:1]
    new_ids = [_new_id(index, setting, mapping) for index in ids]
    return list(dict.fromkeys(new_ids)) if isinstance(setting.value, list) else new_ids[0]


def _new_id(index: int, setting: ConfigEntry, mapping: TokenMapping) -> int:
    role = setting.role
    role_id = mapping.new_roles.get(role) if role else None
    if role_id is not None and mapping.sources[role_id] == [index]:
        return role_id
    if index in mapping.old_to_new:
        return mapping.old_to_new[index]
    if role_id is not None and (role in ("pad", "bos") or index not in mapping.old.special):
        return role_id  # its own row does not matter, unless a template or another setting says so
    if index not in mapping.old.tokens:
        raise TokbuildError.of(
            f"`{setting}` is {index}, which is no token of the old tokenizer",
            "check that the old tokenizer is the one that the model was trained with",
        )
    raise TokbuildError(missing_token(f"`{setting}`", index, mapping, role))


def _roles_of(index: int, mapping: TokenMapping) -> list[Role]:
    roles = [role for role, ids in mapping.old_roles.items() if index in ids]
    return sorted(roles, key=lambda role: role in EQUIVALENT_ROLE and role not in ("bos", "eos"))


def _phrases(phrases: list[Any], mapping: TokenMapping) -> list[Any]:
    """A list of id sequences, or of lists of alternatives, without those that cannot be encoded."""
    remapped = (
        _phrases(phrase, mapping) if isinstance(phrase[0], list) else _phrase(phrase, mapping)
        for phrase in phrases
        if phrase
    )
    return [phrase for phrase in remapped if phrase]


def _phrase(ids: list[int], mapping: TokenMapping) -> list[int]:
    old, new = mapping.old, mapping.new
    new_ids = [mapping.old_to_new[index] for index in ids if index in mapping.old_to_new]
    is_whole = len(new_ids) == len(ids)
    if not all(index in old.forms and index not in old.special for index in ids):
        return new_ids if is_whole else []
    text = b"".join(old.forms[index].text for index in ids)
    if is_whole and old.tokenize(text) != ids:  # chosen token by token, not by encoding a text
        return new_ids
    return [] if new.unknown in (pieces := new.tokenize(text)) else pieces


def _duplicates_of_eos(
    generation: list[ConfigEntry], values: dict[tuple[str, ...], Any], mapping: TokenMapping
) -> set[int]:
    """Tokens with an end token's embedding, as when GPT-2's one special token becomes three.

    They tie with it at every step, so generation would run on unless they are suppressed.
    """
    named = {s.name: ConfigEntry(s.path, values.get(s.path)).ids for s in generation}
    ends = named.get("eos_token_id", [])
    rows = [mapping.sources[index] for index in ends]
    duplicates = {index for index in mapping.copied if mapping.sources[index] in rows}
    return duplicates - {*ends, *named.get("forced_bos_token_id", [])}
