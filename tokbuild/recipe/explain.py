"""Pydantic's validation errors as diagnostics in the recipe's own words."""

from collections.abc import Callable, Iterator
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from tokbuild.diagnostics import Diagnostic, Key, choose_from, written_key
from tokbuild.recipe.yaml_document import single_quoted

_EXPECTED = {
    "string_type": "text",
    "int_type": "a whole number",
    "float_type": "a number",
    "bool_type": "`true` or `false`",
    "list_type": "a list",
    "tuple_type": "a list",
    "dict_type": "a mapping",
    "model_type": "a mapping",
    "model_attributes_type": "a name or a mapping",
}
# Keys that the library's Python API takes, or that belong in another section.
_ELSEWHERE = {
    "special_tokens": "list them in the top-level `special_tokens`",
    "unk_token": "set `special_tokens.unk`",
    "vocab_size": "set `trainer.vocab_size`",
    "byte_fallback": "set `model.byte_fallback`",
    "show_progress": "remove it: progress is always shown",
    "add_bos_token": "put the token in a `post_processor` template, such as `<s> $A`",
    "add_eos_token": "put the token in a `post_processor` template, such as `$A </s>`",
    "bos_token": "set `special_tokens.bos`",
    "eos_token": "set `special_tokens.eos`",
    "pad_token": "set `special_tokens.pad`",
}
_ONE_CHARACTER = "give one character; a longer token belongs under `added_tokens`"


def explain(
    error: ValidationError, root: type[BaseModel], data: Any, typed: Callable[[Key], str] | None
) -> Iterator[tuple[Diagnostic, bool]]:
    """One diagnostic a mistake, and whether it is about a key's name rather than its value."""
    by_key: dict[tuple[Key, str], ErrorDetails] = {}
    for detail in error.errors(include_url=False):
        absent = str(detail["loc"][-1]) if detail["type"] == "missing" else ""
        by_key.setdefault((written_key(data, detail["loc"]), absent), detail)
    parents = {key[:length] for key, _ in by_key for length in range(len(key))}
    hints = {
        key: _key_hint(root, detail["loc"])
        for (key, _), detail in by_key.items()
        if detail["type"] == "extra_forbidden"
    }
    for (key, absent), detail in by_key.items():
        if detail["type"] == "extra_forbidden":
            yield Diagnostic(f"unknown key `{key[-1]}`", hints[key], key), True
        elif absent:
            if not any(
                k[:-1] == key and hint.endswith(f"`{absent}`?") for k, hint in hints.items()
            ):
                message = f"`{_name(key)}` lacks `{absent}`"
                yield Diagnostic(message, f"add `{absent}`", key), False
        elif key not in parents:  # else it is a union's other branch, which the user did not mean
            shown = typed(key) if typed else str(detail["input"])[:60]
            yield _wrong_value(detail, key, shown), False


def _wrong_value(detail: ErrorDetails, key: Key, shown: str) -> Diagnostic:
    kind, value, context, name = detail["type"], detail["input"], detail.get("ctx", {}), _name(key)
    if kind == "union_tag_invalid":
        help = choose_from(context["tag"], _literals(context["expected_tags"]))
        return Diagnostic(f"unknown {name} `{context['tag']}`", help, (*key, "type"))
    if kind == "union_tag_not_found":
        return Diagnostic(f"`{name}` lacks `type`", "name the component: `{type: ..., ...}`", key)
    if kind == "literal_error":
        help = choose_from(str(value).replace("_", ""), _literals(context["expected"]))
        return Diagnostic(f"`{name}` cannot be `{shown}`", help, key)
    if kind == "pattern_kind":
        text = single_quoted(value if isinstance(value, str) else "...")
        help = f"write `{{Regex: {text}}}` for a regex, or `{{String: {text}}}` for plain text"
        return Diagnostic(detail["msg"], help, key)
    if kind in _EXPECTED:
        quote = f"to mean it as text, quote it: {single_quoted(shown)}"
        give = f"give {_EXPECTED[kind]}" + ", without quotes" * shown.startswith(("'", '"'))
        message = f"`{name}` must be {_EXPECTED[kind]}, not {_kind_of(value)}"
        return Diagnostic(message, quote if kind == "string_type" else give, key)
    if kind == "string_too_long" and context["max_length"] == 1:
        return Diagnostic(f"`{value}` in `{name}` is more than one character", _ONE_CHARACTER, key)
    if kind == "string_too_short":
        return Diagnostic(f"`{name}` is empty", "give a value, or remove it", key)
    reason = detail["msg"].removeprefix("Value error, ").replace("Input should", "it must")
    return Diagnostic(f"`{name}` is not valid", reason, key)


def _key_hint(root: type[BaseModel], location: Key) -> str:
    models = section = [root]
    for depth, part in enumerate(location[:-1]):
        tagged = [m for m in models if m.__name__ == part or part in _tags(m)]
        fields = [m.model_fields[str(part)] for m in models if part in m.model_fields]
        inside = [model for field in fields for model in _models_in(field.annotation)]
        models = tagged or inside or (section if fields else models)
        section = section if depth else models
    name = str(location[-1])
    valid = dict.fromkeys(field for model in models for field in model.model_fields)
    stem = name.removesuffix("_token")
    return (
        f"did you mean `{stem}`?"
        if stem in valid
        else _ELSEWHERE.get(name) or choose_from(name, valid)
    )


def _models_in(annotation: Any) -> list[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return [annotation]
    return [model for argument in get_args(annotation) for model in _models_in(argument)]


def _tags(model: type[BaseModel]) -> tuple[str, ...]:
    return get_args(model.model_fields["type"].annotation) if "type" in model.model_fields else ()


def _literals(listing: str) -> list[str]:
    return listing.split("'")[1::2]


def _name(key: Key) -> str:
    return next((part for part in reversed(key) if isinstance(part, str)), "recipe")


def _kind_of(value: Any) -> str:
    kinds: dict[type, str] = {bool: "a boolean", int: "a number", float: "a number", str: "text"}
    kinds |= {list: "a list", dict: "a mapping", type(None): "null"}
    return kinds.get(type(value), f"Python's `{type(value).__name__}`")
