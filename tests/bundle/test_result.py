"""A bundle is up to date only if building it again would give the same."""

import importlib.metadata
import json
import random
import shutil

import pytest

import tokbuild
from tests.projects import BYTE_LEVEL, TEXT
from tests.review.samples import LINES, char_bpe, saved
from tokbuild.bundle import result
from tokbuild.system import disk_cache


@pytest.mark.parametrize("library", ["tokenizers", "transformers", "datasets"])
def test_another_release_of_a_library_is_built_and_tested_again(project, monkeypatch, library):
    project.build(BYTE_LEVEL)
    version = importlib.metadata.version
    upgraded = lambda name: "99" if name == library else version(name)  # noqa: E731
    monkeypatch.setattr(importlib.metadata, "version", upgraded)
    assert not project.build(locked=True).up_to_date
    assert project.build().up_to_date


def test_other_code_under_the_same_version_is_built_again(project, monkeypatch):
    project.build(BYTE_LEVEL)
    monkeypatch.setattr(disk_cache, "_PACKAGE", project.folder)
    monkeypatch.setattr(result, "code_digest", disk_cache.code_digest.__wrapped__)
    project.build()
    (project.folder / "module.py").write_text("changed = True")
    assert not project.build(locked=True).up_to_date


@pytest.mark.parametrize("bring", [shutil.copy, shutil.move])
def test_a_file_that_passes_between_sources_of_one_name(project, tmp_path_factory, bring):
    english, greek = (tmp_path_factory.mktemp("texts") / "train" for _ in range(2))
    for path, text in {
        english / "1.txt": "a",
        english / "2.txt": "b",
        greek / "3.txt": TEXT,
    }.items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8")
    project.build(BYTE_LEVEL + f"corpus: [{english}, {greek}]")
    bring(english / "1.txt", greek)
    with pytest.raises(tokbuild.TokbuildError, match="a source changed"):
        project.build(locked=True)
    assert not project.build().up_to_date


class Inputs:
    """A recipe and its files, with an edit for each kind of input."""

    def __init__(self, project, outside, rng):
        self.project, self.rng, folder = project, rng, project.folder
        self.texts = [outside / language / "train" for language in ("en", "el")]
        for number, place in enumerate([*self.texts, *self.texts]):
            place.mkdir(parents=True, exist_ok=True)
            (place / f"{number}.txt").write_text(self.words(60), encoding="utf-8")
        self.small = [folder / name for name in ("held-out.txt", "card.md", "base/tokenizer.json")]
        (folder / "base").mkdir()
        self.recipe = {
            "base": "base",
            "corpus": [{"files": str(place), "weight": 1} for place in self.texts],
            "evaluation": "held-out.txt",
            "extend": {"new_tokens": 5},
            "special_tokens": {"bos": "<s>", "eos": "</s>"},
            "card": {"text_file": "card.md"},
        }
        for edit in (self.held_out, self.card, self.base):
            edit()

    def words(self, count):
        return " ".join(self.rng.choices(" ".join(LINES).split(), k=count)) + "\n"

    def any_text(self):
        return self.rng.choice(sorted(path for place in self.texts for path in place.iterdir()))

    def held_out(self):
        self.small[0].write_text(self.words(9), encoding="utf-8")

    def card(self):
        self.small[1].write_text(self.words(3), encoding="utf-8")

    def base(self):
        saved(char_bpe(self.rng.randrange(60, 70)), self.small[2])

    def base_config(self):
        config = {"model_max_length": self.rng.randrange(1, 10**6)}
        self.small[2].with_name("tokenizer_config.json").write_text(json.dumps(config))

    def same_size_text(self):
        path = self.any_text()
        path.write_text(path.read_text(encoding="utf-8")[::-1], encoding="utf-8")

    def copied_text(self):
        path = self.any_text()
        shutil.copy(path, next(place for place in self.texts if place != path.parent))

    def renamed_text(self):
        path = self.any_text()
        path.rename(path.with_name(f"{self.rng.random()}.md"))

    def weight(self):
        self.rng.choice(self.recipe["corpus"])["weight"] = self.rng.randrange(2, 99)

    def size(self):
        self.recipe["extend"]["new_tokens"] += 1

    def token_order(self):
        self.recipe["special_tokens"] = dict(reversed(self.recipe["special_tokens"].items()))

    def expectation(self):
        self.recipe["expect"] = {"min_bytes_per_token": self.rng.randrange(1, 99) / 100}

    def deleted_output(self):
        (self.project.bundle / self.rng.choice(["vocab.tsv", "README.md"])).unlink()

    def nothing(self):
        pass

    EDITS = (
        *(held_out, card, base, base_config, same_size_text, copied_text, renamed_text),
        *(weight, size, token_order, expectation, deleted_output, nothing),
    )

    def build(self, **options):
        self.project.recipe.write_text(json.dumps(self.recipe))
        built = self.project.build(**options)
        paths = [*built.path.iterdir(), self.project.recipe.with_suffix(".lock")]
        return built.up_to_date, {path.name: path.read_bytes() for path in paths}


def test_after_any_edit_a_build_equals_a_forced_one(project, tmp_path_factory):
    rng = random.Random(7)
    inputs = Inputs(project, tmp_path_factory.mktemp("texts"), rng)
    inputs.build()
    for edit in rng.sample(Inputs.EDITS, len(Inputs.EDITS)):
        edit(inputs)
        was_up_to_date, files = inputs.build()
        assert files == inputs.build(force=True)[1], edit.__name__
        assert was_up_to_date == (edit is Inputs.nothing), edit.__name__
