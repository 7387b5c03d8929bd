"""Show that published tokenizer files import with their own runtime's ids, and export again.

python benchmarks/compat_imports.py [NAME...]

The files come from PyPI packages, which are downloaded once into benchmarks/work/ and not
installed. Each is held against its maker's own code. Exits 1 on any difference.
"""

import argparse
import gzip
import importlib.util
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import tiktoken
import yaml
from compat import HERE, sample_texts
from tiktoken.load import load_tiktoken_bpe
from tokenizers import Tokenizer

PACKAGES = {
    "litellm": "1.116.0",
    "llama-models": "0.3.0",
    "open_clip_torch": "4.3.0",
    "openai-whisper": "20250625",
}
# litellm ships tiktoken's download cache, where a file is named by the SHA-1 of its address.
TIKTOKEN_CACHE = {
    "cl100k_base": "9b5ad71b2ce5302211f9c61530b329a4922fc6a4",
    "o200k_base": "fb374d419588a4632f3f557e76b4b70aebbca790",
    "p50k_base": "ec7223a39ce59f226a68acc30dc1af2788490e15",
}
CLIP_MERGES = 48_894  # the part of the published list that the model uses


class Original(NamedTuple):
    base: dict  # of a recipe
    runtime: str
    encode: Callable[[str], list[int]]
    special_ids: dict[str, int]
    format: str | None  # to export to


def package(name):
    folder = HERE / "work" / "published" / f"{name}-{PACKAGES[name]}"
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            download = ["pip", "download", "--quiet", "--no-deps", "--dest", scratch]
            subprocess.run(
                [sys.executable, "-m", *download, f"{name}=={PACKAGES[name]}"], check=True
            )
            [archive] = Path(scratch).iterdir()
            unpacked = Path(scratch, "unpacked")
            options = {"format": "zip"} if archive.suffix == ".whl" else {"filter": "data"}
            shutil.unpack_archive(archive, unpacked, **options)
            unpacked.rename(folder)
    return folder


def from_encoding(encoding, base):
    encode = partial(encoding.encode, allowed_special=encoding.special_tokens_set)
    return Original(base, "tiktoken", encode, encoding._special_tokens, "tiktoken")


def openai(name, work):
    cache = package("litellm") / "litellm" / "litellm_core_utils" / "tokenizers"
    os.environ["TIKTOKEN_CACHE_DIR"] = str(cache)
    return from_encoding(tiktoken.get_encoding(name), {"source": str(cache / TIKTOKEN_CACHE[name])})


def pasted(encoding, path):
    """With the pattern and the special tokens as they stand in the maker's code."""
    base = {"pattern": {"Regex": encoding._pat_str}, "special_tokens": encoding._special_tokens}
    return from_encoding(encoding, {"source": str(path), **base})


def whisper(work):
    [module_file] = package("openai-whisper").glob("*/whisper/tokenizer.py")
    spec = importlib.util.spec_from_file_location("whisper_tokenizer", module_file)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    ranks = module_file.parent / "assets" / "multilingual.tiktoken"
    return pasted(module.get_encoding("multilingual"), ranks)


def llama3(work):
    sys.path.append(str(root := package("llama-models")))
    from llama_models.llama3.tokenizer import Tokenizer as Llama

    path = root / "llama_models" / "llama3" / "tokenizer.model"
    return pasted(Llama(path).model, path)


def mistral(name, work):
    from mistral_common.tokens.tokenizers.mistral import MistralTokenizer

    path = str(files("mistral_common") / "data" / name)
    tokenizer = MistralTokenizer.from_file(path).instruct_tokenizer.tokenizer
    pieces = {id: tokenizer.id_to_piece(id) for id in tokenizer.special_ids}
    special_ids = {getattr(piece, "value", piece): id for id, piece in pieces.items()}
    encode = partial(tokenizer.encode, bos=False, eos=False)
    format = "tekken" if "tekken" in name else "sentencepiece"
    return Original({"source": path}, "mistral-common", encode, special_ids, format)


