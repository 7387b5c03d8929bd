import pytest

from tests.bases import TEXTS, base_json, ids, ids_read, imported, sentencepiece_model, write
from tokbuild import TokbuildError

sentencepiece = pytest.importorskip("sentencepiece")


def saved(path, content):
    path.write_bytes(content)
    return sentencepiece.SentencePieceProcessor(model_proto=content)


def with_tied_pieces(pieces):
    from sentencepiece.sentencepiece_model_pb2 import ModelProto

    model = ModelProto.FromString(sentencepiece_model())
    for piece in [*"αβγ", *pieces]:
        model.pieces.add(piece=piece, score=0)
    return model.SerializeToString()


@pytest.mark.parametrize("model_type", ["bpe", "unigram"])
def test_it_gives_sentencepieces_ids_and_roles(tmp_path, model_type):
    oracle = saved(path := tmp_path / "own.model", sentencepiece_model(model_type))
    found, texts = imported(path), [*TEXTS, "a<tag> b", "<0x41>"]
    assert ids(found.definition.file.runtime(), texts) == oracle.encode(texts)
    roles = {"unk": "<unk>", "bos": "<s>", "eos": "</s>", "pad": "<pad>"}
    assert found.definition.wrapper.roles == roles
    assert "SentencePiece spells it out" in found.comparison.losses[0]


@pytest.mark.parametrize(
    ("name", "is_named"),
    [
        ("tokenizer.model.v3", True),
        ("tokenizer.model.v3", False),
        ("spiece.model", False),
        ("own.model", False),
        ("vocab.txt", True),
        ("tokenizer.json", False),
    ],
)
def test_it_is_known_by_any_name(tmp_path, name, is_named):
    oracle = saved(tmp_path / name, sentencepiece_model())
    assert ids_read(tmp_path / name if is_named else tmp_path) == oracle.encode(TEXTS)


def test_a_config_that_names_no_class_adds_only_its_settings(tmp_path):
    oracle = saved(tmp_path / "spiece.model", sentencepiece_model())
    found = imported(write(tmp_path, tokenizer_config_json={"model_max_length": 9}))
    assert ids(found.definition.file.runtime(), TEXTS) == oracle.encode(TEXTS)
    assert (found.definition.wrapper.model_max_length, found.comparison.override) == (9, None)


def test_a_class_that_departs_from_the_model_is_reported_and_can_be_declined(tmp_path):
    oracle = saved(tmp_path / "tokenizer.model", sentencepiece_model())
    write(tmp_path, tokenizer_config_json={"tokenizer_class": "LlamaTokenizer"})
    assert "other ids than tokenizer.model alone" in imported(tmp_path).comparison.override
    assert ids_read(tmp_path, pipeline="file") == oracle.encode(TEXTS)


def test_tied_pieces_merge_leftmost_first(tmp_path):
    oracle = saved(path := tmp_path / "own.model", with_tied_pieces(["βγ", "αβ"]))
    texts = ["αβγ", "βγαβγ", *TEXTS]
    assert ids_read(path, texts) == oracle.encode(texts)


def test_ties_that_no_order_settles_are_refused_unless_allowed(project):
    saved(project.folder / "own.model", with_tied_pieces(["αβ", "βγ", "γα"]))
    assert all(w in project.refusal("base: own.model") for w in ("equal scores", "allow_differ"))
    report = project.build("base: {source: own.model, allow_differences: true}").report
    assert any("SentencePiece gives other ids" in loss for loss in report.losses)


@pytest.mark.parametrize("model_type", ["bpe", "unigram"])
def test_a_healthy_model_verifies_without_a_warning(cli, tmp_path, model_type):
    saved(path := tmp_path / "own.model", sentencepiece_model(model_type))
    result = cli("verify", path)
    assert "no faults, no warnings" in result.stdout, result.output
    assert "compared with SentencePiece" in result.stdout


def test_a_damaged_model_is_named(tmp_path):
    (path := tmp_path / "own.model").write_bytes(sentencepiece_model()[:999])
    with pytest.raises(TokbuildError, match="SentencePiece cannot load"):
        imported(path)
    path.write_text(base_json("wordlevel"), encoding="utf-8")
    assert imported(path).definition.file.model.type == "WordLevel"
