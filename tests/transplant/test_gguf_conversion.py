"""With a stand-in for llama.cpp's converter. benchmarks/adapted_models.py runs the real one."""

import json
import shutil

import gguf
import pytest

from tests.transplant.tiny import edit, model_for, save, trained

# It has the real one's entry points, refuses every vocabulary, and writes no tensors.
CONVERTER = """
import sys
import gguf

class ModelBase:
    def __init__(self, path):
        self.gguf_writer = gguf.GGUFWriter(path, "llama")

class Model(ModelBase):
    def set_vocab(self):
        raise NotImplementedError("BPE pre-tokenizer was not recognized")

def main():
    model = Model(sys.argv[3])
    model.gguf_writer.add_string("general.description", " ".join(sys.argv[4:]))
    model.set_vocab()
    # fault
    model.gguf_writer.write_header_to_file()
    model.gguf_writer.write_kv_data_to_file()
    model.gguf_writer.close()
"""
TOKENIZER = trained("bytes", {"eos": "<end>", "sep": "<turn>"})
needs_llama_cpp = pytest.mark.skipif(not shutil.which("llama-tokenize"), reason="no llama-tokenize")


@pytest.fixture
def convert(cli, tmp_path):
    model = model_for("llama", TOKENIZER, vocab_size=384)
    model.generation_config.eos_token_id = [0, 1]
    folder = save(tmp_path / "model", model.config, model.generation_config, TOKENIZER)

    def run(*options, fault=""):
        (tmp_path / "convert_hf_to_gguf.py").write_text(CONVERTER.replace("# fault", fault))
        return cli("gguf", folder, "--converter", tmp_path, "--out", tmp_path / "m.gguf", *options)

    return run


def test_the_converter_writes_our_vocabulary_padded_to_the_rows(convert, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert "not run" in convert("--outtype", "f32").stdout
    fields = {k: v.contents() for k, v in gguf.GGUFReader(tmp_path / "m.gguf").fields.items()}
    tokens = fields["tokenizer.ggml.tokens"]
    assert tokens[: len(TOKENIZER)] == TOKENIZER.convert_ids_to_tokens(range(len(TOKENIZER)))
    assert len(tokens) == 384
    assert (fields["tokenizer.ggml.eos_token_id"], fields["tokenizer.ggml.eot_token_id"]) == (0, 1)
    assert fields["general.description"] == "--outtype=f32"


@needs_llama_cpp
def test_a_file_with_other_ids_does_not_replace_the_last_good_one(convert, tmp_path):
    assert "same ids" in json.loads(convert("--json").stdout)["ids"]
    good = (tmp_path / "m.gguf").read_bytes()
    result = convert(fault='del model.gguf_writer.kv_data[0]["tokenizer.ggml.merges"].value[5:]')
    assert result.exit_code == 1
    assert (tmp_path / "m.gguf").read_bytes() == good


@pytest.mark.parametrize(
    ("fault", "expected"),
    [("import a_requirement", "--python"), ("sys.exit('No such model')", "failed: No such model")],
)
def test_the_converters_failure_is_passed_on(convert, tmp_path, fault, expected):
    assert expected in convert(fault=fault).stderr
    assert not list(tmp_path.glob("**/*.gguf"))


def test_what_cannot_work_is_refused_before_the_converter_runs(convert, tmp_path):
    assert "not llama.cpp's converter" in convert("--converter", tmp_path / "model").stderr
    edit(tmp_path / "model/config.json", vocab_size=300)
    assert "run `tokbuild adapt`" in convert().stderr
    save(tmp_path / "model", trained("wordpiece", {"unk": "[UNK]"}))
    assert "WordPiece" in convert().stderr
