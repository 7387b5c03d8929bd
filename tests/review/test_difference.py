import json

import pytest
from markdown_it import MarkdownIt
from tokenizers import AddedToken, normalizers, pre_tokenizers, processors

from tests.review.samples import HOSTILE, LINES, byte_bpe, char_bpe, file_of, saved, unigram
from tokbuild.diagnostics import quoted
from tokbuild.learn.extend.new_tokens import extend_tokenizer
from tokbuild.measure.inputs import labels_for
from tokbuild.recipe.training import Extend
from tokbuild.review.difference import diff_tokenizers
from tokbuild.schema.wrapper import Definition, Wrapper
from tokbuild.verify.measurement import Sample

NO_SAMPLE = Sample("", {})


def diff(old, new, sample=LINES):
    return diff_tokenizers(
        Definition(file_of(old)), Definition(file_of(new)), Sample("", {"text": sample})
    )


def test_other_spellings_of_the_same_pipeline_are_identical():
    wrapped = pre_tokenizers.Sequence([pre_tokenizers.ByteLevel(add_prefix_space=False)])
    new = byte_bpe(pre_tokenizer=wrapped, normalizer=normalizers.Sequence([]))
    new.model.continuing_subword_prefix = ""
    assert diff(byte_bpe(), new).verdict == "identical"


def test_more_merges_are_additive_and_their_effect_is_the_librarys():
    old, new = byte_bpe(300), byte_bpe(305)
    found = diff(old, new)
    assert found.verdict == "additive"
    assert [id_ for _, id_ in found.tokens.added] == list(range(300, 305))
    changed = sum(old.encode(line).tokens != new.encode(line).tokens for line in LINES)
    assert found.sample.split_differently == changed / len(LINES) > 0
    assert found.sample.new.tokens == sum(len(new.encode(line)) for line in LINES)
    assert found.sample.examples
    assert all(example.old != example.new for example in found.sample.examples)


def test_fewer_merges_are_breaking():
    found = diff(byte_bpe(305), byte_bpe(300))
    assert found.reasons == ["5 tokens removed", "the merges differ from number 43 on"]


def test_reordered_special_tokens_move_ids_but_split_alike():
    found = diff(byte_bpe(), byte_bpe(special=["</s>", "<s>"]), ["<s>a", "b"])
    assert (found.verdict, found.tokens.moved) == ("breaking", [("<s>", 0, 1), ("</s>", 1, 0)])
    assert (found.sample.split_differently, found.sample.ids_differ) == (0, 0.5)


@pytest.mark.parametrize(
    ("part", "value"),
    [
        ("normalizer", normalizers.NFC()),
        ("post_processor", processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 0)])),
        ("decoder", None),
    ],
)
def test_a_changed_step_is_breaking_even_if_the_sample_hides_it(part, value):
    found = diff(byte_bpe(), byte_bpe(**{part: value}))
    assert (found.verdict, [change.setting for change in found.components]) == ("breaking", [part])


def test_the_same_vocabulary_ranked_otherwise_is_breaking():
    bpe, scored = file_of(byte_bpe()), file_of(unigram())
    *pieces, (last, score) = scored.model.vocab
    for old, change in [
        (bpe, {"merges": bpe.model.merges[::-1]}),
        (scored, {"vocab": [*pieces, (last, score + 1)]}),
    ]:
        new = old.replace(model=old.model.replace(**change))
        assert diff_tokenizers(Definition(old), Definition(new), NO_SAMPLE).verdict == "breaking"


@pytest.mark.parametrize(
    ("token", "verdict"),
    [("<new>", "additive"), ("is", "breaking"), (AddedToken("<s>", lstrip=True), "breaking")],
)
def test_an_added_token_is_additive_only_if_it_is_new(token, verdict):
    new = byte_bpe()
    new.add_tokens([token])
    assert diff(byte_bpe(), new).verdict == verdict


@pytest.mark.parametrize(
    ("change", "verdict"),
    [
        ({"model_max_length": 9}, "additive"),
        ({"roles": {"eos": "</s>", "pad": "<s>"}}, "additive"),
        ({"roles": {"eos": "<s>"}}, "breaking"),
        ({"chat_template": "b"}, "breaking"),
    ],
)
def test_wrapper_settings(change, verdict):
    file, wrapper = file_of(byte_bpe()), Wrapper(roles={"eos": "</s>"}, chat_template="a")
    old, new = Definition(file, wrapper), Definition(file, wrapper.replace(**change))
    assert diff_tokenizers(old, new, NO_SAMPLE).verdict == verdict


