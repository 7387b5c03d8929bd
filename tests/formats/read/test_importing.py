import json
import shlex

import pytest
from tokenizers import Tokenizer

from tests.bases import KINDS, TEXTS, base_file, base_json, draft_of, ids, ids_read, write
from tokbuild import TokbuildError
from tokbuild.formats.read.importing import find_tokenizer, read_tokenizer
from tokbuild.schema.spelling import BYTE_CHARACTERS


def write_gpt2_files(folder):
    model = base_file("byte_level").model
    merges = "#version: 0.2\n" + "\n".join(map(" ".join, model.merges))
    return write(folder, vocab_json=model.vocab, merges_txt=merges)


@pytest.mark.parametrize("kind", KINDS)
def test_an_older_spelling_keeps_its_behaviour(tmp_path, kind):
    data = json.loads(base_json(kind))
    model, split = data["model"], data["pre_tokenizer"] or {}
    del model["type"]
    if "merges" in model:
        model["merges"] = [" ".join(pair) for pair in model["merges"] + model["merges"][:3]]
        model["end_of_word_suffix"] = model["end_of_word_suffix"] or ""
        del model["ignore_merges"], model["fuse_unk"]
    split.pop("use_regex", None)
    if split.pop("prepend_scheme", None):
        del split["split"]
        split |= {"add_prefix_space": True, "str_rep": "▁"}
    path = write(tmp_path, old_json=data) / "old.json"
    original = Tokenizer.from_file(str(path))
    assert ids_read(path) == ids(original, TEXTS)


@pytest.mark.parametrize(
    ("part", "step"),
    [
        ("normalizer", {"clean_text": True, "handle_chinese_chars": True, "lowercase": True}),
        ("normalizer", {"normalizers": [{"strip_left": True, "strip_right": False}]}),
        ("pre_tokenizer", {"type": "Metaspace", "replacement": "_"}),
        ("pre_tokenizer", {"type": "FixedLength"}),
        ("pre_tokenizer", {"type": "Punctuation", "colour": "red"}),
        ("post_processor", {"sep": ["<eos>", 600], "cls": ["<unk>", 0]}),
        ("decoder", {"prefix": "##", "cleanup": True}),
        ("truncation", {"max_length": 5, "strategy": "OnlyFirst", "stride": 0}),
    ],
)
def test_what_is_left_out_gets_the_librarys_default(part, step):
    data = json.loads(base_json("wordpiece")) | {part: step}
    assert draft_of(data).file.runtime().to_str() == Tokenizer.from_str(json.dumps(data)).to_str()


def test_a_type_is_taken_at_its_word(tmp_path):
    data = json.loads(base_json("wordpiece"))
    data["post_processor"] = {
        "type": "RobertaProcessing",
        "sep": ["<eos>", 600],
        "cls": ["<unk>", 0],
    }
    data["pre_tokenizer"] = {"type": "Metaspace", "replacement": "▁", "add_prefix_space": False}
    file = read_tokenizer(write(tmp_path, tokenizer_json=data)).definition.file
    assert file.post_processor.type == "RobertaProcessing"
    assert file.pre_tokenizer.prepend_scheme == "never"
    data["normalizer"] = {"type": "Stirp", "strip_left": True, "strip_right": True}
    with pytest.raises(TokbuildError, match=r"(?s)`Stirp`.*`Strip`.*--repair"):
        read_tokenizer(write(tmp_path, tokenizer_json=data))


