"""The recipe's models as JSON Schema for editors, and as a reference page for people."""

import json
from collections.abc import Iterator
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from tokbuild.recipe.model import Recipe
from tokbuild.system.markdown import code, table

Schema = dict[str, Any]

_INTRODUCTION = """\
# Recipe reference

Every key that a recipe may hold. `tokbuild schema --format markdown` writes this page from the
models that check recipes, so change those and not this file.

A component is written as its name (`NFC`) or as a mapping with `type` (`{type: Digits,
individual_digits: true}`). Where a key takes several, one may stand without the list."""
_TYPE_NAMES = {"string": "text", "boolean": "true or false", "object": "mapping"}


class _ForEditors(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def tagged_union_schema(self, schema: Any) -> Schema:
        # `discriminator` is OpenAPI's, and editors complete `anyOf` better than `oneOf`.
        return {"anyOf": super().tagged_union_schema(schema)["oneOf"]}

    def model_schema(self, schema: Any) -> Schema:
        described = super().model_schema(schema)
        if "type" in described.get("properties", {}):
            # It has a default in Python, but a recipe's component is known by it alone.
            described["properties"]["type"].pop("default", None)
            described["required"] = list(dict.fromkeys(["type", *described.get("required", [])]))
        return described


def json_schema() -> Schema:
    schema = Recipe.model_json_schema(schema_generator=_ForEditors)
    del schema["properties"]["name"]["default"]  # it is the file's stem
    return {"$schema": _ForEditors.schema_dialect, **schema, "title": "tokbuild recipe"}


def reference_page() -> str:
    schema = json_schema()
    parts, shown = [_INTRODUCTION, _fields(schema, schema)], set[str]()
    for key, setting in schema["properties"].items():
        models = dict(_models_under(setting, schema, set()))
        fresh = [model for name, model in models.items() if name not in shown]
        earlier = [_heading(model) for name, model in models.items() if name in shown]
        shown.update(models)
        if fresh:
            parts.append(f"## {key}")
            parts.append(f"Described above: {', '.join(earlier)}." if earlier else "")
        for model in fresh:
            parts.append(f"### {_heading(model)}" if len(models) > 1 else "")
            parts += [" ".join(model.get("description", "").split()), _fields(model, schema)]
    return "\n\n".join(filter(None, parts)) + "\n"


def _models_under(node: Any, root: Schema, met: set[str]) -> Iterator[tuple[str, Schema]]:
    """The models that a setting leads to, by their references."""
    if isinstance(node, dict) and "$ref" in node:
        if node["$ref"] not in met and "properties" in _target(node, root):
            met.add(node["$ref"])
            yield node["$ref"], (model := _target(node, root))
            if _tags(model) != ["Sequence"]:
                yield from _models_under(model, root, met)
    elif isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from _models_under(child, root, met)


def _heading(model: Schema) -> str:
    return ", ".join(_tags(model) or [model["title"]])


def _fields(model: Schema, root: Schema) -> str:
    rows = []
    for name, field in model["properties"].items():
        if name != "type":
            default = field.get("default")
            shown = "" if default is None else code(json.dumps(default, ensure_ascii=False))
            kinds = " or ".join(dict.fromkeys(_kinds(field, root)))
            needed = "required" if name in model.get("required", ()) else shown
            rows.append([code(name), kinds, needed, field.get("description", "")])
    return table(["Key", "Value", "Default", "Meaning"], rows) if rows else ""


def _kinds(node: Schema, root: Schema) -> Iterator[str]:
    """What a value may be, in words."""
    if options := node.get("anyOf"):
        kinds = [kind for option in options for kind in _kinds(option, root)]
        if "component" in kinds:  # the bare names among them are explained once, at the top
            kinds = [kind for kind in kinds if not kind.startswith("`")]
        single = " or ".join(dict.fromkeys(k for k in kinds if not k.startswith("list of")))
        yield from ("a list of those" if kind == f"list of {single}" else kind for kind in kinds)
    elif "$ref" in node and "properties" not in _target(node, root):
        yield from _kinds(_target(node, root), root)
    elif "$ref" in node:
        yield "component" if _tags(model := _target(node, root)) else model["title"]
    elif values := _values(node):
        yield ", ".join(map(code, values))
    elif "prefixItems" in node:
        yield f"[{', '.join(next(_kinds(item, root)) for item in node['prefixItems'])}]"
    elif "items" in node:
        yield "list of " + " or ".join(dict.fromkeys(_kinds(node["items"], root)))
    elif node["type"] != "null":
        yield _TYPE_NAMES.get(node["type"]) or node["type"]


def _target(reference: Schema, root: Schema) -> Any:
    return root["$defs"][reference["$ref"].rpartition("/")[2]]


def _tags(model: Schema) -> list[str]:
    return _values(model["properties"].get("type", {}))


def _values(node: Schema) -> list[str]:
    return [node["const"]] if "const" in node else node.get("enum", [])
