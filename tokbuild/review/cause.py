"""The cause of a change: the recipe's keys that differ, and the files that do."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel

from tokbuild.bundle.source_digests import compare_sources
from tokbuild.corpus.files import portable_name
from tokbuild.recipe.model import Recipe


@dataclass(frozen=True)
class KeyChange:
    """A key such as `corpus.0.weight`, and its values as JSON data."""

    key: str
    old: Any
    new: Any
    source: str | None = None  # the files of the entry in `corpus` or `evaluation` that has it


@dataclass(frozen=True)
class Cause:
    keys: list[KeyChange] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)  # "new", "gone" or "different", by name


def find_cause(
    old: Recipe, new: Recipe, old_sources: Mapping[str, str], new_sources: Mapping[str, str]
) -> Cause:
    """The sources are those of a lock. No old ones mean that they are not known."""
    keys = [change for change in _changes(old, new, (), new) if change.key != "name"]
    was, now = (
        list(dict.fromkeys(key[0] for key, _ in recipe.special_tokens.in_order()))
        for recipe in (old, new)
    )
    if [role for role in was if role in now] != [role for role in now if role in was]:
        keys.append(KeyChange("special_tokens (their order)", was, now))
    return Cause(keys, compare_sources(old_sources, new_sources) if old_sources else {})


def _changes(
    old: Any, new: Any, key: tuple[str, ...], recipe: Recipe, source: str | None = None
) -> Iterator[KeyChange]:
    if isinstance(old, BaseModel) and type(old) is type(new):
        if files := getattr(new, "files", None):
            source = portable_name(files[0], recipe.root)
        old, new = dict(old), dict(new)
    elif _are_sections(old) and _are_sections(new):
        old, new = _aligned(old, new)
    if isinstance(old, dict) and isinstance(new, dict):
        for name in old | new:
            yield from _changes(old.get(name), new.get(name), (*key, str(name)), recipe, source)
    elif (was := _as_data(old)) != (now := _as_data(new)):
        yield KeyChange(".".join(key), was, now, source)


def _are_sections(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, BaseModel) for item in value)


def _aligned(old: list[BaseModel], new: list[BaseModel]) -> tuple[dict[int, Any], dict[int, Any]]:
    """By index, without the common end: an entry put in front does not change all after it."""
    while old and new and old[-1] == new[-1]:
        old, new = old[:-1], new[:-1]
    return dict(enumerate(old)), dict(enumerate(new))


def _as_data(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json", exclude_unset=True)
    return list(map(_as_data, value)) if isinstance(value, list | tuple) else value