def test_a_models_folder_is_read_as_auto_tokenizer_reads_it(tmp_path):
    from transformers import AutoTokenizer

    config = {"model_max_length": 77, "padding_side": "left", "pad_token": "<pad>"}
    write(tmp_path, tokenizer_json=base_json("byte_level"), tokenizer_config_json=config)
    write(tmp_path, config_json={"model_type": "qwen2"}, chat_template_jinja="{{ messages }}")
    auto = AutoTokenizer.from_pretrained(tmp_path)
    for _ in ("converted", "from the cache"):
        imported = read_tokenizer(tmp_path)
        wrapper = imported.definition.wrapper
        assert ids_read(tmp_path) == auto(TEXTS)["input_ids"]
        assert imported.definition.file.token_ids() == auto.get_vocab()
        assert (wrapper.model_max_length, wrapper.padding_side) == (77, "left")
        assert (wrapper.roles["pad"], wrapper.chat_template) == ("<pad>", "{{ messages }}")
    assert set(find_tokenizer(tmp_path).digests()) == {path.name for path in tmp_path.iterdir()}


@pytest.mark.parametrize("name", ["", "vocab.json", "merges.txt"])
def test_vocab_and_merges_get_gpt2s_pipeline(tmp_path, name):
    assert "with GPT2Tokenizer" in read_tokenizer(write_gpt2_files(tmp_path)).comparison.detail
    assert ids_read(tmp_path / name) == ids(base_file("byte_level").runtime(), TEXTS)


@pytest.mark.parametrize("is_cased", [True, False])
def test_a_bert_vocabulary_gets_berts_pipeline(tmp_path, is_cased):
    from tokenizers import BertWordPieceTokenizer

    learned = [t if is_cased else t.lower() for t in base_file("wordpiece").model.vocab]
    tokens = dict.fromkeys(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *learned])
    path = write(tmp_path, vocab_txt="\n".join(tokens)) / "vocab.txt"
    expected = ids(BertWordPieceTokenizer(str(path), lowercase=not is_cased), TEXTS)
    assert ids_read(path) == expected
    config = {"tokenizer_class": "BertTokenizer", "do_lower_case": not is_cased}
    assert ids_read(write(tmp_path, tokenizer_config_json=config)) == expected


@pytest.mark.parametrize("config", [None, {"tokenizer_class": "CLIPTokenizer"}])
def test_clips_files_get_clips_pipeline(tmp_path, config):
    from transformers import CLIPTokenizer

    merges = ["a t</w>", "c at</w>", "Î ³"]
    tokens = [*BYTE_CHARACTERS, *(char + "</w>" for char in BYTE_CHARACTERS)]
    tokens += [*(merge.replace(" ", "") for merge in merges), "<|startoftext|>", "<|endoftext|>"]
    vocab = {token: id for id, token in enumerate(tokens)}
    write(tmp_path, vocab_json=vocab, merges_txt="\n".join(["#version: 0.2", *merges]))
    expected = CLIPTokenizer.from_pretrained(tmp_path)(TEXTS).input_ids
    found = read_tokenizer(write(tmp_path, tokenizer_config_json=config) if config else tmp_path)
    runtime = found.definition.file.runtime()
    assert ids(runtime, TEXTS) == expected
    assert runtime.decode(runtime.encode("Cat γάτα").ids) == "cat γάτα"
    assert (found.comparison.ran, found.comparison.losses) == (True, [])


def test_wav2vec2s_class_is_converted(tmp_path):
    from transformers import AutoTokenizer

    vocab = {t: id for id, t in enumerate(["<pad>", "<s>", "</s>", "<unk>", "|", *"ABL"])}
    config = {"tokenizer_class": "Wav2Vec2CTCTokenizer"}
    auto = AutoTokenizer.from_pretrained(
        write(tmp_path, vocab_json=vocab, tokenizer_config_json=config)
    )
    runtime = read_tokenizer(tmp_path).definition.file.runtime()
    assert ids(runtime, ["ALL B?"]) == [auto.encode("ALL B?")]
    assert runtime.decode([5, 5, 0, 4, 6]) == auto.decode([5, 5, 0, 4, 6]) == "A B"


