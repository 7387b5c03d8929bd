"""What differs between two tokenizers apart from their vocabularies."""

import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

from tokbuild.schema.component import Component, steps_of
from tokbuild.schema.models import BPE
from tokbuild.schema.normalizers import Replace
from tokbuild.schema.spelling import spell_bytes
from tokbuild.schema.tokenizer_file import TokenizerFile
from tokbuild.schema.word_cutter import words_cut_by
from tokbuild.schema.wrapper import Definition

# A model trained with one value works with another.
_HARMLESS = {"wrapper.model_max_length", "wrapper.padding_side", "wrapper.truncation_side"}
_OFF_IF_EMPTY = {"dropout", "continuing_subword_prefix", "end_of_word_suffix"}


@dataclass(frozen=True)
class SettingChange:
    """One setting, as JSON data. None stands for its absence."""

    setting: str
    old: Any
    new: Any
    breaking: bool

    @property
    def stage(self) -> str:
        """The part of the tokenizer that it belongs to, without users' text."""
        is_template = self.setting.startswith("wrapper.chat_template")
        return "the chat template" if is_template else self.setting.split(".")[0]


def changed_settings(
    old: Definition, new: Definition, added: Collection[str]
) -> list[SettingChange]:
    """`added` holds the tokens that only `new` has."""
    shared = old.file.token_ids().keys() & new.file.token_ids().keys()
    before = dict(_settings(old, shared, ()))
    after = dict(_settings(new, shared, added))
    if before["model.type"] != after["model.type"]:  # their options cannot be compared
        for name in before.keys() ^ after.keys():
            if name.startswith("model."):
                before[name] = after[name] = None
    templates = "\0".join(_templates(old).values())
    return [
        SettingChange(
            name,
            was,
            now,
            _breaks(name, was, templates) and not _only_adds_words(name, old.file, new.file, added),
        )
        for name in before | after
        if json.dumps(was := before.get(name)) != json.dumps(now := after.get(name))
    ]


def writes_token(definition: Definition, token: str) -> bool:
    return any(token in template for template in _templates(definition).values())


def _templates(definition: Definition) -> dict[str, str]:
    given = definition.wrapper.chat_template
    return {"default": given} if isinstance(given, str) else given or {}


def _breaks(setting: str, old_value: Any, old_templates: str) -> bool:
    """A wrapper setting that was unset may be given, unless an old chat then reads otherwise."""
    if setting.startswith("wrapper.") and old_value is None:
        # transformers chooses among named templates by itself, as with `tool_use`.
        is_template = setting.startswith("wrapper.chat_template")
        is_read = setting.rpartition(".")[2] in old_templates and setting not in _HARMLESS
        return bool(old_templates) if is_template else is_read
    return setting not in _HARMLESS


def _only_adds_words(
    setting: str, old: TokenizerFile, new: TokenizerFile, added: Collection[str]
) -> bool:
    """Whether the change is one that `extend.words` makes, and leaves all other text as it was."""
    if not (isinstance(old.model, BPE) and isinstance(new.model, BPE) and new.model.ignore_merges):
        return False
    if setting == "model.ignore_merges":
        from tokbuild.learn.segmenting import unmerged, whole_words

        return not whole_words(old, unmerged(old, old.model))
    before, after = steps_of(old.pre_tokenizer), steps_of(new.pre_tokenizer)
    if setting != "pre_tokenizer" or not after or _as_data(after[:-1]) != _as_data(before):
        return False
    words = words_cut_by(after[-1])
    return bool(words) and all(word in added and word in new.model.vocab for word in words)


def _settings(
    definition: Definition, tokens: Collection[str], added: Collection[str]
) -> Iterator[tuple[str, Any]]:
    file = definition.file
    # A new added token may bring a step that lets only that token through the ByteLevel decoder.
    escapes = {spell_bytes(t.content.encode()) for t in file.added_tokens if t.content in added}
    decoders = [
        step
        for step in steps_of(file.decoder)
        if not (isinstance(step, Replace) and step.content in escapes)
    ]
    yield "normalizer", _as_data(steps_of(file.normalizer))
    yield "pre_tokenizer", _as_data(steps_of(file.pre_tokenizer))
    for option, value in file.model.model_dump(exclude={"vocab", "merges"}).items():
        yield f"model.{option}", None if value in ("", 0.0) and option in _OFF_IF_EMPTY else value
    yield "post_processor", _as_data(steps_of(file.post_processor))
    yield "decoder", _as_data(decoders)
    yield "truncation", file.truncation and file.truncation.model_dump()
    yield "padding", file.padding and file.padding.model_dump()
    for token in file.added_tokens:
        if token.content in tokens:
            flags = token.model_dump(exclude={"id", "content"})
            yield f"added_tokens.{token.content}", ["added", *filter(flags.get, flags)]
    for name, content in definition.template_variables().items():
        yield f"wrapper.{name}", content
    for name, template in _templates(definition).items():
        yield "wrapper.chat_template" + f".{name}" * (name != "default"), template
    listed = {"roles", "named_tokens", "chat_template"}
    for option, value in definition.wrapper.model_dump(exclude=listed).items():
        yield f"wrapper.{option}", value


def _as_data(steps: list[Component]) -> list[dict[str, Any]] | None:
    return [step.model_dump(mode="json") for step in steps] or None
