import gzip
import lzma
import pickle

import pytest

from tests.bases import base_json, imported, write
from tokbuild import TokbuildError

FOREIGN = {
    "gzip": gzip.compress(b"a b\n"),
    "xz": lzma.compress(b"a b\n"),
    "GGUF": b"GGUF\x03\x00\x00\x00\xff",
    "pickle": pickle.dumps({"a": 0}),
    "LFS": b"version https://git-lfs.github.com/spec/v1\noid sha256:00\n",
    "web page": b"\n<!DOCTYPE html>\n<html>",
    "binary": bytes(range(1, 256)) + bytes(9),
}


@pytest.mark.parametrize("kind", FOREIGN)
def test_an_unsupported_file_is_named_whatever_it_is_called(project, kind):
    for name in ("tokenizer.json", "vocab.txt", "own.model", "own"):
        (project.folder / name).write_bytes(FOREIGN[kind])
        for body in (f"base: {name}", f"model: {{type: BPE, vocab: {name}}}"):
            fault = project.faults(body)[0]
            assert (kind in fault.message, "UTF-8" in fault.help) == (True, False)


def test_only_text_is_to_be_saved_as_utf8(tmp_path):
    (path := tmp_path / "vocab.txt").write_text("[UNK]\n##a\n", encoding="utf-16")
    with pytest.raises(TokbuildError, match="save it as UTF-8"):
        imported(path)


@pytest.mark.parametrize("name", ["vocab.json", "own.txt", "own"])
def test_a_tokenizer_json_is_known_by_any_name(tmp_path, name):
    (tmp_path / name).write_text(base_json("unigram"), encoding="utf-8")
    assert imported(tmp_path / name).definition.file.model.type == "Unigram"


@pytest.mark.parametrize("content", ['{"[UNK]": 0, "model": 1, "##a": 2}', "[UNK]\nmodel\n##a"])
def test_a_vocabulary_is_known_by_any_name(tmp_path, content):
    (tmp_path / "own").write_text(content)
    assert imported(tmp_path / "own").definition.file.model.vocab["##a"] == 2


def test_a_folder_of_several_tokenizers_lists_them(tmp_path):
    with pytest.raises(TokbuildError, match=r"a\.model`, `.*b\.tiktoken"):
        imported(write(tmp_path, a_model="", b_tiktoken=""))


def test_a_subfolder_can_be_named(project):
    write(project.folder / "repo" / "text" / "two", tokenizer_json=base_json("unigram"))
    assert "text/two`" in project.faults("base: repo/text")[0].help
    built = project.build("base: {source: repo, subfolder: text/two/}")
    assert type(built.tokenizer.model).__name__ == "Unigram"
    for subfolder, reason in (("../repo", "inside `source`"), ("three", "has no folder")):
        [fault] = project.faults(f"base: {{source: repo, subfolder: {subfolder}}}")
        assert reason in str(fault)
