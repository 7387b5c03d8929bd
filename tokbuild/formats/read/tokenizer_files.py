"""Which files make up a tokenizer. Nothing else in its folder is ever opened."""

from collections.abc import Callable, Iterable
from pathlib import Path

from tokbuild.diagnostics import Location, TokbuildError
from tokbuild.formats.read.json_text import MAX_FILE_BYTES
from tokbuild.system.atomic_files import disk_errors, file_digest

TOKENIZER, CONFIG, MODEL_CONFIG = "tokenizer.json", "tokenizer_config.json", "config.json"
TEMPLATE, TEMPLATE_FOLDER = "chat_template.jinja", "additional_chat_templates"
OLD_SETTINGS = ("special_tokens_map.json", "added_tokens.json")
VOCAB_JSON, VOCAB_TEXT, MERGES = "vocab.json", "vocab.txt", "merges.txt"
_MODEL_STEMS = ("tokenizer", "spiece", "sentencepiece.bpe", "sentencepiece", "spm", "tiktoken")
MODELS = tuple(f"{stem}.model" for stem in _MODEL_STEMS)
TEKKEN, ENCODING = "tekken.json", "encoding.json"
_FOR_TRANSFORMERS = (TOKENIZER, *MODELS, VOCAB_JSON, VOCAB_TEXT)
_FOR_MISTRAL = (TEKKEN, *(f"tokenizer.model.{v}" for v in ("v7m1", "v7", "v3", "v2", "v1")))
VOCABULARIES = (*_FOR_TRANSFORMERS, *_FOR_MISTRAL)
# What a folder that has none of those is searched for.
_OTHER_NAMES = ("*.model", "*.model.v*", "*.tiktoken", "*.spm", "*tekken*.json", "*tokenizer.json")

Files = dict[str, Path]  # keyed by each file's conventional name in a tokenizer's folder


def names_to_read(has: Callable[[str], bool]) -> list[str]:
    """The files that matter. tokenizer.json, where there is one, supersedes the older kinds."""
    tables = [TOKENIZER] if has(TOKENIZER) else [*_FOR_TRANSFORMERS, MERGES]
    if not any(map(has, _FOR_TRANSFORMERS)):
        tables += [next(filter(has, _FOR_MISTRAL), TEKKEN)]
    return [*tables, CONFIG, MODEL_CONFIG, *OLD_SETTINGS, TEMPLATE]


def main_file(files: Files) -> Path:
    """The file that holds the vocabulary."""
    return next(files[name] for name in VOCABULARIES if name in files)


def settings_files(files: Files) -> Files:
    """Those that configure the transformers wrapper."""
    return {n: p for n, p in files.items() if n in (CONFIG, *OLD_SETTINGS) or n.endswith(".jinja")}


def digests_of(files: Files) -> dict[str, str]:
    with disk_errors("read", main_file(files)):
        return {name: file_digest(files[name]) for name in sorted(files)}


def files_of(path: Path) -> Files:
    """The files that go with the one that was named, or those of a folder."""
    if path.is_dir():
        with disk_errors("read", path):
            files = _existing(path, names_to_read(lambda name: (path / name).exists()))
        return files | _unconventional(path) if files.keys().isdisjoint(VOCABULARIES) else files
    _check_size(path)
    name, folder = path.name.lower(), path.parent
    if name in (CONFIG, MODEL_CONFIG, *OLD_SETTINGS):
        return files_of(folder)
    if name == TOKENIZER:
        return {TOKENIZER: path} | _existing(folder, (CONFIG, OLD_SETTINGS[0], TEMPLATE))
    if name.endswith((".model", ".tiktoken", ".spm")):
        return _alone(path, MODELS[0])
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
    return _alone(path, VOCAB_TEXT if name.endswith(".txt") else TOKENIZER)


def _unconventional(folder: Path) -> Files:
    """The vocabulary of a folder in which it has a name of its own."""
    names = sorted({path.name for pattern in _OTHER_NAMES for path in folder.glob(pattern)})
    if len(names) == 1:
        return _alone(_inside(folder, names[0]), MODELS[0])
    found = [p.parent.name for name in VOCABULARIES for p in folder.glob(f"*/{name}")]
    if choices := names or sorted(set(found)):
        help = "name one of " + ", ".join(f"`{folder / name}`" for name in choices[:10])
    else:
        help = (
            "expected tokenizer.json, vocab.json and merges.txt, vocab.txt, tokenizer.model or "
            "tekken.json; give the path of a file that has another name"
        )
    raise TokbuildError.of(
        f"`{folder}` holds {'several tokenizers' if names else 'no tokenizer'}", help
    )


def _alone(path: Path, kind: str) -> Files:
    """With the pattern and special tokens that `export` writes beside a tiktoken file."""
    beside = f"{path.stem}.{ENCODING}"
    has_encoding = (path.parent / beside).exists()
    return {kind: path} | ({ENCODING: _inside(path.parent, beside)} if has_encoding else {})


def _existing(folder: Path, names: Iterable[str]) -> Files:
    """Those of the files that exist, and the folder's named chat templates."""
    templates = sorted((folder / TEMPLATE_FOLDER).glob("*.jinja"))
    names = [*names, *(f"{TEMPLATE_FOLDER}/{path.name}" for path in templates)]
    return {name: _inside(folder, name) for name in names if (folder / name).exists()}


def is_inside(folder: Path, path: Path) -> bool:
    """False for a link that leaves the folder."""
    home = folder.resolve()
    # A snapshot in the Hub's cache consists of symlinks into the cache's `blobs` folder.
    snapshots = filter(_holds_snapshots, home.parents)
    stores = [up.parents[level] / "blobs" for up in snapshots for level in (0, 1)]
    return any(path.resolve().is_relative_to(allowed) for allowed in (home, *stores))


def _inside(folder: Path, name: str) -> Path:
    if not is_inside(folder, path := folder / name):
        message = f"`{name}` is a link to a file outside its folder"
        raise TokbuildError.of(message, "put a copy in its place", location=Location(str(path)))
    _check_size(path)
    return path


def _holds_snapshots(folder: Path) -> bool:
    return folder.name == "snapshots" and folder.parent.name.startswith("models--")


def _check_size(path: Path) -> None:
    if not path.is_file():
        raise TokbuildError.of(f"`{path}` is not a regular file", "check the path")
    if path.stat().st_size > MAX_FILE_BYTES:
        message = f"`{path}` is larger than the limit of {MAX_FILE_BYTES >> 20} MB"
        raise TokbuildError.of(message, "check that this is the right file")
