import base64
import hashlib
import json

import pytest
import tiktoken

from tests.bases import TEXTS, byte_tokens, ids, ids_read, imported
from tokbuild import TokbuildError
from tokbuild.formats.read import ranked_bpe, tiktoken_encodings
from tokbuild.schema.presets import PRESETS

CL100K = tiktoken_encodings._CL100K.pat_str
SIZE = len(byte_tokens())


def write_ranks(path, ranks=None, line_end="\n"):
    ranks = ranks or {token: rank for rank, token in enumerate(byte_tokens())}
    lines = (f"{base64.b64encode(t).decode() or '='} {rank}{line_end}" for t, rank in ranks.items())
    path.write_bytes("".join(lines).encode())
    return ranks


def encode(ranks, pattern, texts=TEXTS, special={}):  # noqa: B006
    oracle = tiktoken.Encoding("o", pat_str=pattern, mergeable_ranks=ranks, special_tokens=special)
    return [oracle.encode(text, allowed_special="all") for text in texts]


@pytest.mark.parametrize("pattern", [PRESETS["llama3"], CL100K, r"^ +| ?\p{L}+|\d{2}+"])
def test_a_pattern_means_what_it_means_to_tiktoken(tmp_path, pattern):
    ranks = write_ranks(path := tmp_path / "ranks")
    assert ids_read(path, pattern=pattern) == encode(ranks, pattern)


def test_a_mistranslated_pattern_would_be_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(ranked_bpe, "to_oniguruma", str)
    write_ranks(path := tmp_path / "untranslated")
    with pytest.raises(TokbuildError, match="tiktoken gives other ids"):
        imported(path, pattern=r"\p{N}{1,3}+|\p{L}+|\s|.")


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("[<a>, <b>]", [300, SIZE + 1]),
        (f"{{<a>: 300, <b>: {SIZE + 9}}}", [300, SIZE + 9]),
        (f"[{{content: <a>, id: {SIZE + 2}}}, <b>]", [SIZE + 2, SIZE + 3]),
    ],
)
def test_special_tokens_fill_a_hole_or_lie_past_a_gap(project, written, expected):
    with_hole = {token: rank + (rank >= 300) for rank, token in enumerate(byte_tokens())}
    write_ranks(project.folder / "own.tiktoken", with_hole)
    base = f"base: {{source: own.tiktoken, pattern: {{Preset: gpt2}}, special_tokens: {written}}}"
    texts, special = (
        [*TEXTS, "a<a><b> <unused_300>"],
        dict(zip(["<a>", "<b>"], expected, strict=True)),
    )
    assert ids(project.train(base), texts) == encode(with_hole, PRESETS["gpt2"], texts, special)


@pytest.mark.parametrize(
    ("special", "reason"),
    [
        ({"<a>": 5}, "cannot have id 5"),
        ({"<a>": 900, "<b>": 900}, 'which "<a>" has'),
        ({"123": 900}, "in the file already"),
        ({"<a>": 10**9}, "the limit is"),
    ],
)
def test_an_id_that_cannot_be_had_is_refused(tmp_path, special, reason):
    write_ranks(path := tmp_path / "own.tiktoken")
    with pytest.raises(TokbuildError, match=reason):
        imported(path, pattern=CL100K, special_tokens=special)


def test_the_empty_token_keeps_its_rank(tmp_path):
    ranks = {token: rank for rank, token in enumerate([*byte_tokens(), b""])}
    write_ranks(path := tmp_path / "multilingual.tiktoken", ranks)
    runtime = imported(path, pattern=CL100K, special_tokens={"<a>": None}).definition.file.runtime()
    assert (runtime.decode([SIZE]), runtime.token_to_id("<a>")) == ("", SIZE + 1)


def test_a_published_file_brings_its_pattern_and_special_ids(tmp_path, monkeypatch):
    ranks = write_ranks(path := tmp_path / "published")
    known = tiktoken_encodings.Encoding(pat_str=CL100K, special_tokens={"<a>": SIZE + 1})
    digest = hashlib.sha256(path.read_bytes()).hexdigest()[:16]
    monkeypatch.setitem(tiktoken_encodings._PUBLISHED, digest, known)
    write_ranks(path, line_end="\r\n")
    texts = [*TEXTS, "<a>"]
    expected = encode(ranks, CL100K, texts, known.special_tokens)
    assert ids_read(path, texts) == expected
    assert ids_read(path, texts, pattern=CL100K, special_tokens={"<a>": None}) == expected


def test_an_export_imports_again(project, cli):
    built = project.build("pre_tokenizer: ByteLevel\nmodel: BPE\nspecial_tokens: {eos: <e>}")
    out = project.folder / "out" / "mine.tiktoken"
    assert cli("export", built.path, "--format", "tiktoken", "--out", out).exit_code == 0
    texts = [*TEXTS, "a<e>"]
    assert ids_read(out, texts) == ids_read(out.parent, texts) == ids(built.tokenizer, texts)
    out.with_suffix(".encoding.json").write_text(json.dumps({"special_tokens": []}))
    with pytest.raises(TokbuildError, match="pat_str"):
        imported(out)


def test_faults_are_named_without_advice_that_leads_back_here(tmp_path):
    write_ranks(path := tmp_path / "own.tiktoken")
    with pytest.raises(TokbuildError, match="does not say how text is split"):
        imported(path)
    for pattern in ("(a", r"\p{L}*"):
        with pytest.raises(TokbuildError, match=r"(?s)base\.pattern.*tiktoken\.Encoding"):
            imported(path, pattern=pattern)
    path.write_text(path.read_text() + "enp6 7\n")
    with pytest.raises(TokbuildError, match="line 8 has rank 7") as raised:
        imported(path, pattern=CL100K)
    assert "--repair" not in str(raised.value)