@pytest.mark.parametrize(
    "base", [byte_bpe(), char_bpe(pre_tokenizer=pre_tokenizers.Metaspace(split=False)), unigram()]
)
def test_an_extension_by_words_is_additive(base):
    old = file_of(base)
    new, _ = extend_tokenizer(old, None, Extend(words=["δοκίμια", "texts"]))
    assert diff_tokenizers(Definition(old), Definition(new), NO_SAMPLE).verdict == "additive"


def test_taking_words_whole_is_breaking_if_it_wakes_an_old_token():
    file = file_of(byte_bpe())
    old = file.replace(model=file.model.replace(vocab=file.model.vocab | {"xyz": 330}))
    new = old.replace(model=old.model.replace(ignore_merges=True))
    assert diff_tokenizers(Definition(old), Definition(new), NO_SAMPLE).verdict == "breaking"


def test_tokens_are_matched_by_their_text_across_spellings():
    tokens = diff(byte_bpe(), char_bpe()).tokens
    assert " είναι" in [token for token, _, _ in tokens.moved]


def test_the_command_fails_only_when_asked_to(cli, tmp_path):
    small, large = (saved(byte_bpe(size), tmp_path / f"{size}.json") for size in (300, 305))
    assert cli("diff", large, small).exit_code == 0
    assert cli("diff", small, large, "--fail-on", "breaking").exit_code == 0
    assert cli("diff", small, large, "--fail-on", "additive").exit_code == 1
    result = cli("diff", large, small, "--fail-on", "breaking", "--json")
    assert (result.exit_code, json.loads(result.stdout)["verdict"]) == (1, "breaking")
    assert cli("diff", small).exit_code == cli("diff", small, "--since", "HEAD").exit_code == 2


def test_a_file_on_its_own_is_identical_to_its_folder(cli, tmp_path):
    definition = Definition(file_of(byte_bpe()), Wrapper(roles={"eos": "<s>"}, model_max_length=9))
    for name, text in definition.files().items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    result = cli("diff", tmp_path, saved(byte_bpe(), tmp_path / "alone.json"), "--json")
    assert json.loads(result.stdout)["verdict"] == "identical"


def test_hostile_tokens_stay_text(cli, tmp_path):
    new = byte_bpe()
    new.add_tokens(HOSTILE)
    (tmp_path / "text.txt").write_text(" ".join(HOSTILE), encoding="utf-8")
    paths = saved(byte_bpe(), tmp_path / "old.json"), saved(new, tmp_path / "<b>`new.json")
    words = "diff", *paths, "--corpus", tmp_path / "text.txt"

    text = cli(*words).stdout
    assert text.replace("\n", "").isprintable()
    assert all(quoted(token) in text for token in HOSTILE)

    source = cli(*words, "--format", "markdown").stdout
    blocks = MarkdownIt("commonmark").enable("table").parse(source)
    parts = [part for block in blocks for part in block.children or []]
    assert {part.type for part in parts} <= {"text", "code_inline", "strong_open", "strong_close"}
    assert {part.content for part in parts} >= set(map(quoted, HOSTILE))
    assert str(tmp_path) not in source


def test_labels_differ_and_hold_no_absolute_path():
    names = ["/home/me/old/a.json", "/home/me/new/a.json", "/home/me/b", "/home/me/b/", "c"]
    assert list(labels_for(names).values()) == ["old/a.json", "new/a.json", "b", "b (2)", "c"]


def test_a_word_with_regex_marks_in_it_is_additive_too():
    old = file_of(char_bpe(pre_tokenizer=pre_tokenizers.Metaspace(split=False)))
    new, _ = extend_tokenizer(old, None, Extend(words=["a|b", "c\\", "(d)", "C++"]))
    assert diff_tokenizers(Definition(old), Definition(new), NO_SAMPLE).verdict == "additive"


@pytest.mark.parametrize(
    "words", [["diff", "no.json", "no.json", "--format", "json"], ["verify", "no.json", "--json"]]
)
def test_a_missing_tokenizer_is_reported_as_json_and_blames_no_recipe_key(cli, words):
    result = cli(*words)
    [fault] = json.loads(result.stdout)["diagnostics"]
    assert (result.exit_code, fault["message"]) == (1, "`no.json` does not exist")
    assert not fault["key"]


def test_a_changed_template_is_shown_as_a_text_diff(cli, tmp_path):
    statements = "{% set a = 1 %}" * 20
    for name in ("old", "new"):
        (tmp_path / name).mkdir()
        wrapper = Wrapper(chat_template=f"{statements}{name} ```\n@someone")
        Definition(file_of(byte_bpe()), wrapper).write(tmp_path / name)
    source = cli("diff", tmp_path / "old", tmp_path / "new", "--format", "markdown").stdout
    [block] = [block for block in MarkdownIt().parse(source) if block.type == "fence"]
    assert block.content.splitlines()[-4:] == [
        " {% set a = 1 %}",
        "-old ```",
        "+new ```",
        " @someone",
    ]
