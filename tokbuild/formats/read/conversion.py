"""Tokenizers whose pipeline only transformers knows: model classes, and SentencePiece."""

import json
import shutil
import tempfile
from importlib.metadata import version
from pathlib import Path
from typing import Any

from tokbuild import progress
from tokbuild.diagnostics import TokbuildError, library_errors
from tokbuild.formats.read import tokenizer_files
from tokbuild.formats.read.tokenizer_files import (
    CONFIG,
    MODEL_CONFIG,
    OLD_SETTINGS,
    TOKENIZER,
    Files,
)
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


def names_a_class(files: Files) -> bool:
    """Whether AutoTokenizer could pick a model's own class, which builds its own pipeline."""
    model = read_settings(files, MODEL_CONFIG)
    classes = (read_settings(files).get("tokenizer_class"), model.get("tokenizer_class"))
    return bool(model.get("model_type")) or any(name not in _GENERIC for name in classes)


def settings_add_tokens(file: TokenizerFile, files: Files) -> bool:
    """Whether the files beside tokenizer.json have something to say about its tokens."""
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
    if digests is None:
        return _in_worker(files, name, file)
    releases = version("transformers"), version("tokenizers")
    key = disk_cache.key_of(digests, name, disk_cache.code_digest(), releases)
    if entry := disk_cache.load("converted", key):
        return str(entry[1], "utf-8"), entry[0]
    text, settings = _in_worker(files, name, file)
    disk_cache.save("converted", key, settings, [text.encode()])
    return text, settings


def _in_worker(files: Files, name: str, file: TokenizerFile | None) -> tuple[str, dict[str, Any]]:
    with progress.stage("Converting"), Worker() as worker:
        return worker.call(_convert, files, name, file)


def _convert(files: Files, name: str, file: TokenizerFile | None) -> tuple[str, dict[str, Any]]:
    """It is shown a copy of the files, without the settings that could name code or a path."""
    models = [files[model] for model in tokenizer_files.MODELS if model in files]
    with tempfile.TemporaryDirectory() as temporary:
        if models and file is None:
            _check_sentencepiece(models[0])
        copy = Path(temporary)
        for kind, path in files.items():
            if kind == TOKENIZER and file:
                (copy / kind).write_text(file.to_json(), encoding="utf-8")
            elif kind in (CONFIG, OLD_SETTINGS[0]):
                (copy / kind).write_text(json.dumps(_harmless(read_settings(files, kind))))
            elif kind != MODEL_CONFIG and not kind.endswith(".jinja"):
                shutil.copyfile(path, copy / kind)
        with library_errors(f"transformers cannot load `{name}`", key=("base",)):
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
    from transformers import (
        CONFIG_MAPPING,
        AutoTokenizer,
        PreTrainedConfig,
        PreTrainedTokenizerFast,
    )

    kind = str(model.get("model_type"))
    config = CONFIG_MAPPING[kind]() if kind in CONFIG_MAPPING else PreTrainedConfig()
    # AutoTokenizer chooses the class by these, and by the name for a few models.
    config.name_or_path = name
    for field in ("tokenizer_class", "model_name"):
        setattr(config, field, model.get(field))
    is_generic = kind not in CONFIG_MAPPING and not config.tokenizer_class
    if is_generic and not names_a_class(tokenizer_files.files_in(copy)):
        return PreTrainedTokenizerFast.from_pretrained(copy)
    return AutoTokenizer.from_pretrained(copy, config=config, trust_remote_code=False)


def _harmless(settings: dict[str, Any]) -> dict[str, Any]:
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

    help = "check the file; if it came from git, run `git lfs pull`"
    with library_errors(f"`{path}` is neither a SentencePiece model nor a tiktoken file", help):
        SentencePieceProcessor().LoadFromSerializedProto(content := path.read_bytes())
        spec = sentencepiece_model_pb2.ModelProto.FromString(content).trainer_spec
    if spec.model_type == spec.WORD or spec.treat_whitespace_as_suffix:
        message = f"`{path}` is a word model or marks the ends of words, which cannot be converted"
        raise TokbuildError.of(message, "start from a Unigram or BPE model with default spacing")
