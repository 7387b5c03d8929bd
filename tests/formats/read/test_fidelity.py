"""Imports of transformers' folders, held against AutoTokenizer."""

import json

import pytest
from tokenizers import Tokenizer
from transformers import AutoTokenizer

import tokbuild
from tests.bases import TEXTS, base_json, ids, imported, write
from tokbuild import TokbuildError
from tokbuild.formats.read import fidelity
from tokbuild.schema.wrapper import Definition

CHAT = [{"role": "user", "content": "a"}]
TEMPLATE = "{% for m in messages %}{{ boi_token }}{{ m.content }}{{ eot_token }}{% endfor %}"


def with_special(kind, *tokens):
    tokenizer = Tokenizer.from_str(base_json(kind))
    tokenizer.add_special_tokens(list(tokens))
    return tokenizer.to_str()


def bundle_of(source, folder):
    folder.mkdir()
    imported(source).definition.write(folder)
    return AutoTokenizer.from_pretrained(folder)


def test_named_tokens_and_templates_come_with_a_named_file(tmp_path):
    config = {"eot_token": "<eot>", "extra_special_tokens": {"boi_token": "<boi>"}}
    file = with_special("byte_level", "<eot>", "<boi>")
    folder = write(tmp_path / "a", tokenizer_json=file, tokenizer_config_json=config)
    write(folder, chat_template_jinja=TEMPLATE, special_tokens_map_json={"eos_token": "<eos>"})
    write(folder / "additional_chat_templates", short_jinja="{{ eos_token }}")
    ours = bundle_of(folder / "tokenizer.json", tmp_path / "b")
    for name, text in (("default", "<boi>a<eot>"), ("short", "<eos>")):
        assert ours.apply_chat_template(CHAT, chat_template=name, tokenize=False) == text
    assert "named tokens, chats" in imported(folder / "tokenizer.json").comparison.detail


@pytest.mark.parametrize(
    ("kind", "config"),
    [
        ("byte_level", {"split_special_tokens": True}),
        ("byte_level", {"eot_token": "<new>", "extra_special_tokens": {"boi_token": "<eos>"}}),
        ("wordlevel", {"clean_up_tokenization_spaces": True}),
    ],
)
def test_a_folders_settings_carry_over_and_show_in_a_diff(cli, tmp_path, kind, config):
    folder = write(tmp_path / "a", tokenizer_json=base_json(kind), tokenizer_config_json=config)
    theirs, ours = AutoTokenizer.from_pretrained(folder), bundle_of(folder, tmp_path / "b")
    text = "the , and <eos> <new>"
    assert ours.encode(text) == (expected := theirs.encode(text))
    assert ours.decode(expected) == theirs.decode(expected)
    assert ours.special_tokens_map == theirs.special_tokens_map
    assert imported(folder).comparison.losses == []
    files = imported(folder).definition.files()
    settings = json.loads(files["tokenizer_config.json"]).items()
    rest = {name: value for name, value in settings if name not in config}
    write(tmp_path / "c", tokenizer_json=files["tokenizer.json"], tokenizer_config_json=rest)
    assert "breaking" in cli("diff", tmp_path / "b", tmp_path / "c").stdout


def test_a_chat_that_would_lose_its_end_token_is_refused(tmp_path):
    config = {"eot_token": "<absent>", "chat_template": TEMPLATE}
    write(tmp_path, tokenizer_json=base_json("byte_level"), tokenizer_config_json=config)
    with pytest.raises(TokbuildError, match=r'(?s)writes .*Pong<absent>" where.*name its folder'):
        imported(tmp_path / "tokenizer.json")
    losses = imported(tmp_path / "tokenizer.json", allow_differences=True).comparison.losses
    assert any("`eot_token`" in loss for loss in losses)


def test_a_named_token_outlives_a_new_vocabulary(project):
    write(project.folder, tokenizer_json=base_json("byte_level"))
    write(project.folder, tokenizer_config_json={"eot_token": "<eos>"})
    trainer = "trainer: {vocab_size: 400, allow_smaller: true}"
    built = project.build(f"base: tokenizer.json\nspecial_tokens: {{pad: <pad>}}\n{trainer}")
    assert AutoTokenizer.from_pretrained(built.path).eot_token == "<eos>"


