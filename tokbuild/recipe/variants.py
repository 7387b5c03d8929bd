"""A recipe with some keys set to other values, as a sweep needs it."""

import json
import re
from collections.abc import Mapping
from typing import Any

from tokbuild.diagnostics import Diagnostic, Key, TokbuildError, collecting
from tokbuild.recipe.model import Recipe
from tokbuild.recipe.sections import SpecialTokens
from tokbuild.recipe.yaml_document import Document
from tokbuild.schema.component import Strict

_FORM = "write KEY=A,B, such as `trainer.vocab_size=16000,32000`"


def parse_choices(text: str) -> tuple[str, list[Any]]:
    """The values are a YAML list without its brackets, as in `model=BPE,{type: Unigram}`."""
    name, _, values = (part.strip() for part in text.partition("="))
    if not (name and values):
        raise TokbuildError.of(f"`{text}` is not a key with values", _FORM)
    faults: list[Diagnostic] = []
    with collecting(faults):
        document = Document(f"[{values}]", name)
        faults += document.faults
    if faults:
        help = "part the values with commas, and put one with special characters in single quotes"
        raise TokbuildError.of(f"cannot read `{text}`: {faults[0].message}", help)
    return name, document.data


def key_of(name: str) -> Key:
    """`corpus.0.weight` and `corpus[0].weight` are both ("corpus", 0, "weight")."""
    parts = re.sub(r"\[(\d+)\]", r".\1", name).split(".")
    return tuple(int(part) if re.fullmatch("[0-9]{1,9}", part) else part for part in parts)


def value_text(value: Any) -> str:
    """A value as `--vary` takes it."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def settings_text(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={value_text(value)}" for name, value in settings.items())


def variant_of(recipe: Recipe, settings: Mapping[str, Any]) -> Recipe:
    """It is checked as a whole, and its paths start from the same folder."""
    data = _opened(recipe)
    for name, value in settings.items():
        data = _with_value(data, key_of(name), value, name)
    checked = Recipe.model_validate(data)
    return recipe.replace(**{name: getattr(checked, name) for name in data})


def _with_value(section: Any, key: Key, value: Any, name: str) -> Any:
    if not key:
        return value
    section, part = _opened(section), key[0]
    if isinstance(section, list):
        if isinstance(part, str) and len(section) == 1:  # one item may be written without a list
            return [_with_value(section[0], key, value, name)]
        if isinstance(part, str) or part >= len(section):
            message = f"`{name}` leads into a list of {len(section)}, which has no item `{part}`"
            raise TokbuildError.of(message, "number the items from 0, as in `corpus.0.weight`")
        changed = _with_value(section[part], key[1:], value, name)
        return [*section[:part], changed, *section[part + 1 :]]
    # What was left out, or written as `true`, has the defaults of its section.
    fields = section if isinstance(section, dict) else {}
    return fields | {str(part): _with_value(fields.get(str(part)), key[1:], value, name)}


def _opened(section: Any) -> Any:
    """One level of a checked section as a mapping again, with any shorthand written out."""
    if not isinstance(section, Strict):
        return section
    # Ids follow the order in which special tokens were written.
    first = [key[0] for key, _ in section.in_order()] if isinstance(section, SpecialTokens) else []
    names = [*map(str, first), *(name for name, _ in section if section.spells_out(name))]
    return {name: getattr(section, name) for name in names}
