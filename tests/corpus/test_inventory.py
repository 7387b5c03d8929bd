"""What `check` and a build show of their sources."""

import gzip
import json

import pytest

RECIPE = "pre_tokenizer: ByteLevel\nmodel: BPE\ntrainer: {vocab_size: 260}\n"
FOLDER = {
    "README": b"About it\n",
    "LICENSE": b"Free\n",
    "a.txt": b"one two\r\n\r\nthree\r\n",
    "a.txt~": b"an old one\n",
    "a.txt.gz": gzip.compress(b"\x1b[2Jfour\n"),
}


@pytest.fixture
def recipe(tmp_path):
    def write(files, settings):
        (tmp_path / "data").mkdir(exist_ok=True)
        for name, content in files.items():
            (tmp_path / "data" / name).write_bytes(content)
        (tmp_path / "r.yaml").write_text(RECIPE + settings)
        return tmp_path / "r.yaml"

    return write


def test_check_shows_the_sources_and_trains_nothing(cli, recipe, tmp_path):
    path = recipe(FOLDER, "corpus: data")
    (shown,) = json.loads(cli("check", path, "--sources", "--json").stdout)["sources"][str(path)]
    assert shown["files"] == {"no extension": 2, ".txt": 1, ".txt.gz": 1}
    assert (shown["documents"], shown["bytes"]) == (5, 32)
    assert shown["first_documents"] == ["Free", "About it", "one two"]
    result = cli("check", path, "--sources")
    assert result.exit_code == 0
    assert "2 no extension, 1 .txt, 1 .txt.gz" in result.stdout
    assert "passed over 1 backup" in result.stderr
    assert "exclude: data/a.txt.gz" in result.stderr
    assert sorted(one.name for one in tmp_path.iterdir()) == ["data", "r.yaml"]


def test_documents_cannot_steer_the_terminal(cli, recipe):
    output = cli("check", recipe(FOLDER, "corpus: data/*.gz"), "--sources").stdout
    assert r'"\x1b[2Jfour"' in output


def test_check_sources_finds_the_faults_that_a_build_would(cli, recipe):
    path = recipe({"a.txt": b"fine\n" * 300_000 + b"caf\xe9"}, "corpus: data")
    assert cli("check", path).exit_code == 0
    result = cli("check", path, "--sources")
    assert (result.exit_code, "a.txt:300001" in result.stderr) == (1, True)


def test_code_by_line_gets_a_warning_unless_it_is_meant(cli, recipe):
    code = {"main.go": b"func main() {\n\treturn\n}\n"}
    result = cli("check", recipe(code, "corpus: data"), "--format", "github")
    assert result.exit_code == 0
    assert "::warning " in result.stdout
    assert "sample_by: document" in result.stdout
    for choice in ("line", "document"):
        assert not cli(
            "check", recipe(code, f"corpus: {{files: data, sample_by: {choice}}}")
        ).stderr


@pytest.mark.parametrize("command", ["check", "build"])
def test_a_held_out_file_in_the_corpus_is_refused(cli, recipe, command):
    result = cli(command, recipe(FOLDER, "corpus: data\nevaluation: data/README"))
    assert result.exit_code == 1
    assert "exclude: data/README" in result.stderr
