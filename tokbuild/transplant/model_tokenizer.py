"""The new tokenizer as it is saved beside a model: with the model's settings, and its class.

A generic class follows tokenizer.json exactly, so it is the rule. A model's own class is kept where
it adds behaviour, such as Whisper's timestamps or NLLB's languages, and gives the same ids.
"""

import inspect
import json
from pathlib import Path
from typing import Any

from tokbuild.diagnostics import Diagnostic, TokbuildError
from tokbuild.formats.read.tokenizer_files import CONFIG, MODEL_CONFIG, TEMPLATE
from tokbuild.schema.sample_texts import awkward_texts
from tokbuild.schema.wrapper import Definition
from tokbuild.transplant.planning.adapt_plan import AdaptPlan, ModelInfo
from tokbuild.transplant.planning.model_files import ModelFiles
from tokbuild.verify.load_test import check_in_place
from tokbuild.verify.wrappers import AUTO, load_wrapper

# A class that defines one of these reads or writes more than text, and pipelines rely on it.
_ESSENTIAL_METHODS = {"__call__", "_decode", "set_tgt_lang_special_tokens"}
# What these add, a post-processor does too.
_TEMPLATE_METHODS = {"build_inputs_with_special_tokens", "create_token_type_ids_from_sequences"}
# Keys of tokenizer_config.json that describe the old vocabulary, or name its files or code.
_STALE_KEYS = ("_file", "_token", "_tokens", "added_tokens_decoder", "auto_map", "name_or_path")
_END_ROLES = ("bos", "eos", "pad")
_USE_BASE = "make the tokenizer with `base:` naming the model, so that it has that pipeline too"


def with_model_settings(
    new: Definition, old: Definition, model: ModelInfo, plan: AdaptPlan
) -> Definition:
    """The new tokenizer with the settings that are the model's: inputs, length, named tokens."""
    names = new.wrapper.model_input_names
    if not model.takes_token_type_ids:
        names = [name for name in names if name != "token_type_ids"]
    elif "token_type_ids" in old.wrapper.model_input_names:
        names = old.wrapper.model_input_names
    length = new.wrapper.model_max_length or old.wrapper.model_max_length
    mapping = plan.mapping
    special = {t.id: t.content for t in new.file.added_tokens if t.special}
    renamed = {old_id: special[i] for old_id, i in mapping.old_to_new.items() if i in special}
    ends = {role: ids[0] for role, ids in mapping.old_roles.items() if role in _END_ROLES}
    named = {name: mapping.old.ids[token] for name, token in old.wrapper.named_tokens.items()}
    wrapper = new.wrapper.replace(
        model_input_names=names,
        model_max_length=length,
        roles={role: renamed[i] for role, i in ends.items() if i in renamed} | new.wrapper.roles,
        named_tokens={name: renamed[i] for name, i in named.items() if i in renamed}
        | new.wrapper.named_tokens,
    )
    return Definition(new.file, wrapper)


def write_tokenizer(
    folder: Path, new: Definition, old: Definition, files: ModelFiles
) -> list[Diagnostic]:
    """Write it beside config.json and check it there. Warns of the methods that it loses."""
    new.write(folder)
    template = new.wrapper.chat_template
    if isinstance(template, str) and files.file(TEMPLATE):  # where a processor looks for it
        (folder / TEMPLATE).write_bytes(template.encode())
    settings = files.json(CONFIG)
    name, methods = _own_class(settings, files.json(MODEL_CONFIG))
    if methods and new.file.text_steps == old.file.text_steps:
        kept = {key: value for key, value in settings.items() if not key.endswith(_STALE_KEYS)}
        _write_config(folder, kept | new.config() | {"tokenizer_class": name})
        if _loads_alike(folder, new):
            return []
    if methods & _ESSENTIAL_METHODS:
        raise TokbuildError.of(
            f"this model is used through {name}, which does more than tokenizer.json describes, "
            "and that class does not give the new tokenizer's ids",
            f"{_USE_BASE}; or call `tokbuild.adapt` in Python, if you can do without the class",
        )
    processor = {key: settings[key] for key in settings.keys() & {"processor_class"}}
    _write_config(folder, new.config() | processor)
    if not (check := check_in_place(folder)).passed:
        raise TokbuildError.of(
            f"beside this model's config.json, {check.detail}",
            f"transformers forces its own pipeline on this type of model: {_USE_BASE}",
        )
    lost = f"the tokenizer is no longer a {name}, so it lacks {', '.join(sorted(methods))}"
    return [Diagnostic(lost, f"to keep the class, {_USE_BASE}", severity="warning")] * bool(methods)


def _own_class(settings: dict[str, Any], config: dict[str, Any]) -> tuple[str, set[str]]:
    """The name of the model's tokenizer class, and the methods that a generic one would lack."""
    from transformers import PreTrainedTokenizerFast as Generic
    from transformers.models.auto import tokenization_auto as auto

    registered = auto.TOKENIZER_MAPPING_NAMES.get(config.get("model_type", ""))
    name = str(settings.get("tokenizer_class") or config.get("tokenizer_class") or registered)
    if (found := auto.tokenizer_class_from_name(name)) is None:
        return name, set()
    own = [parent for parent in found.__mro__ if ".models." in parent.__module__]
    defined = {k for parent in own for k, v in vars(parent).items() if inspect.isfunction(v)}
    added = {k for k in defined - _TEMPLATE_METHODS if k[0] != "_" and not hasattr(Generic, k)}
    # The other methods of a class without a tokenizer.json are only the steps of its pipeline.
    return name, defined & _ESSENTIAL_METHODS | (added if issubclass(found, Generic) else set())


def _write_config(folder: Path, config: dict[str, Any]) -> None:
    (folder / CONFIG).write_bytes(json.dumps(config, ensure_ascii=False, indent=2).encode() + b"\n")


def _loads_alike(folder: Path, new: Definition) -> bool:
    """Whether the class, which builds a pipeline of its own, has tokenizer.json's ids."""
    try:
        backend = getattr(load_wrapper(folder, AUTO), "backend_tokenizer", None)
    except TokbuildError:
        return False
    if backend is None or backend.get_vocab() != new.file.token_ids():
        return False
    backend.no_padding()
    backend.no_truncation()
    texts = awkward_texts(new.file)
    theirs, ours = (side.encode_batch_fast(texts) for side in (backend, new.file.plain_runtime()))
    return [encoding.ids for encoding in theirs] == [encoding.ids for encoding in ours]
