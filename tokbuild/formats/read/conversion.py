"""Tokenizers whose pipeline only transformers knows: model classes, and SentencePiece."""

import json
import shutil
import tempfile
from importlib.metadata import version
from pathlib import Path
from typing import Any

from tokbuild import progress
from tokbuild.diagnostics import TokbuildError, library_errors
from tokbuild.formats.read import tokenizer_files as names
from tokbuild.formats.read.tokenizer_files import CONFIG, MODEL_CONFIG, OLD_SETTINGS, Files
from tokbuild.formats.read.wrapper_config import named_tokens, read_settings
from tokbuild.schema.tokenizer_file import TokenizerFile
from tokbuild.schema.wrapper import ROLES, WrapperOptions
from tokbuild.system import disk_cache
from tokbuild.system.extras import require_extra
from tokbuild.system.worker import Worker

_GENERIC = (None, "PreTrainedTokenizerFast", "TokenizersBackend")
_TEXT_SETTINGS = {"tokenizer_class", "src_lang", "tgt_lang", "language", "task"}
_TEXT_SETTINGS |= {"added_tokens_decoder", *WrapperOptions.model_fields}
_MAX_EXTRA_IDS = 100_000


def recognises(files: Files) -> bool:
    """A SentencePiece model, or a vocabulary without merges whose model class is named."""
    is_model = not files.keys().isdisjoint(names.MODELS)
    return is_model or (names.MERGES not in files and names_a_class(files))


def names_a_class(files: Files) -> bool:
    """Whether AutoTokenizer could pick a model's own class, which builds its own pipeline."""
    model = read_settings(files, MODEL_CONFIG)
    classes = (read_settings(files).get("tokenizer_class"), model.get("tokenizer_class"))
    return bool(model.get("model_type")) or any(name not in _GENERIC for name in classes)


def settings_add_tokens(file: TokenizerFile, files: Files) -> bool:
    """Whether the files beside tokenizer.json add tokens, or change their options."""
    config = read_settings(files)
    special = {token.content for token in file.added_tokens if token.special}
    if any(token not in special for _, token in named_tokens(config)):
        return True
    if "added_tokens_decoder" not in config:
        return not files.keys().isdisjoint(OLD_SETTINGS)
    stated = {str(token.id): token.model_dump(exclude={"id"}) for token in file.added_tokens}
    return bool(config["added_tokens_decoder"] != stated)


def convert(
    files: Files, name: str, file: TokenizerFile | None, digests: dict[str, str] | None
) -> tuple[str, dict[str, Any]]:
    """The tokenizer.json and the settings that AutoTokenizer ends up with.

    `file` stands in for tokenizer.json. With the files' `digests`, the result is cached.
    """
    releases = version("transformers"), version("tokenizers")
    key = disk_cache.key_of(digests, name, disk_cache.code_digest(), releases)
    if digests and (entry := disk_cache.load("converted", key)):
        return str(entry[1], "utf-8"), entry[0]
    with progress.stage("Converting"), Worker() as worker:
        text, settings = worker.call(_convert, files, name, file)
    if digests:
        disk_cache.save("converted", key, settings, [text.encode()])
    return text, settings


def _convert(files: Files, name: str, file: TokenizerFile | None) -> tuple[str, dict[str, Any]]:
    """transformers gets a copy of the files, without settings that could name code or a path."""
    models = [files[model] for model in names.MODELS if model in files]
    with tempfile.TemporaryDirectory() as temporary:
        if models and file is None:
            _check_sentencepiece(models[0])
        copy = Path(temporary)
        for kind, path in files.items():
            if kind == names.TOKENIZER and file:
                (copy / kind).write_text(file.to_json(), encoding="utf-8")
            elif kind in (CONFIG, OLD_SETTINGS[0]):
                (copy / kind).write_text(json.dumps(_sanitized(read_settings(files, kind))))
            elif kind != MODEL_CONFIG and not kind.endswith(".jinja"):
                shutil.copyfile(path, copy / kind)
        loaded = _load(copy, name, read_settings(files, MODEL_CONFIG))
    if not hasattr(loaded, "backend_tokenizer"):
        raise TokbuildError.of(
            f"`{name}` is a {type(loaded).__name__}, which is Python code with no tokenizer.json",
            "start from a tokenizer that has one, or give the path of its vocabulary file",
        )
    settings = {option: getattr(loaded, option) for option in WrapperOptions.model_fields}
    settings |= {f"{role}_token": loaded.special_tokens_map.get(f"{role}_token") for role in ROLES}
    return loaded.backend_tokenizer.to_str(), settings


def _load(copy: Path, name: str, model: dict[str, Any]) -> Any:
    from transformers import CONFIG_MAPPING, AutoTokenizer, PreTrainedConfig, TokenizersBackend

    kind, has_class = str(model.get("model_type")), names_a_class(names.files_in(copy))
    with library_errors(f"transformers cannot load `{name}`", key=("base",)):
        if not (has_class or kind in CONFIG_MAPPING or model.get("tokenizer_class")):
            return TokenizersBackend.from_pretrained(copy)
        config = CONFIG_MAPPING[kind]() if kind in CONFIG_MAPPING else PreTrainedConfig()
        # AutoTokenizer chooses the class by these, and by the name for a few models.
        config.name_or_path = name
        for field in ("tokenizer_class", "model_name"):
            setattr(config, field, model.get(field))
        return AutoTokenizer.from_pretrained(copy, config=config, trust_remote_code=False)


def _sanitized(settings: dict[str, Any]) -> dict[str, Any]:
    extra_ids = settings.get("extra_ids")
    if isinstance(extra_ids, int) and extra_ids > _MAX_EXTRA_IDS:
        raise TokbuildError.of(f"`extra_ids` is above the limit of {_MAX_EXTRA_IDS:,}")
    return {
        name: value
        for name, value in settings.items()
        if name in _TEXT_SETTINGS
        or name.endswith(("_token", "_tokens"))
        or (
            isinstance(value, int | float | None)
            and not any(word in name for word in ("file", "vocab", "merges", "remote"))
        )
    }


def _check_sentencepiece(path: Path) -> None:
    require_extra("sentencepiece", f"reading `{path.name}`")
    from sentencepiece import SentencePieceProcessor, sentencepiece_model_pb2

    content, help = path.read_bytes(), "check the file; if it came from git, run `git lfs pull`"
    with library_errors(f"`{path}` is neither a SentencePiece model nor a tiktoken file", help):
        SentencePieceProcessor().LoadFromSerializedProto(content)
        spec = sentencepiece_model_pb2.ModelProto.FromString(content).trainer_spec
    if spec.model_type == spec.WORD or spec.treat_whitespace_as_suffix:
        message = f"`{path}` is a word model or marks the ends of words, which cannot be converted"
        raise TokbuildError.of(message, "start from a Unigram or BPE model with default spacing")
