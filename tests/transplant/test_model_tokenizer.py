"""Models whose tokenizer class, or the order of whose ids, carries behaviour."""

import json

import numpy as np
import pytest
import torch
import transformers

from tests.transplant import tiny
from tests.transplant.tiny import TEXT, edit, model_for, save, trained
from tokbuild.diagnostics import TokbuildError
from tokbuild.transplant.weights.adapting import adapt

END = "<|endoftext|>"
CONTROL = [
    f"<|{name}|>"
    for name in ("startoftranscript", "en", "translate", "transcribe", "nospeech", "notimestamps")
]
SOUND = np.sin(np.arange(8000, dtype=np.float32) / 9)


def tables(size):
    model = json.loads(trained("bytes", {}, size=size).backend_tokenizer.to_str())["model"]
    return {"vocab": model["vocab"], "merges": list(map(tuple, model["merges"]))}


def extend(folder):
    (folder / "text.txt").write_text("\n".join([TEXT[3]] * 9), encoding="utf-8")
    (folder / "more.yaml").write_text("{base: model, corpus: text.txt, extend: {new_tokens: 12}}")
    return folder / "more.yaml"


@pytest.fixture
def whisper(tmp_path):
    old = transformers.WhisperTokenizer(**tables(9), pad_token=END, extra_special_tokens=CONTROL)
    old.add_tokens([f"<|{step / 50:.2f}|>" for step in range(51)])
    old.set_prefix_tokens()
    end, start, english, translate, transcribe, _, untimed = old.convert_tokens_to_ids(
        [END, *CONTROL]
    )
    ids = dict.fromkeys(["bos_token_id", "eos_token_id", "pad_token_id"], end)
    ids["decoder_start_token_id"] = start
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 16}
    config = transformers.WhisperConfig(
        vocab_size=len(old),
        d_model=16,
        max_source_positions=50,
        begin_suppress_tokens=None,
        init_std=0.5,
        **{f"{side}_{name}": n for side in ("encoder", "decoder") for name, n in sizes.items()},
        **ids,
    )
    torch.manual_seed(0)
    model = transformers.WhisperForConditionalGeneration(config).eval()
    model.generation_config = transformers.GenerationConfig(
        **ids,
        max_length=12,
        is_multilingual=True,
        no_timestamps_token_id=untimed,
        lang_to_id={"<|en|>": english},
        task_to_id={"translate": translate, "transcribe": transcribe},
    )
    processor = transformers.WhisperProcessor(
        transformers.WhisperFeatureExtractor(chunk_length=1), old
    )
    return model, old, save(tmp_path / "model", model, processor)


def transcribe(folder):
    recognizer = transformers.pipeline("automatic-speech-recognition", str(folder))
    return recognizer(SOUND.copy(), generate_kwargs={"num_beams": 1, "max_new_tokens": 8})["text"]


def test_an_extended_whisper_transcribes_and_takes_its_new_tokens_for_text(cli, whisper, tmp_path):
    (_, old, folder), out = whisper, tmp_path / "out"
    result = cli("adapt", folder, extend(tmp_path), "--out", out)
    assert "the ids were renumbered" in result.stderr
    assert "same output on shared tokens" in result.stdout
    assert transcribe(out) == transcribe(folder) != ""
    new = transformers.AutoProcessor.from_pretrained(out).tokenizer
    ids = new.encode(TEXT[3], add_special_tokens=False)
    assert len(ids) < len(old.encode(TEXT[3], add_special_tokens=False))
    first, last = new.convert_tokens_to_ids(["<|0.00|>", "<|1.00|>"])
    timed = new.decode([first, *ids, last], decode_with_timestamps=True)
    assert timed == f"<|0.00|>{TEXT[3]}<|1.00|>"


def test_in_python_a_whisper_with_text_among_its_timestamps_is_refused(whisper, tmp_path):
    model, old, _ = whisper
    with pytest.raises(TokbuildError, match="every text token before"):
        adapt(model, old, extend(tmp_path))


def test_a_pipeline_that_whispers_class_would_replace_is_refused(cli, whisper, tmp_path):
    _, old, folder = whisper
    new = trained("metaspace", {"unk": "<unk>", "eos": END})
    arguments = "adapt", folder, tmp_path / "new", "--out", tmp_path / "out"
    save(tmp_path / "new", new)
    assert 'lacks "<|startoftranscript|>"' in cli(*arguments).stderr
    new.add_tokens(list(old.added_tokens_decoder.values()))
    template = "<|startoftranscript|> <|notimestamps|> $A <|endoftext|>"
    roles = {"eos": END, "cls": CONTROL[0], "sep": CONTROL[-1]}
    save(tmp_path / "new", tiny.wrap(new.backend_tokenizer, roles, [template]))
    assert "is used through WhisperTokenizer" in cli(*arguments).stderr
    assert not (tmp_path / "out").exists()


def test_clip_still_pools_at_the_end_of_a_text_with_new_tokens(cli, tmp_path):
    old = tiny.wrap(trained("bytes", {}, size=9).backend_tokenizer, {"eos": END}, [f"$A {END}"])
    model = model_for("clip_text_model", old, transformers.AutoModel, eos_token_id=2)
    folder, out = save(tmp_path / "model", model, old), tmp_path / "out"
    assert cli("adapt", folder, extend(tmp_path), "--out", out).exit_code == 0
    inputs = transformers.AutoTokenizer.from_pretrained(out)(TEXT[3], return_tensors="pt")
    assert inputs.input_ids.shape[1] < len(old.encode(TEXT[3]))
    output = type(model).from_pretrained(out)(**inputs)
    assert torch.equal(output.pooler_output, output.last_hidden_state[:, -1])


def test_a_class_with_optional_methods_is_kept_or_its_loss_is_named(cli, folders, tmp_path):
    old = transformers.CodeGenTokenizer(**tables(9))
    arguments = folders(model_for("gpt2", old), old, old)
    assert "warning" not in cli(*arguments).stderr
    assert type(transformers.AutoTokenizer.from_pretrained(tmp_path / "out")) is type(old)
    save(tmp_path / "new", trained("metaspace", {"unk": "<unk>", "eos": END}))
    assert "no longer a CodeGenTokenizer, so it lacks truncate" in cli(*arguments).stderr


def test_a_processor_finds_its_class_its_template_and_its_named_tokens(cli, folders, tmp_path):
    old, new = (trained("bytes", {"eos": END, "mask": "<img>"}, size=n) for n in (9, 20))
    old.chat_template = new.chat_template = "{{ messages[0].content }}"
    arguments = folders(model_for("gpt2", old), old, new)
    settings = {"processor_class": "LlavaProcessor", "image_token": "<img>"}
    edit(tmp_path / "model/tokenizer_config.json", **settings)
    assert cli(*arguments).exit_code == 0
    assert transformers.AutoTokenizer.from_pretrained(tmp_path / "out").image_token == "<img>"
    assert "LlavaProcessor" in (tmp_path / "out/tokenizer_config.json").read_text()
    assert (tmp_path / "out/chat_template.jinja").read_text() == new.chat_template
