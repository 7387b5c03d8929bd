"""Whether real models still work, once adapted, in the programs that they are used from.

python benchmarks/adapted_models.py --corpora DIR embeddings   # needs sentence-transformers
python benchmarks/adapted_models.py --corpora DIR speech       # needs espeak-ng
python benchmarks/adapted_models.py --corpora DIR --converter LLAMA_CPP gguf

DIR holds english.txt and parallel/ru.train.txt. `gguf` needs llama.cpp's source, and llama-server
and llama-tokenize on the PATH. The exit status is 1 if any row says "no".
"""

import argparse
import json
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
import wave
from contextlib import contextmanager, suppress
from pathlib import Path

from adapting import SMOL, TOKBUILD, adapt, build
from timing import print_row, print_table, time_process

MINILM, WHISPER = "sentence-transformers/all-MiniLM-L6-v2", "openai/whisper-tiny"
SPOKEN = "The new bridge over the river will open in the spring."
RUSSIAN = "Выберите файл и нажмите кнопку, чтобы открыть документ."
QUESTIONS = ["What is the capital of France?", RUSSIAN, "Translate: 12 файлов\n\n1. документ"]
NEW_TOKENS = 32


def extended_with_russian(folder, options, model, count):
    corpus = str(options.corpora.resolve() / "parallel/ru.train.txt")
    bundle = build(folder, "russian", base=model, corpus=corpus, extend={"new_tokens": count})
    adapt(model, bundle, folder / "adapted")
    return str(folder / "adapted")


def embeddings(folder, options):
    from sentence_transformers import SentenceTransformer

    adapt(MINILM, MINILM, folder / "adapted")
    lines = (options.corpora / "english.txt").read_text(encoding="utf-8").split("\n")
    texts = [*lines[:: len(lines) // 100], RUSSIAN, SPOKEN * 50]
    before, after = (
        SentenceTransformer(name).encode(texts) for name in (MINILM, str(folder / "adapted"))
    )
    largest = abs(before - after).max()
    yield "Same embeddings", largest == 0, f"{len(texts)} texts, largest difference {largest:g}"


def speech(folder, options):
    import numpy as np
    from transformers import pipeline

    adapted = extended_with_russian(folder, options, WHISPER, 500)
    subprocess.run(["espeak-ng", "-s", "140", "-w", folder / "speech.wav", SPOKEN], check=True)
    with wave.open(str(folder / "speech.wav")) as file:
        samples = np.frombuffer(file.readframes(file.getnframes()), np.int16) / 32768
        steps = np.arange(0, len(samples), file.getframerate() / 16_000)
    sound = np.interp(steps, np.arange(len(samples)), samples).astype(np.float32)
    old, new = (pipeline("automatic-speech-recognition", name) for name in (WHISPER, adapted))
    for label, timestamps in (("transcript", False), ("timestamps", True), ("word times", "word")):
        before, after = (run(sound, return_timestamps=timestamps) for run in (old, new))
        yield f"Same {label}", before == after, repr(after["text"])
    ids = new.tokenizer.encode(RUSSIAN, add_special_tokens=False)
    added = set(new.tokenizer.convert_ids_to_tokens(ids)) - old.tokenizer.get_vocab().keys()
    decoded = new.tokenizer.decode(ids, decode_with_timestamps=True)
    is_text = bool(added) and decoded == RUSSIAN
    yield "New tokens decode as text", is_text, f"{len(added)} of {len(ids)} tokens are new"


@contextmanager
def llama_server(path):
    """Yields a function that posts to a llama-server with a float32 cache, on the loopback."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def post(route, **body):
        with direct.open(f"http://127.0.0.1:{port}/{route}", json.dumps(body).encode()) as reply:
            return json.load(reply)

    exact = ["-ctk", "f32", "-ctv", "f32", "-fa", "off", "-c", "512", "-t", "1", "--jinja"]
    command = ["llama-server", "-m", path, "--host", "127.0.0.1", "--port", str(port), *exact]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                with suppress(OSError):
                    post("tokenize", content="")
                    break
                time.sleep(0.2)
            yield post
        finally:
            server.terminate()


def gguf(folder, options):
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    adapted, path = extended_with_russian(folder, options, SMOL, 2000), folder / "model.gguf"
    arguments = ["--converter", options.converter, "--out", path, "--outtype", "f32", "--json"]
    corpus = ["--corpus", options.corpora / "parallel/ru.train.txt"]
    ids = json.loads(time_process([*TOKBUILD, "gguf", adapted, *arguments, *corpus]).output)["ids"]
    yield "Same ids in llama-tokenize", ids is not None, ids
    tokenizer = AutoTokenizer.from_pretrained(adapted)
    model = AutoModelForCausalLM.from_pretrained(adapted, dtype=torch.float32)
    with llama_server(path) as post:
        for question in QUESTIONS:
            chat = [{"role": "user", "content": question}]
            ours = tokenizer.apply_chat_template(chat, add_generation_prompt=True)["input_ids"]
            prompt = post("apply-template", messages=chat)["prompt"]
            theirs = post("tokenize", content=prompt, add_special=True)["tokens"]
            new = sum(index >= len(tokenizer) - 2000 for index in ours)
            yield "Same prompt ids", ours == theirs, f"{len(ours)} ids, {new} of them new"
            output = model.generate(torch.tensor([ours]), max_new_tokens=NEW_TOKENS)[0, len(ours) :]
            text = tokenizer.decode(output, skip_special_tokens=True)
            reply = post("completion", prompt=prompt, n_predict=NEW_TOKENS, temperature=0)
            yield "Same greedy text", text == reply["content"], repr(text)


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (embeddings, speech, gguf)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--corpora", type=Path, required=True, metavar="DIR")
    parser.add_argument("--converter", type=Path, metavar="LLAMA_CPP")
    options = parser.parse_args()
    if options.job == "gguf" and not options.converter:
        parser.error("`gguf` needs --converter")
    print_table(["Check", "Holds", "Detail"])
    results = []
    with tempfile.TemporaryDirectory() as temporary:
        for check, holds, detail in jobs[options.job](Path(temporary), options):
            print_row([check, "yes" if holds else "no", detail])
            results.append(holds)
    sys.exit(not all(results))
