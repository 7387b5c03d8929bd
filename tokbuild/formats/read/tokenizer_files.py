"""Which files make up a tokenizer. Nothing else in its folder is ever opened."""

from collections.abc import Callable
from pathlib import Path

from tokbuild.diagnostics import Location, TokbuildError
from tokbuild.formats.read.json_text import MAX_FILE_BYTES
from tokbuild.system.atomic_files import disk_errors

TOKENIZER, CONFIG, MODEL_CONFIG = "tokenizer.json", "tokenizer_config.json", "config.json"
TEMPLATE, TEMPLATE_FOLDER = "chat_template.jinja", "additional_chat_templates"
OLD_SETTINGS = ("special_tokens_map.json", "added_tokens.json")
VOCAB_JSON, VOCAB_TEXT, MERGES = "vocab.json", "vocab.txt", "merges.txt"
_MODEL_STEMS = ("tokenizer", "spiece", "sentencepiece.bpe", "sentencepiece", "spm", "tiktoken")
MODELS = tuple(f"{stem}.model" for stem in _MODEL_STEMS)
VOCABULARIES = (TOKENIZER, *MODELS, VOCAB_JSON, VOCAB_TEXT)

Files = dict[str, Path]  # keyed by each file's conventional name in a tokenizer's folder


def names_to_read(has: Callable[[str], bool]) -> list[str]:
    """The files that matter. tokenizer.json, where there is one, supersedes the older kinds."""
    tables = [TOKENIZER] if has(TOKENIZER) else [*VOCABULARIES, MERGES]
    return [*tables, CONFIG, MODEL_CONFIG, *OLD_SETTINGS, TEMPLATE]


def main_file(files: Files) -> Path:
    """The file that holds the vocabulary."""
    return next(files[name] for name in VOCABULARIES if name in files)


def files_in(folder: Path) -> Files:
    with disk_errors("read", folder):
        names = names_to_read(lambda name: (folder / name).exists())
        templates = sorted((folder / TEMPLATE_FOLDER).glob("*.jinja"))
        names += [f"{TEMPLATE_FOLDER}/{path.name}" for path in templates]
        return {name: _inside(folder, name) for name in names if (folder / name).exists()}


def files_of(path: Path) -> Files:
    """The files that go with the one that was named, or those of a folder."""
    if path.is_dir():
        files = files_in(path)
        if files.keys().isdisjoint(VOCABULARIES):
            raise TokbuildError.of(
                f"`{path}` holds no tokenizer",
                "expected tokenizer.json, vocab.json and merges.txt, vocab.txt or tokenizer.model; "
                "give the path of a file that has another name",
            )
        return files
    _check_size(path)
    name, folder = path.name.lower(), path.parent
    if name in (CONFIG, MODEL_CONFIG, *OLD_SETTINGS):
        return files_of(folder)
    if name == TOKENIZER:
        beside = [name for name in (CONFIG, TEMPLATE) if (folder / name).exists()]
        return {TOKENIZER: path} | {name: _inside(folder, name) for name in beside}
    if name.endswith((".model", ".tiktoken", ".spm")):
        return {MODELS[0]: path}
    # gpt2-vocab.json goes with gpt2-merges.txt, and OpenAI's encoder.json with vocab.bpe.
    for table in (VOCAB_JSON, VOCAB_TEXT, "encoder.json"):
        merges = "vocab.bpe" if table == "encoder.json" else MERGES
        for given in (table, merges):
            stem = path.name[: -len(given)]
            vocab = VOCAB_TEXT if table == VOCAB_TEXT else VOCAB_JSON
            pair = {vocab: stem + table, MERGES: stem + merges}
            if name.endswith(given) and all((folder / n).exists() for n in pair.values()):
                return {kind: _inside(folder, n) for kind, n in pair.items()}
    if name.endswith(MERGES):
        message = f"`{path}` has no vocabulary beside it"
        raise TokbuildError.of(message, "put vocab.json or vocab.txt in the same folder")
    if name.endswith(VOCAB_JSON):
        return {VOCAB_JSON: path}
    return {VOCAB_TEXT if name.endswith(".txt") else TOKENIZER: path}


def _inside(folder: Path, name: str) -> Path:
    path, home = folder / name, folder.resolve()
    # A snapshot in the Hub's cache consists of symlinks into the cache's `blobs` folder.
    stores = [home.parents[1] / "blobs", home.parents[2] / "blobs"] if _is_snapshot(home) else []
    if not any(path.resolve().is_relative_to(allowed) for allowed in (home, *stores)):
        message = f"`{name}` is a link to a file outside its folder"
        raise TokbuildError.of(message, "put a copy in its place", location=Location(str(path)))
    _check_size(path)
    return path


def _is_snapshot(folder: Path) -> bool:
    return folder.parent.name == "snapshots" and folder.parents[1].name.startswith("models--")


def _check_size(path: Path) -> None:
    if not path.is_file():
        raise TokbuildError.of(f"`{path}` is not a regular file", "check the path")
    if path.stat().st_size > MAX_FILE_BYTES:
        message = f"`{path}` is larger than the limit of {MAX_FILE_BYTES >> 20} MB"
        raise TokbuildError.of(message, "check that this is the right file")
