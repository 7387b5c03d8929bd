"""`tokbuild verify` on a protein tokenizer of over 10,000 lines, with each fault made by hand."""

import json
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer

from tests.bases import draft_of
from tokbuild.formats.read.file_faults import file_faults, loaded_ids
from tokbuild.verify.repair import repair

RESIDUES = "ACDEFGHIKLMNPQRSTVWY"
FLAGS = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)


def added(content, id):
    return {"id": id, "content": content, "special": True, **FLAGS}


def protein(letters=RESIDUES):
    pairs = ["".join(pair) for pair in product(letters, repeat=2)]
    merges = [*map(list, pairs), *([pair, last] for pair in pairs for last in letters[:1])]
    merges += [[first, pair] for first in letters for pair in pairs if pair[1] != letters[0]][:4400]
    tokens = ["[UNK]", *letters, *map("".join, merges)]
    vocab = {token: id for id, token in enumerate(tokens)}
    return {
        "added_tokens": [added("[UNK]", 0)],
        "decoder": {"type": "Fuse"},
        "model": {"type": "BPE", "unk_token": "[UNK]", "vocab": vocab, "merges": merges},
    }


def saved(folder, data):
    """With one token and one merge a line."""
    lines = json.dumps(data).replace("], ", "],\n").replace(', "', ',\n"')
    (folder / "tokenizer.json").write_text(lines)
    return folder / "tokenizer.json"


def template(token, id):
    single = [
        {"SpecialToken": {"id": token, "type_id": 0}},
        {"Sequence": {"id": "A", "type_id": 0}},
    ]
    pair = [*single, {"Sequence": {"id": "B", "type_id": 1}}]
    entries = {token: {"id": token, "ids": [id], "tokens": [token]}}
    return {"type": "TemplateProcessing", "single": single, "pair": pair, "special_tokens": entries}


def verified(cli, *words):
    result = cli("verify", *words, "--json")
    return result.exit_code, json.loads(result.stdout)


def test_every_fault_is_named_at_once_with_its_line_and_is_mended(cli, tmp_path):
    data = protein()
    model, vocab = data["model"], data["model"]["vocab"]
    del model["type"], vocab["CD"]
    vocab |= {"X": vocab["A"], " ": len(vocab) + 1, "A ": len(vocab) + 2}
    model["merges"] += [["WWWWW", "A"], ["YYA", "YYA"], "A  ", ["A", "C"]]
    model["unk_token"] = "<unk>"
    data["added_tokens"] += [added("<unk>", 6000), added("<s>", 3)]
    data["post_processor"] = template("[UNK]", 7)
    path = saved(tmp_path, data)
    before = path.read_text()
    assert before.count("\n") > 10_000
    status, report = verified(cli, path)
    assert status == 1
    for reason, on_line in {
        "makes `CD`": '["C",',
        "needs `WWWWW`": '["WWWWW",',
        "makes `YYAYYA`": '["YYA",',
        "no `type`": '"model"',
        "token with a space": '"A  "',
        "both as strings and as pairs": '"A  "',
        "`X` and `A` both have id 1": '"X"',
        "no token has id 43": '"CE"',
        "`<s>` has id 3, but would load as": '"id": 3',
        "`<unk>` is only in `added_tokens`": '"unk_token"',
        "gives `[UNK]` the id 7": '"ids"',
        "`A C` is repeated": '["A",',
        "unreachable": '": ',
    }.items():
        found = next(each for each in report["diagnostics"] if reason in each["message"])
        assert on_line in before.split("\n")[found["location"]["line"] - 1], reason

    status, report = verified(cli, path, "--repair", tmp_path / "mended")
    assert status == 0
    assert path.read_text() == before
    assert "remove the merge `WWWWW A`, which can never apply" in report["changes"]
    mended = Tokenizer.from_file(str(tmp_path / "mended" / "tokenizer.json"))
    assert {t for t, id in vocab.items() if mended.token_to_id(t) != id} == {"X"}
    assert mended.token_to_id("<unk>") == 6000
    assert mended.encode("CDé").tokens == ["[UNK]", "CD", "<unk>"]
    assert verified(cli, tmp_path / "mended")[0] == 0


def test_a_right_part_without_the_prefix_is_named_before_the_library_panics(cli, tmp_path):
    data = protein("AC")
    data["model"]["continuing_subword_prefix"] = "##"
    status, report = verified(cli, saved(tmp_path, data))
    assert status == 1
    assert "`A A` lacks the prefix `##`" in report["diagnostics"][0]["message"]


