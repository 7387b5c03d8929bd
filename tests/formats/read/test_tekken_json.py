import base64

import pytest

from tests.bases import TEXTS, byte_tokens, ids, imported, write
from tokbuild import TokbuildError
from tokbuild.schema.presets import PRESETS

Tekkenizer = pytest.importorskip("mistral_common.tokens.tokenizers.tekken").Tekkenizer


def tekken(version="v3", **more):
    """As in Mistral's files, the vocabulary is longer than the part that is used."""
    config = {"pattern": PRESETS["o200k"], "version": version, "num_vocab_tokens": 600}
    config |= {"default_vocab_size": 530, "default_num_special_tokens": 30}
    vocab = [
        {"rank": rank, "token_bytes": base64.b64encode(token).decode(), "token_str": None}
        for rank, token in enumerate(byte_tokens())
    ]
    return {"config": config, "vocab": vocab, **more}


LISTED = [
    {"rank": rank, "token_str": token, "is_control": True}
    for rank, token in enumerate(["<unk>", "<s>", "</s>", "[OWN]"])
]


@pytest.mark.parametrize(
    ("name", "data", "third"),
    [("tekken", tekken(), "[INST]"), ("other", tekken("v11", special_tokens=LISTED), "[OWN]")],
)
def test_it_gives_mistral_commons_ids(tmp_path, name, data, third):
    path = write(tmp_path, **{f"{name}_json": data}) / f"{name}.json"
    oracle, found = Tekkenizer.from_file(path), imported(tmp_path if name == "tekken" else path)
    runtime = found.definition.file.runtime()
    assert ids(runtime, TEXTS) == [oracle.encode(text, bos=False, eos=False) for text in TEXTS]
    assert (runtime.get_vocab_size(), runtime.encode(f"{third}<SPECIAL_29>").ids) == (530, [3, 29])
    assert found.definition.wrapper.roles["eos"] == "</s>"
    assert "no chat template" in found.comparison.losses[0]


def test_what_mistral_common_refuses_is_refused_with_its_reason(tmp_path):
    with pytest.raises(TokbuildError, match="Unknown version"):
        imported(write(tmp_path, tekken_json=tekken("v0")))
