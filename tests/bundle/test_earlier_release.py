"""What release 0.1 stored still opens. The folder beside this file is as that release wrote it."""

import shutil
import tomllib
from pathlib import Path

import pytest

import tokbuild


@pytest.fixture
def lock(project):
    shutil.copytree(Path(__file__).parent / "release_0_1", project.folder, dirs_exist_ok=True)
    return project.recipe.with_suffix(".lock")


def test_its_lock_holds_and_a_plain_build_rewrites_it(project, lock):
    stored, tokenizer = lock.read_bytes(), (project.bundle / "tokenizer.json").read_bytes()
    names = sorted(path.name for path in project.bundle.iterdir())
    assert tomllib.loads(stored.decode())["format"] == 1

    assert not project.build(locked=True).up_to_date
    assert lock.read_bytes() == stored
    assert (project.bundle / "tokenizer.json").read_bytes() == tokenizer
    assert sorted(path.name for path in project.bundle.iterdir()) == names

    assert project.build().up_to_date
    old, new = tomllib.loads(stored.decode()), tomllib.loads(lock.read_text(encoding="utf-8"))
    assert (new["format"], new["output"]) == (2, old["output"])
    assert new["by_source"]["held-out.csv"]["tokens"] == old["figures"]["tokens"]


@pytest.mark.parametrize(
    ("name", "old", "new", "words"),
    [
        ("held-out.csv", b"again", b"more", "a source changed: `held-out.csv`"),
        ("mine.yaml", b"50", b"51", "the recipe changed: `trainer.vocab_size` from 50 to 51"),
        ("mine.lock", b"sha256:", b"sha256:0", "the output changed"),
    ],
)
def test_its_lock_still_notices_a_change(project, lock, name, old, new, words):
    path = project.folder / name
    path.write_bytes(path.read_bytes().replace(old, new))
    with pytest.raises(tokbuild.TokbuildError, match=words):
        project.build(locked=True)
