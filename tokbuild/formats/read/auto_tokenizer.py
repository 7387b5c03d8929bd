"""A tokenizer's files loaded in transformers. This runs in a second process."""

import json
import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

from tokbuild.diagnostics import TokbuildError, library_errors
from tokbuild.formats.read.observation import Observation
from tokbuild.formats.read.tokenizer_files import (
    CONFIG,
    MODEL_CONFIG,
    MODELS,
    OLD_SETTINGS,
    TOKENIZER,
    Files,
    settings_files,
)
from tokbuild.formats.read.wrapper_config import names_a_class, read_settings
from tokbuild.schema.wrapper import WrapperOptions
from tokbuild.system.atomic_files import read_text

WITHOUT_TRANSFORMERS = (
    "correct its config, or name the vocabulary file itself in place of the folder"
)

_TEXT_SETTINGS = {"tokenizer_class", "added_tokens_decoder", *WrapperOptions.model_fields}
_LOADING_WORDS = ("file", "path", "dir", "vocab", "merges", "remote", "class", "backend")
_MAX_EXTRA_IDS = 100_000


def load(files: Files, name: str, tokenizer_json: str | None, uses_class: bool = True) -> Any:
    """transformers gets a copy of the files, without settings that could name code or a path.

    `tokenizer_json` stands in for that file.
    """
    from transformers import CONFIG_MAPPING, AutoTokenizer, PreTrainedConfig, TokenizersBackend

    model, uses_class = read_settings(files, MODEL_CONFIG), uses_class and names_a_class(files)
    help = WITHOUT_TRANSFORMERS if settings_files(files) or uses_class else None
    with tempfile.TemporaryDirectory() as folder:
        _copy(files, Path(folder), tokenizer_json)
        with library_errors(f"transformers cannot load `{name}`", help, ("base",)):
            if not uses_class:
                return TokenizersBackend.from_pretrained(folder)
            kind = str(model.get("model_type"))
            config = CONFIG_MAPPING[kind]() if kind in CONFIG_MAPPING else PreTrainedConfig()
            # AutoTokenizer chooses the class by these, and by the name for a few models.
            config.name_or_path = name
            for field in ("tokenizer_class", "model_name"):
                setattr(config, field, model.get(field))
            return AutoTokenizer.from_pretrained(folder, config=config, trust_remote_code=False)


def observe(wrapper: Any, texts: list[str]) -> Observation:
    backend = getattr(wrapper, "backend_tokenizer", None)
    if backend and getattr(backend.model, "dropout", None):
        backend.model.dropout = None
    with library_errors(f"{type(wrapper).__name__} cannot encode"):
        ids = wrapper(texts, verbose=False)["input_ids"]
        decoded = [wrapper.decode(row, skip_special_tokens=False) for row in ids]
    named = wrapper.special_tokens_map
    return Observation("AutoTokenizer", ids, decoded, wrapper.get_added_vocab(), named)


def observe_class(name: str, arguments: dict[str, Any], texts: list[str]) -> Observation:
    """Its named tokens are left out: they are the class's defaults, and stand in no file."""
    import transformers

    with library_errors(f"{name} cannot take this vocabulary"):
        wrapper = getattr(transformers, name)(**arguments)
    return Observation(name, *observe(wrapper, texts)[1:3])


def _copy(files: Files, folder: Path, tokenizer_json: str | None) -> None:
    if tokenizer_json:
        (folder / TOKENIZER).write_text(tokenizer_json, encoding="utf-8")
    for kind, path in files.items():
        if kind in (CONFIG, OLD_SETTINGS[0]):
            (folder / kind).write_text(json.dumps(_sanitized(read_settings(files, kind))))
        elif kind in MODELS:
            shutil.copyfile(path, folder / kind)
        elif kind != MODEL_CONFIG and not (folder / kind).exists():  # without a byte order mark
            (folder / kind).parent.mkdir(exist_ok=True)
            (folder / kind).write_text(read_text(path), encoding="utf-8", newline="")


def _sanitized(settings: dict[str, Any]) -> dict[str, Any]:
    extra_ids = settings.get("extra_ids")
    if isinstance(extra_ids, int) and extra_ids > _MAX_EXTRA_IDS:
        raise TokbuildError.of(f"`extra_ids` is above the limit of {_MAX_EXTRA_IDS:,}")
    return {name: value for name, value in settings.items() if _is_about_text(name, value)}


def _is_about_text(name: str, value: Any) -> bool:
    if name in _TEXT_SETTINGS or name.endswith(("_token", "_tokens")):
        return True
    is_plain = not os.path.exists(value) if isinstance(value, str) else True
    is_scalar = isinstance(value, str | int | float | None)
    return is_scalar and is_plain and not any(word in name for word in _LOADING_WORDS)
