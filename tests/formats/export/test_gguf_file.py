import json
import subprocess

import pytest
from gguf import GGUFReader, TokenType
from jinja2 import Template

from tests.formats.export.pipelines import (
    FALLBACK,
    LLAMA2,
    NO_PREFIX,
    SPECIALS,
    TEXTS,
    WORDS,
    byte_level,
    needs_llama_cpp,
    trained,
)
from tokbuild import TokbuildError
from tokbuild.formats.export.gguf_file import compare_gguf
from tokbuild.schema.wrapper import Definition

FRAMED = "post_processor: {type: TemplateProcessing, single: <s> $A </s>}\n"
DIGITS = "pre_tokenizer: [{type: Digits, individual_digits: true}, ByteLevel]"
NAMES = {
    "gpt-2": byte_level("gpt2"),
    "dbrx": byte_level("llama3"),
    "llama-bpe": byte_level("llama3", "{type: BPE, ignore_merges: true}"),
    "qwen2": byte_level("qwen2", "{type: BPE, ignore_merges: true}"),
    "qwen35": byte_level("qwen35") + FRAMED + "added_tokens: [café]",
    "exaone-moe": byte_level("exaone"),
    "smollm": SPECIALS + "model: BPE\n" + DIGITS,
}
PIPELINES = NAMES | {
    "llama2": LLAMA2 + FRAMED + "added_tokens: [<x>]",
    "no prefix": FALLBACK + NO_PREFIX,
    "unigram": SPECIALS + "model: Unigram\nnormalizer: Nmt\n" + WORDS,
}


@pytest.fixture
def no_llama_cpp(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))


def keys_of(path):
    fields = GGUFReader(path).fields.items()
    return {name.split(".", 1)[1].removeprefix("ggml."): field.contents() for name, field in fields}


@needs_llama_cpp
@pytest.mark.parametrize("name", PIPELINES)
def test_llama_tokenize_gives_the_same_ids_with_the_same_tokens_around_them(export, out, name):
    definition, text = trained(PIPELINES[name]), "</s>".join([*TEXTS, "café<x> a<x>b"])
    assert json.loads(export(definition, "gguf", "--json").stdout)["check"] == "ok"
    command = ["llama-tokenize", "-m", out, "--ids", "--no-escape", "--stdin"]
    found = subprocess.run(command, input=text.encode(), capture_output=True, check=True).stdout
    assert json.loads(found) == definition.file.runtime().encode(text).ids


@needs_llama_cpp
def test_the_name_of_a_similar_pattern_is_caught(export, out):
    export(trained(byte_level("qwen35")), "gguf")
    out.write_bytes(out.read_bytes().replace(b"qwen35", b"llama3"))
    with pytest.raises(TokbuildError, match="gets the ids"):
        compare_gguf(out, trained(byte_level("qwen35")), TEXTS)


def test_a_vocabulary_that_lacks_a_byte_is_exported_with_that_limit(export):
    file = trained(byte_level("gpt2")).file
    vocab = {token.replace("Ą", "spare"): id_ for token, id_ in file.model.vocab.items()}
    lacking = Definition(file.replace(model=file.model.replace(vocab=vocab)))
    assert "May differ on a byte that has no token (it lacks 1)" in export(lacking, "gguf").stdout


@pytest.mark.parametrize("name", NAMES)
def test_the_pre_tokenizer_has_llama_cpps_name(export, out, no_llama_cpp, name):
    export(trained(NAMES[name]), "gguf")
    assert keys_of(out)["pre"] == name


def test_without_llama_cpp_the_check_is_not_run_and_the_file_is_whole(export, out, no_llama_cpp):
    chats = "wrapper: {chat_template: {default: '{{ 1 }}', tool use: '{{ 2 }}'}}"
    definition = trained(PIPELINES["llama2"] + "\n" + chats)
    said = export(definition, "gguf").stdout
    assert "not run" in said and "same ids" not in said
    assert json.loads(export(definition, "gguf", "--json").stdout)["check"] == "not run"
    keys = keys_of(out)
    types = dict(zip(keys["tokens"], keys["token_type"], strict=True))
    assert list(types) == list(definition.file.token_ids())
    assert [TokenType(types[token]).name for token in ("<unk>", "<s>", "<0x00>", "a", "<x>")] == [
        *("UNKNOWN", "CONTROL", "BYTE", "NORMAL", "USER_DEFINED")
    ]
    assert [keys[f"{role}_token_id"] for role in ("unknown", "bos", "eos")] == [0, 1, 2]
    assert keys["add_bos_token"] and keys["add_eos_token"] and keys["add_space_prefix"]
    assert (keys["chat_template"], keys["chat_template.tool_use"]) == ("{{ 1 }}", "{{ 2 }}")


def test_a_chat_template_defines_the_tokens_that_llama_cpp_does_not(export, out, no_llama_cpp):
    chat = r'wrapper: {chat_template: "\n{{ bos_token }}{{ unk_token }}"}'
    export(trained(PIPELINES["llama2"] + "\n" + chat), "gguf")
    template = Template(keys_of(out)["chat_template"], trim_blocks=True)
    assert template.render(bos_token="[given]") == "\n[given]<unk>"
