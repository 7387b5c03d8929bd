import json
import pickle

import pytest
import torch
from safetensors.torch import save_file

from tests.transplant.tiny import edit, model_for, tokenizer_for

MODULES = [{"path": ""}, {"path": "1_Pooling"}, {"path": "2_Dense"}, {"path": "3_Normalize"}]


@pytest.fixture
def arguments(folders):
    return folders(model_for("bert"), tokenizer_for("bert"), tokenizer_for("bert"))


def write(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, int):  # a matrix with this many rows
            save_file({"weight": torch.zeros(content, 3)}, path)
        else:
            path.write_bytes(content)


def test_files_go_along_unless_they_hold_code_pickles_or_the_old_model(cli, arguments, tmp_path):
    model, out = tmp_path / "model", tmp_path / "out"
    kept = {
        "1_Pooling/config.json": b"{}",
        "2_Dense/model.safetensors": 5,
        "LICENSE": b"terms",
        "modules.json": json.dumps(MODULES).encode(),
        "preprocessor_config.json": b"{}",
    }
    write(model, kept | dict.fromkeys(["modeling_own.PY", "vocab.txt", "spiece.model"], b"x"))
    write(model, dict.fromkeys(["onnx/model.onnx", "onnx/config.json", ".git/config"], b"x"))
    write(model, {"checkpoint-5/model.safetensors": 5, "checkpoint-5/optimizer.pt": b"x"})
    write(model, {"head.safetensors": len(tokenizer_for("bert")), "run": b"#!/bin/sh"})
    write(model, {"labels.dat": pickle.dumps([]), "2_Dense/pytorch_model.bin": b"x"})
    torch.save({}, model / "state")
    (tmp_path / "private").write_text("x")
    (model / "notes.txt").symlink_to(tmp_path / "private")
    edit(model / "config.json", auto_map={"AutoModel": "modeling_own.Own"})

    report = json.loads(cli(*arguments, "--json").stdout)["other_files"]

    assert report["copied"] == list(kept)
    assert all((out / name).read_bytes() == (model / name).read_bytes() for name in kept)
    assert report["left_out"] == {
        ".git/": "hidden",
        "notes.txt": "link to a folder, or out of the model's",
        **dict.fromkeys(["modeling_own.PY", "run"], "code"),
        **dict.fromkeys(["2_Dense/pytorch_model.bin", "labels.dat", "state"], "pickle"),
        **dict.fromkeys(["checkpoint-5/", "head.safetensors", "onnx/"], "old weights"),
        **dict.fromkeys(["spiece.model", "vocab.txt"], "old vocabulary"),
    }
    assert not any((out / name).exists() for name in report["left_out"])
    assert "auto_map" not in (out / "config.json").read_text()


def test_a_module_that_has_only_pickled_weights_is_refused(cli, arguments, tmp_path):
    files = {"modules.json": json.dumps(MODULES).encode(), "2_Dense/pytorch_model.bin": b"x"}
    write(tmp_path / "model", files)
    assert "needs `2_Dense/pytorch_model.bin`" in cli(*arguments).stderr
    assert not (tmp_path / "out").exists()


def test_a_second_run_keeps_the_users_own_files(cli, arguments, tmp_path):
    write(tmp_path / "model", {"README.md": b"theirs", "1_Pooling/config.json": b"{}"})
    write(tmp_path / "out", {"README.md": b"mine"})
    for _ in range(2):
        assert "1_Pooling/config.json  copied" in cli(*arguments).stdout
    assert (tmp_path / "out/README.md").read_text() == "mine"