def test_a_bundle_that_splits_special_tokens_passes_its_load_test(project):
    body = "special_tokens: {eos: <e>}\nwrapper: {split_special_tokens: true}"
    built = project.build(f"pre_tokenizer: ByteLevel\nmodel: BPE\n{body}")
    assert AutoTokenizer.from_pretrained(built.path).tokenize("<e>") == ["<", "e", ">"]


def test_a_setting_that_is_dropped_would_be_seen(tmp_path, monkeypatch):
    config = Definition.config
    monkeypatch.setattr(Definition, "config", lambda d: config(d) | {"split_special_tokens": False})
    write(tmp_path, tokenizer_json=base_json("unigram"))
    with pytest.raises(TokbuildError, match=r'AutoTokenizer gives other ids.*"<unk>a'):
        imported(write(tmp_path, tokenizer_config_json={"split_special_tokens": True}))


@pytest.fixture
def rebuilt(project):
    """GPT-2's class knows nothing of the file's `Digits` step."""
    data = json.loads(base_json("byte_level"))
    data["model"]["vocab"]["12"] = data["added_tokens"][-1]["id"]
    data["added_tokens"][-1]["id"] += 1
    data["model"]["merges"].append(["1", "2"])
    steps = [{"type": "Digits", "individual_digits": True}, data["pre_tokenizer"]]
    data["pre_tokenizer"] = {"type": "Sequence", "pretokenizers": steps}
    config = {"tokenizer_class": "GPT2Tokenizer", "eos_token": "<eos>"}
    return write(project.folder / "model", tokenizer_json=data, tokenizer_config_json=config)


def test_a_build_says_that_a_class_rebuilds_the_pipeline(project, rebuilt):
    report = project.build("base: model").report
    [warning] = [note for note in report.notes if "AutoTokenizer gives other" in note.message]
    assert ("Digits" in warning.message, "base.pipeline" in warning.help) == (True, True)
    [check] = [check for check in report.checks if check.name == "import"]
    assert "compared with AutoTokenizer" in check.detail


def test_the_recipe_chooses_whose_ids_it_gets(project, rebuilt):
    expected = {
        "transformers": AutoTokenizer.from_pretrained(rebuilt)(TEXTS).input_ids,
        "file": ids(Tokenizer.from_file(str(rebuilt / "tokenizer.json")), TEXTS),
    }
    assert expected["transformers"] != expected["file"]
    for pipeline, wanted in expected.items():
        body = f"base: {{source: model, pipeline: {pipeline}}}"
        assert ids(project.train(body), TEXTS) == wanted
        found = imported(rebuilt, pipeline=pipeline)
        assert (found.comparison.warnings, found.definition.wrapper.roles["eos"]) == ([], "<eos>")


def test_every_way_in_says_so_too(cli, project, rebuilt):
    new = project.folder / "new"
    for command in (["show", rebuilt], ["verify", rebuilt], ["init", new, "--from", rebuilt]):
        result = cli(*command)
        assert (result.exit_code, "leaves out the step Digits" in result.stderr) == (0, True)
    assert "leaves out the step Digits" in cli("check", project.write("base: model")).output


def test_the_comparison_is_cached_until_a_file_changes(rebuilt, monkeypatch):
    first = imported(rebuilt).comparison
    monkeypatch.setattr(fidelity, "run_both", lambda *_: pytest.fail("compared again"))
    assert imported(rebuilt).comparison == first
    write(rebuilt, tokenizer_config_json={"model_max_length": 5})
    with pytest.raises(pytest.fail.Exception):
        imported(rebuilt)


def test_tokens_that_only_the_settings_add_are_listed_for_a_named_file(tmp_path):
    config = {"additional_special_tokens": ["<new>"]}
    write(tmp_path, tokenizer_json=base_json("wordlevel"), tokenizer_config_json=config)
    assert '"<new>"' in imported(tmp_path / "tokenizer.json").comparison.losses[0]


def test_code_that_is_not_run_is_listed(tmp_path):
    config = {"auto_map": {"AutoTokenizer": ["code.Own", None]}}
    write(tmp_path, tokenizer_json=base_json("wordlevel"), tokenizer_config_json=config)
    assert "`auto_map`" in imported(tmp_path).comparison.losses[0]


def test_a_bundle_carries_over_without_a_second_runtime(project):
    built = project.build("pre_tokenizer: ByteLevel\nmodel: BPE")
    assert imported(built.path).comparison.detail == "the files carry over byte for byte"
    assert tokbuild.load(built.path)(TEXTS).input_ids == ids(built.tokenizer, TEXTS)
