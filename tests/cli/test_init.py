import json
from pathlib import Path

import pytest

from tests.projects import TEXT
from tokbuild import Recipe


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("plain.txt").write_text(TEXT, encoding="utf-8")
    records = (json.dumps({"id": "7", "body: #1": line}) for line in TEXT.splitlines())
    Path("records.jsonl").write_text("\n".join(records))


def test_every_corpus_is_written_with_the_options_that_suit_it(cli):
    sources = ["--corpus", "plain.txt", "--corpus", "records.jsonl"]
    done = cli("init", "sub/mine", *sources, "--sample-by", "paragraph", "--column", "body: #1")
    assert done.exit_code == 0, done.output
    plain, records = Recipe.from_file("sub/mine.yaml").corpus
    assert (plain.files, plain.sample_by, plain.column) == (["../plain.txt"], "paragraph", [])
    assert (records.files, records.column) == (["../records.jsonl"], ["body: #1"])


def test_records_with_no_known_text_column_are_refused_at_once(cli):
    done = cli("init", "mine", "--template", "kmer", "--corpus", "records.jsonl")
    assert (done.exit_code, Path("mine.yaml").exists()) == (1, False)
    assert "body: #1" in done.stderr


@pytest.mark.parametrize("target", ["mine", "sub/mine"])
def test_without_a_corpus_the_recipe_names_itself_and_gets_no_warning(cli, target):
    cli("init", target)
    assert Recipe.from_file(f"{target}.yaml").corpus[0].files == ["mine.yaml"]
    assert cli("check", f"{target}.yaml").stderr == ""