def test_a_template_without_pair_and_a_model_with_only_a_vocabulary_are_repaired(cli, tmp_path):
    mark = {"SpecialToken": {"id": "$", "type_id": 0}}
    template = {"single": [mark, {"Sequence": {"id": "A", "type_id": 0}}, mark]}
    template["special_tokens"] = {"$": {"id": "$", "ids": [0], "tokens": ["$"]}}
    data = {
        "post_processor": {"type": "TemplateProcessing", **template},
        "model": {"vocab": {"$": 0, "a": 1, "ə": 4}},
    }
    config = {"tokenizer_class": "PreTrainedTokenizer", "pad_token": "$", "unk_token": "$"}
    folder = write(tmp_path / "old", tokenizer_json=data, tokenizer_config_json=config)
    result = cli("verify", folder, "--repair", tmp_path / "new")
    assert result.exit_code == 0, result.output
    assert ids_read(tmp_path / "new", ["aəa"]) == [[0, 1, 4, 1, 0]]


def test_settings_cannot_name_a_file_outside_the_folder_or_code(tmp_path):
    (folder := tmp_path / "theirs").mkdir()
    write(tmp_path, other_json={"a": 0}, **{"tokenizer.1.0.0_json": base_json("wordlevel")})
    config = {
        "tokenizer_class": "GPT2Tokenizer",
        "vocab": str(tmp_path / "other.json"),
        "fast_tokenizer_files": [str(tmp_path / "tokenizer.1.0.0.json")],
        "auto_map": {"AutoTokenizer": ["code.Own", "code.Own"]},
    }
    write(write_gpt2_files(folder), tokenizer_config_json=config, code_py="raise SystemExit")
    assert ids_read(folder) == ids(base_file("byte_level").runtime(), TEXTS)


def test_a_link_out_of_the_folder_is_refused(tmp_path):
    (folder := tmp_path / "theirs").mkdir()
    write(folder, tokenizer_json=base_json("wordlevel"))
    (folder / "chat_template.jinja").symlink_to(write(tmp_path, own_txt="mine") / "own.txt")
    with pytest.raises(TokbuildError, match="link to a file outside"):
        read_tokenizer(folder)


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("tokenizer_json", "[" * 5000, "200 levels"),
        ("tokenizer_json", '{"model": {"vocab": {"a"', "ends too early"),
        ("tokenizer_json", "version https://git-lfs.github.com/spec/v1", "git lfs pull"),
        ("tokenizer_json", '{"a": 0}', "has no `model`"),
        ("tokenizer_model", "no model at all", "neither a SentencePiece model"),
        ("vocab_txt", "A\nB", "model: {type: BPE"),
        ("notes_txt", "", "holds no tokenizer"),
    ],
)
def test_what_is_no_tokenizer_is_named(tmp_path, name, content, reason):
    with pytest.raises(TokbuildError, match=reason):
        read_tokenizer(write(tmp_path, **{name: content}))


def test_a_fault_that_a_class_brings_is_not_sent_to_repair(tmp_path):
    config = {"tokenizer_class": "BertTokenizer"}  # whose `[UNK]` this vocabulary lacks
    write(tmp_path, tokenizer_json=base_json("wordpiece"), tokenizer_config_json=config)
    with pytest.raises(TokbuildError, match="name the vocabulary file") as raised:
        read_tokenizer(tmp_path)
    assert "--repair" not in str(raised.value)
    assert ids_read(tmp_path / "tokenizer.json") == ids(base_file("wordpiece").runtime(), TEXTS)


def test_the_suggested_repair_can_be_pasted_into_a_shell(tmp_path):
    data = json.loads(base_json("wordlevel")) | {"normaliser": None}
    (path := tmp_path / "my own; new.json").write_text(json.dumps(data))
    with pytest.raises(TokbuildError) as raised:
        read_tokenizer(path)
    command = raised.value.diagnostics[-1].help.split("`")[1]
    assert shlex.split(command) == ["tokbuild", "verify", str(path), "--repair", "DIR"]