def test_quirks_are_reported_and_do_not_fail(cli, tmp_path):
    vocab = {token: id for id, token in enumerate(["a", "b", "c", "bc", "ab", "abc"])}
    merges = [["b", "c"], ["a", "b"], ["ab", "c"]]
    path = saved(tmp_path, {"model": {"type": "BPE", "vocab": vocab, "merges": merges}})
    (tmp_path / "text.txt").write_text("abc ab\n")
    result = cli("verify", path, "--corpus", tmp_path / "text.txt")
    assert result.exit_code == 0
    for quirk in ('encoded to "abc"', "no pre-tokenizer", "unk", "round trip"):
        assert quirk in result.stderr
    assert "tokens per word" in result.stdout


def test_vocab_and_merges_files_are_verified_and_mended(cli, tmp_path):
    (tmp_path / "vocab.json").write_text('{"[UNK]": 0, "A": 1, "C": 2}')
    (tmp_path / "merges.txt").write_text("#version: 0.2\nA C\n")
    result = cli("verify", tmp_path, "--repair", tmp_path / "mended")
    assert "merges.txt:2" in result.stderr
    mended = Tokenizer.from_file(str(tmp_path / "mended" / "tokenizer.json"))
    assert mended.encode("ACx").ids == [3, 0]


def test_a_repair_never_writes_over_its_input(cli, tmp_path):
    result = cli("verify", saved(tmp_path, protein("AC")), "--repair", tmp_path)
    assert result.exit_code == 1
    assert [path.name for path in tmp_path.iterdir()] == ["tokenizer.json"]


def test_what_cannot_be_mended_is_located_and_nothing_is_written(cli, tmp_path):
    split = {"type": "Split", "pattern": {"Regex": "("}, "behavior": "Isolated", "invert": False}
    data = protein("AC") | {"pre_tokenizer": split, "normalizer": {"type": "Replace"}}
    status, report = verified(cli, saved(tmp_path, data), "--repair", tmp_path / "mended")
    assert status == 1
    assert {each["key"][0] for each in report["diagnostics"]} == {"normalizer", "pre_tokenizer"}
    assert not (tmp_path / "mended").exists()


@pytest.mark.parametrize("name", ["tokenizer.json", "tokenizer_config.json"])
def test_damage_to_a_bundle_is_a_fault(cli, project, name):
    project.build("pre_tokenizer: ByteLevel\nmodel: BPE")
    assert cli("verify", project.bundle).exit_code == 0
    path = project.bundle / name
    path.write_bytes(path.read_bytes().replace(b"false", b"true", 1))
    assert f"`{name}` has changed" in cli("verify", project.bundle).stderr
    path.unlink()
    assert cli("verify", project.bundle).exit_code == 1


TOKENS, IDS = st.text("ab", min_size=1, max_size=3), st.integers(0, 9)


@given(
    vocab=st.dictionaries(TOKENS, IDS, min_size=1),
    merges=st.lists(st.lists(TOKENS, min_size=2, max_size=2), max_size=6),
    extra=st.lists(st.builds(added, TOKENS | st.just("<s>"), IDS), max_size=3),
    processor=st.none() | st.builds(template, TOKENS, IDS),
    kind=st.sampled_from(["BPE", "WordPiece", "Unigram"]),
)
def test_any_repair_loads_as_written_and_keeps_each_id_that_one_token_has(
    vocab, merges, extra, processor, kind
):
    model = {"type": kind, "vocab": vocab, "merges": merges}
    if kind == "Unigram":
        vocab = {token: id for id, token in enumerate(vocab)}
        model["vocab"] = [[token, -1.0] for token in vocab]
    file = draft_of({"model": model, "added_tokens": extra, "post_processor": processor}).file
    bare = file.replace(model=file.model.replace(merges=[]) if kind == "BPE" else file.model)
    assert loaded_ids(file) == {
        t["content"]: bare.runtime().token_to_id(t["content"]) for t in extra
    }
    mended, changes = repair(file)
    assert file_faults(mended) == []
    assert changes or not file_faults(file)
    runtime = mended.runtime()
    assert runtime.get_vocab() == mended.token_ids()
    assert runtime.encode("ab?").ids
    alone = {t: id for t, id in vocab.items() if list(vocab.values()).count(id) == 1}
    assert alone.items() <= runtime.get_vocab().items()


def test_a_spelling_that_only_the_library_refuses_is_a_fault(cli, tmp_path):
    data = protein("AC") | {"pre_tokenizer": {"individual_digits": True}}
    assert verified(cli, saved(tmp_path, data))[0] == 1
    assert verified(cli, tmp_path / "tokenizer.json", "--repair", tmp_path / "mended")[0] == 0
