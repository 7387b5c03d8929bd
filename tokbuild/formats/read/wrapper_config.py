"""tokenizer_config.json and the files beside it, read as a Wrapper."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError

from tokbuild.diagnostics import Key, Location, TokbuildError
from tokbuild.formats.read.json_text import JsonText
from tokbuild.formats.read.tokenizer_files import (
    CONFIG,
    MODEL_CONFIG,
    OLD_SETTINGS,
    TEMPLATE,
    Files,
)
from tokbuild.schema.models import BPE
from tokbuild.schema.tokenizer_file import TokenizerFile
from tokbuild.schema.wrapper import ROLES, Role, Wrapper, WrapperOptions
from tokbuild.system.atomic_files import read_text

# The conventional tokens of each role, for a tokenizer that comes without a config.
USUAL_ROLES: dict[Role, tuple[str, ...]] = {
    "unk": ("[UNK]", "<unk>", "<UNK>"),
    "bos": ("<s>", "<bos>", "[BOS]", "<|begin_of_text|>", "<|endoftext|>"),
    "eos": ("</s>", "<eos>", "[EOS]", "<|end_of_text|>", "<|endoftext|>"),
    "pad": ("[PAD]", "<pad>"),
    "sep": ("[SEP]", "<sep>"),
    "cls": ("[CLS]", "<cls>"),
    "mask": ("[MASK]", "<mask>"),
}
_INPUT_NAMES = get_args(get_args(Wrapper.model_fields["model_input_names"].annotation)[0])
_ROLE_KEYS = [f"{role}_token" for role in ROLES]
_GENERIC = (None, "PreTrainedTokenizer", "PreTrainedTokenizerFast", "TokenizersBackend")
_NO_LIMIT = 10**18  # transformers writes 1e30 for "none"


def read_settings(files: Files, name: str = CONFIG) -> dict[str, Any]:
    return JsonText(files[name]).mapping() if name in files else {}


def stated_settings(files: Files) -> dict[str, Any]:
    """As in transformers, special_tokens_map.json counts only beside a config of the old kind."""
    config = read_settings(files)
    is_old = "added_tokens_decoder" not in config
    return config | read_settings(files, OLD_SETTINGS[0]) if is_old else config


def settings_of(wrapper: Any) -> dict[str, Any]:
    """The settings of a loaded transformers tokenizer, as its config would state them."""
    options = {option: getattr(wrapper, option) for option in WrapperOptions.model_fields}
    named = dict(wrapper.special_tokens_map)
    roles = {name: named.pop(name, None) for name in _ROLE_KEYS}
    return options | roles | {"extra_special_tokens": named}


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


def named_tokens(config: Mapping[str, Any]) -> Iterator[tuple[Key, str]]:
    """Each special token that the settings name, with its key."""
    for name, value in config.items():
        if name.endswith("_token") and (token := _content(value)) is not None:
            yield (name,), token
        elif name.endswith("_special_tokens") and isinstance(value, list | dict):
            for place, entry in value.items() if isinstance(value, dict) else enumerate(value):
                if (token := _content(entry)) is not None:
                    yield (name, place), token


def wrapper_of(file: TokenizerFile, config: Mapping[str, Any], files: Files) -> Wrapper:
    """The settings that carry over. A role goes only to a special token of `file`."""
    special = {token.content for token in file.added_tokens if token.special}
    roles: dict[Role, str] = {}
    for role in ROLES:
        names = (_content(config.get(f"{role}_token")),) if config else _usual(role, file)
        if token := next((name for name in names if name in special), None):
            roles[role] = token
    options: dict[str, Any] = {name: config.get(name) for name in WrapperOptions.model_fields}
    options["named_tokens"] = {
        key[-1]: token
        for key, token in named_tokens(config)
        if isinstance(key[-1], str) and key[-1] not in _ROLE_KEYS and token in special
    }
    for name in ("split_special_tokens", "clean_up_tokenization_spaces"):
        options[name] = bool(options[name])
    options["clean_up_tokenization_spaces"] &= not isinstance(file.model, BPE)  # as in transformers
    if isinstance(length := options["model_max_length"], int | float):
        options["model_max_length"] = int(length) if 1 <= length < _NO_LIMIT else None
    if isinstance(inputs := options["model_input_names"], list):
        options["model_input_names"] = [name for name in inputs if name in _INPUT_NAMES]
    for name, lengths in (("padding_side", file.padding), ("truncation_side", file.truncation)):
        options[name] = options[name] or (lengths and lengths.direction.lower())
    options |= {"chat_template": _templates(options["chat_template"], files), "roles": roles}
    try:
        return Wrapper.model_validate({k: v for k, v in options.items() if v not in (None, {})})
    except ValidationError as invalid:
        error = invalid.errors()[0]
        key = error["loc"][:1]
        where = JsonText(files[CONFIG]).locate(key) if CONFIG in files else Location(CONFIG)
        message = f"`{key[0]}` cannot be read: {error['msg'].lower()}"
        raise TokbuildError.of(message, "correct or remove it", location=where) from invalid


def _usual(role: Role, file: TokenizerFile) -> tuple[str | None, ...]:
    stated = {"unk": file.model.unk_token, "pad": file.padding.pad_token if file.padding else None}
    return stated.get(role), *USUAL_ROLES[role]


def _content(token: Any) -> str | None:
    content = token.get("content") if isinstance(token, dict) else token
    return content if isinstance(content, str) else None


def _templates(inline: Any, files: Files) -> Any:
    """As in transformers, template files take the place of the one in the settings."""
    paths = {name: path for name, path in files.items() if name.endswith(".jinja")}
    if paths.keys() == {TEMPLATE}:
        return read_text(paths[TEMPLATE])
    if paths:
        return {
            "default" if n == TEMPLATE else Path(n).stem: read_text(p) for n, p in paths.items()
        }
    if isinstance(inline, list) and all(isinstance(entry, dict) for entry in inline):
        return {str(entry.get("name")): entry.get("template") for entry in inline}
    return inline