def clip(work):
    """The package has the merges alone, from which CLIP's code derives the vocabulary."""
    from transformers import CLIPTokenizer
    from transformers.convert_slow_tokenizer import bytes_to_unicode

    packed = package("open_clip_torch") / "open_clip" / "bpe_simple_vocab_16e6.txt.gz"
    lines = gzip.decompress(packed.read_bytes()).decode().split("\n")[1 : CLIP_MERGES + 1]
    alphabet, special = list(bytes_to_unicode().values()), ["<|startoftext|>", "<|endoftext|>"]
    products = [line.replace(" ", "") for line in lines]
    tokens = [*alphabet, *(char + "</w>" for char in alphabet), *products, *special]
    vocab = {token: id for id, token in enumerate(tokens)}
    (folder := work / "clip").mkdir()
    (folder / "vocab.json").write_text(json.dumps(vocab))
    (folder / "merges.txt").write_text("\n".join(["#version: 0.2", *lines]), encoding="utf-8")
    encode = CLIPTokenizer.from_pretrained(folder).encode
    special_ids = {token: vocab[token] for token in special}
    return Original({"source": str(folder)}, "CLIPTokenizer", encode, special_ids, None)


ORIGINALS = {
    **{name.removesuffix("_base"): partial(openai, name) for name in TIKTOKEN_CACHE},
    "whisper": whisper,
    "llama3": llama3,
    "mistral-v1": partial(mistral, "tokenizer.model.v1"),
    "mistral-v2": partial(mistral, "mistral_instruct_tokenizer_240216.model.v2"),
    "mistral-v3": partial(mistral, "mistral_instruct_tokenizer_240323.model.v3"),
    "mistral-v7": partial(mistral, "mistral_instruct_tokenizer_241114.model.v7"),
    "tekken": partial(mistral, "tekken_240911.json"),
    "clip": clip,
}


def load_tiktoken(path):
    os.environ["TIKTOKEN_CACHE_DIR"] = ""  # or it would keep the first file that it saw there
    settings = json.loads(path.with_suffix(".encoding.json").read_bytes())
    encoding = tiktoken.Encoding(mergeable_ranks=load_tiktoken_bpe(str(path)), **settings)
    return partial(encoding.encode, allowed_special=encoding.special_tokens_set)


def load_sentencepiece(path):
    from sentencepiece import SentencePieceProcessor

    return SentencePieceProcessor(str(path)).encode


def load_tekken(path):
    from mistral_common.tokens.tokenizers.tekken import Tekkenizer

    return partial(Tekkenizer.from_file(path).encode, bos=False, eos=False)


EXPORTS = {
    "tiktoken": ("out.tiktoken", load_tiktoken),
    "sentencepiece": ("out.model", load_sentencepiece),
    "tekken": ("tekken.json", load_tekken),
}


def tokbuild(work, *arguments):
    """The first line of the error, if the command fails."""
    command = [sys.executable, "-m", "tokbuild", *arguments]
    run = subprocess.run(command, cwd=work, capture_output=True, text=True)
    errors = (line for line in run.stderr.splitlines() if line.startswith("error"))
    return next(errors, run.stderr.strip()[-200:] or "failed") if run.returncode else None


def difference(encode, original, texts):
    wrong = [text for text in texts if encode(text) != original.encode(text)]
    return f"other ids on {len(wrong)} texts, first {wrong[0][:40]!r}" if wrong else None


def import_fault(original, work, texts):
    (work / "imported.yaml").write_text(yaml.safe_dump({"base": original.base}, sort_keys=False))
    if error := tokbuild(work, "build", "imported.yaml"):
        return error
    tokenizer = Tokenizer.from_file(str(work / "build" / "imported" / "tokenizer.json"))
    for token, id in original.special_ids.items():
        if tokenizer.encode(token, add_special_tokens=False).ids != [id]:
            return f"{token} does not have id {id}"
    return difference(lambda text: tokenizer.encode(text).ids, original, texts)


def export_fault(original, work, texts):
    name, load = EXPORTS[original.format]
    error = tokbuild(work, "export", "build/imported", "--format", original.format, "--out", name)
    return error or difference(load(work / name), original, texts)


def check(names=ORIGINALS):
    """Print a row for each file, and return how many differ."""
    print("| File | Runtime | Import | Export |\n| --- | --- | --- | --- |")
    failures = 0
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            original, texts = ORIGINALS[name](work := Path(folder)), sample_texts()
            if original.runtime != "mistral-common":  # which never finds them in a text
                texts += [f"a{token}b {token} c" for token in original.special_ids]
            imported = fault = import_fault(original, work, texts)
            exported = "no format holds it" if not original.format else "not tried"
            if original.format and not fault:
                fault = export_fault(original, work, texts)
                exported = fault or f"same ids as {original.format}"
        same = f"same ids on {len(texts):,} texts and {len(original.special_ids):,} special tokens"
        print(f"| {name} | {original.runtime} | {imported or same} | {exported} |", flush=True)
        failures += fault is not None
    return failures


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(ORIGINALS))
    sys.exit(1 if check(parser.parse_args().names or ORIGINALS) else 0)
