import base64
import json
import shlex

import pytest
from tokenizers import Tokenizer

from tests.bases import KINDS, base_file, base_json, draft_of, ids, lines
from tokbuild import TokbuildError
from tokbuild.formats.read.importing import find_tokenizer, read_tokenizer
from tokbuild.schema.presets import PRESETS
from tokbuild.schema.spelling import unspell_bytes

TEXTS = [*lines("english")[:60], *lines("greek")[:10], " A  b\tÉ 123456 ", ""]


def write(folder, **files):
    for name, content in files.items():
        text = content if isinstance(content, str) else json.dumps(content)
        (folder / ".".join(name.rsplit("_", 1))).write_text(text, encoding="utf-8")
    return folder


def ids_read(source, **options):
    return ids(read_tokenizer(source, **options).definition.file.runtime(), TEXTS)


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
    assert ids_read(write_gpt2_files(tmp_path) / name) == ids(
        base_file("byte_level").runtime(), TEXTS
    )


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


@pytest.mark.parametrize("model_type", ["bpe", "unigram"])
def test_a_sentencepiece_model_gives_sentencepieces_ids(tmp_path, model_type):
    sentencepiece = pytest.importorskip("sentencepiece")
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines("english")),
        model_prefix=str(tmp_path / "own"),
        model_type=model_type,
        vocab_size=600,
        byte_fallback=model_type == "bpe",
        minloglevel=2,
    )
    path = tmp_path / "own.model"
    assert ids_read(path) == sentencepiece.SentencePieceProcessor(str(path)).encode(TEXTS)
    roles = read_tokenizer(path).definition.wrapper.roles
    assert roles == {"unk": "<unk>", "bos": "<s>", "eos": "</s>"}


def test_a_tiktoken_file_gives_tiktokens_ids(tmp_path):
    tiktoken = pytest.importorskip("tiktoken")
    tokens = [unspell_bytes(token) for token in base_file("byte_level").model.vocab][1:]
    text = "".join(f"{base64.b64encode(t).decode()} {rank}\n" for rank, t in enumerate(tokens))
    path = write(tmp_path, tokenizer_model=text) / "tokenizer.model"
    ranks, pattern = {token: rank for rank, token in enumerate(tokens)}, PRESETS["llama3"]
    oracle = tiktoken.Encoding("own", pat_str=pattern, mergeable_ranks=ranks, special_tokens={})
    assert ids_read(path, pattern=pattern) == oracle.encode_batch(TEXTS)
    with pytest.raises(TokbuildError, match="pattern"):
        read_tokenizer(tmp_path)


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


def test_the_suggested_repair_can_be_pasted_into_a_shell(tmp_path):
    data = json.loads(base_json("wordlevel")) | {"normaliser": None}
    (path := tmp_path / "my own; new.json").write_text(json.dumps(data))
    with pytest.raises(TokbuildError) as raised:
        read_tokenizer(path)
    command = raised.value.diagnostics[-1].help.split("`")[1]
    assert shlex.split(command) == ["tokbuild", "verify", str(path), "--repair", "DIR"]
