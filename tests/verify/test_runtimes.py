import json
import re

import pytest
from transformers import AutoTokenizer

from tests.formats.export.pipelines import FALLBACK, LLAMA2, SPECIALS, T5, byte_level, trained
from tests.projects import BYTE_LEVEL
from tokbuild import Recipe
from tokbuild.recipe.job import Job
from tokbuild.verify.runtimes import runtime_section

ALL_ON_BYTES = byte_level("qwen35") + "runtimes: [llama.cpp, tiktoken, tekken]\n"


def test_a_build_writes_each_runtimes_file_and_transformers_takes_no_notice(project, monkeypatch):
    monkeypatch.setenv("PATH", str(project.folder))
    checks = {check.name: check.status for check in project.build(ALL_ON_BYTES).report.checks}
    assert [checks[name] for name in ("llama.cpp", "tiktoken", "tekken")] == ["not run", "ok", "ok"]
    written = sorted(path.name for path in (project.bundle / "runtimes").iterdir())
    assert written == ["ranks.encoding.json", "ranks.tiktoken", "tekken.json", "vocab.gguf"]
    loaded = AutoTokenizer.from_pretrained(project.bundle)
    assert json.loads(loaded.backend_tokenizer.to_str())["model"] == project.written()["model"]
    assert "not run" in (project.bundle / "README.md").read_text(encoding="utf-8")

    project.build(byte_level("qwen35"))
    assert not (project.bundle / "runtimes").exists()


@pytest.mark.parametrize(
    ("runtime", "body", "line"),
    [
        ("llama.cpp", byte_level("multilingual"), 3),
        ("llama.cpp", FALLBACK + "pre_tokenizer: Metaspace\n", 3),
        ("sentencepiece", byte_level("qwen35").replace("{bos", "{unk: <unk>, bos"), 3),
        ("sentencepiece", SPECIALS + "model: WordPiece\npre_tokenizer: Whitespace\n", 2),
        ("tiktoken", SPECIALS + "model: BPE\npre_tokenizer: [Digits, ByteLevel]\n", 3),
        ("tekken", byte_level("qwen35").replace("{bos", "{position: last, bos"), 1),
    ],
    ids=lambda value: "" if "\n" in str(value) else value,
)
def test_check_refuses_a_pipeline_and_the_nearest_one_passes(project, runtime, body, line):
    (fault,) = project.faults(f"{body}runtimes: [{runtime}]")
    assert fault.message.startswith(f"{runtime} cannot reproduce")
    assert fault.location.line == line
    sections = [*project.recipe.read_text().splitlines(), *re.findall(r"`(\w+: .+?)`", fault.help)]
    nearest = {section.split(":")[0]: section for section in sections}
    assert Job(Recipe.from_file(project.write("\n".join(nearest.values())))).plan


@pytest.mark.parametrize(
    ("body", "able"),
    [
        (byte_level("qwen35"), {"llama.cpp", "tiktoken", "tekken"}),
        (byte_level("multilingual"), {"tiktoken", "tekken"}),
        (LLAMA2, {"llama.cpp", "sentencepiece"}),
        (T5, {"llama.cpp", "sentencepiece"}),
        (SPECIALS + "model: WordLevel\npre_tokenizer: Whitespace", set()),
    ],
    ids=["qwen35", "multilingual", "llama2", "t5", "words"],
)
def test_the_table_says_which_runtimes_can_reproduce_a_tokenizer(body, able):
    rows = runtime_section(trained(body)).rows[1:]
    assert {runtime for runtime, can, _ in rows if can == "yes"} == able
    assert len(rows) == 4 and all(why for _, _, why in rows)


def test_verify_says_why_a_runtime_cannot(cli, tmp_path):
    trained(byte_level("multilingual")).write(tmp_path)
    assert re.search(
        r"llama.cpp +no +it has only built-in patterns", cli("verify", tmp_path).stdout
    )


def test_the_advice_on_extend_words_leads_to_a_build(project):
    base = project.build(BYTE_LEVEL).path.rename(project.folder / "base")
    project.recipe.with_suffix(".lock").unlink()
    body = f"base: {base}\nruntimes: llama.cpp\n"
    assert "move `extend.words`" in project.refusal(body + "extend: {words: Zaragoza}")
    assert project.build(body + "added_tokens: Zaragoza")


def test_an_extended_unigram_keeps_its_old_scores_and_rounds_the_new(project):
    old = json.loads(project.train(T5).to_str())
    (project.folder / "base.json").write_text(json.dumps(old))
    body = "base: base.json\nextend: {words: [Zaragoza]}\nruntimes: sentencepiece"
    vocab = json.loads(project.train(body).to_str())["model"]["vocab"]
    kept = len(old["model"]["vocab"])
    assert vocab[:kept] == old["model"]["vocab"]
    assert vocab[kept:] and all(score * 128 % 1 == 0 for _, score in vocab[kept:])
