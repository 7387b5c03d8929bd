import json
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft202012Validator

from tokbuild.diagnostics import TokbuildError
from tokbuild.recipe.model import Recipe
from tokbuild.recipe.reference import json_schema

ROOT = Path(__file__).parents[2]
VALIDATOR = Draft202012Validator(json_schema())


@pytest.mark.parametrize(
    ("format", "path"),
    [("json", "recipes/recipe.schema.json"), ("markdown", "docs/recipe-reference.md")],
)
def test_the_committed_copy_is_current(cli, format, path):
    committed = (ROOT / path).read_text(encoding="utf-8")
    remedy = f"run: tokbuild schema --format {format} > {path}"
    assert cli("schema", "--format", format).stdout == committed, remedy


def test_it_is_a_valid_schema_that_describes_every_key(cli):
    schema = json.loads(cli("schema").stdout)
    Draft202012Validator.check_schema(schema)
    models = [schema, *schema["$defs"].values()]
    fields = [entry for model in models for entry in model.get("properties", {}).items()]
    assert [name for name, field in fields if name != "type" and "description" not in field] == []


@pytest.mark.parametrize("path", sorted(ROOT.glob("recipes/*.yaml")), ids=lambda path: path.stem)
def test_shipped_recipes_name_the_schema_and_fit_it(path):
    text = path.read_text(encoding="utf-8")
    assert text.startswith("# yaml-language-server: $schema=recipe.schema.json\n")
    VALIDATOR.validate(yaml.safe_load(text))


@pytest.mark.parametrize(
    ("text", "is_valid"),
    [
        ("{corpus: a.txt, normalizer: NFC, pre_tokenizer: [Digits, {type: ByteLevel}]}", True),
        ("{corpus: [a.txt, {files: [b.txt], max_bytes: 2MB}], base: gpt2}", True),
        ("pre_tokenizer: {type: Split, pattern: {Preset: gpt4}}", True),
        ("special_tokens: {bos: <s>, additional: [{content: <a>, lstrip: true}]}", True),
        ("normaliser: NFC", False),
        ("normalizer: NFX", False),
        ("normalizer: {strip_left: true}", False),
        ("pre_tokenizer: Split", False),
        ("pre_tokenizer: {type: Split, pattern: abc}", False),
        ("model: {type: BPE, byte_fallbak: true}", False),
        ("trainer: {vocab_size: 0}", False),
        ("corpus: {files: a.txt, weight: 0}", False),
    ],
)
def test_an_editor_judges_as_tokbuild_does(text, is_valid):
    data = yaml.safe_load(text)
    assert VALIDATOR.is_valid(data) == is_valid
    if is_valid:
        Recipe.model_validate(data)
    else:
        with pytest.raises(TokbuildError):
            Recipe.model_validate(data)
