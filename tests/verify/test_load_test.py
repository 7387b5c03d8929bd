"""The load test passes a sound bundle, and catches each kind of damage."""

import json
import shutil

import pytest
from transformers import PreTrainedTokenizerFast

from tests.projects import BYTE_LEVEL, TEXT, Project
from tokbuild.schema.tokenizer_file import TokenizerFile
from tokbuild.verify.checks import run_check
from tokbuild.verify.load_test import LoadTest, load_test

SPECIALS = "special_tokens: {bos: <s>, eos: </s>}\n"
WITH_BOS = BYTE_LEVEL + SPECIALS + "post_processor: {type: TemplateProcessing, single: <s> $A}\n"


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    return Project(tmp_path_factory.mktemp("sound")).build(WITH_BOS).path


def rename_byte(file):
    vocab = file["model"]["vocab"]
    vocab["gone"] = vocab.pop("ĉ")


# fmt: off
DAMAGE = {
    "an unknown key": ("tokenizer.json", lambda f: f["model"].update(extra=1), "schema"),
    "a merge without its product":
        ("tokenizer.json", lambda f: f["model"]["merges"].append(["q", "q"]), "schema"),
    "an id used twice": ("tokenizer.json", lambda f: f["model"]["vocab"].update(a=5), "schema"),
    "a template with another token's id": ("tokenizer.json",
        lambda f: f["post_processor"]["special_tokens"]["<s>"].update(ids=[7]), "schema"),
    "a role that is no token":
        ("tokenizer_config.json", lambda f: f.update(pad_token="[PAD]"), "schema"),
    "a class that swaps the pipeline":
        ("tokenizer_config.json", lambda f: f.update(tokenizer_class="Qwen2Tokenizer"), "same ids"),
    "offsets that are trimmed twice": ("tokenizer.json", lambda f: f.update(
        post_processor={"type": "Sequence", "processors": [f["decoder"]] * 2}), "offsets"),
    "a token listed twice": ("tokenizer.json",
        lambda f: f["added_tokens"].append(f["added_tokens"][0]), "save and reload"),
    "no decoder": ("tokenizer.json", lambda f: f.update(decoder=None), "round trip"),
    "a missing byte": ("tokenizer.json", rename_byte, "round trip"),
}
# fmt: on


def test_a_sound_bundle_passes(sound):
    checks = load_test(sound, [TEXT])
    assert [(check.name, check.passed) for check in checks] == [
        (name, True) for name in ("schema", "same ids", "save and reload", "round trip", "offsets")
    ]


@pytest.mark.parametrize("damage", DAMAGE)
def test_catches(sound, tmp_path, damage):
    name, change, check = DAMAGE[damage]
    path = shutil.copytree(sound, tmp_path / "copy") / name
    content = json.loads(path.read_bytes())
    change(content)
    path.write_text(json.dumps(content))
    assert check in [each.name for each in load_test(path.parent, [TEXT]) if not each.passed]


def test_catches_a_file_cut_short(sound, tmp_path):
    path = shutil.copytree(sound, tmp_path / "copy") / "tokenizer.json"
    path.write_bytes(path.read_bytes()[:-100])
    assert not load_test(path.parent)[0].passed


def test_a_declared_loss_excuses_nothing_else(project):
    project.build("normalizer: Lowercase\n" + BYTE_LEVEL)
    file = project.written()
    rename_byte(file)
    (project.bundle / "tokenizer.json").write_text(json.dumps(file))
    round_trip = load_test(project.bundle)[-2]
    assert not round_trip.passed
    assert "\\treturn" in round_trip.detail


@pytest.mark.parametrize(
    "damage", ["an id used twice", "a merge without its product", "no decoder"]
)
def test_a_build_does_not_trust_the_tokenizer_in_memory(sound, tmp_path, damage):
    name, change, _ = DAMAGE[damage]
    path = shutil.copytree(sound, tmp_path / "copy") / name
    written = TokenizerFile.model_validate_json(path.read_bytes())
    assert all(check.passed for check in LoadTest(path.parent, [], written=written).library_checks)
    content = json.loads(path.read_bytes())
    change(content)
    path.write_text(json.dumps(content))
    checks = LoadTest(path.parent, [], written=written).library_checks
    assert not all(check.passed for check in checks)


def test_a_setting_that_transformers_loses_on_saving_is_caught(sound, monkeypatch):
    save = PreTrainedTokenizerFast.save_pretrained

    def save_without_decoder(wrapper, folder):
        wrapper.backend_tokenizer.decoder = None
        save(wrapper, folder)

    monkeypatch.setattr(PreTrainedTokenizerFast, "save_pretrained", save_without_decoder)
    assert [check.name for check in load_test(sound) if not check.passed] == ["save and reload"]


def test_a_bug_in_a_check_is_not_blamed_on_the_tokenizer():
    with pytest.raises(ZeroDivisionError):
        run_check("any", lambda: 1 / 0)


def test_long_words_do_not_hold_up_the_test_of_a_wordpiece(project):
    words = ["ACGT" * 750] * 20
    result = project.build("model: WordPiece\nspecial_tokens: {unk: <unk>}", "\n".join(words))
    assert result.report.figures.documents == 1
    assert "slow" in result.report.notes[0].message


@pytest.mark.parametrize(
    ("expect", "words"),
    [
        ("max_tokens_per_word: 0.5", "at most 0.5"),
        ("min_bytes_per_token: 50", "at least 50"),
        ("examples: [{text: hello world, tokens: [hello world]}]", '["hello", " world"]'),
        ("examples: [{text: a, ids: [0]}]", "has the ids"),
        ("examples: [{text: a b, max_tokens: 1}]", "takes 2 tokens"),
    ],
)
def test_a_missed_expectation_fails_the_build_at_its_line(project, expect, words):
    message = project.refusal(f"expect: {{{expect}}}\n" + BYTE_LEVEL)
    assert words in message
    assert "mine.yaml:1:" in message
