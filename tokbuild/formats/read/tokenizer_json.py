"""tokenizer.json in any of its historical serializations, parsed leniently, with its faults."""

import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from tokenizers import Tokenizer

from tokbuild.diagnostics import (
    Diagnostic,
    Key,
    Location,
    Severity,
    TokbuildError,
    choose_from,
    library_errors,
    nearest,
    written_key,
)
from tokbuild.formats.read.content import head, is_binary
from tokbuild.formats.read.draft import Draft, ReadOptions
from tokbuild.formats.read.json_text import JsonText
from tokbuild.formats.read.library_fields import ADDED_FLAGS, AFFIXES, COMPONENTS, LENGTHS, Fields
from tokbuild.formats.read.observation import NoRuntime, Observation, observe_library
from tokbuild.formats.read.tokenizer_files import TOKENIZER, Files
from tokbuild.formats.read.vocab_files import split_merges, validate_ids
from tokbuild.schema.models import Merge
from tokbuild.schema.tokenizer_file import TokenizerFile

MAX_NESTING = 32

# In a vocabulary these would be tokens, followed by an id.
_OWN_KEY = re.compile(rb'"(model|added_tokens|normalizer|pre_tokenizer)"\s*:\s*[{[n]')


def recognises(path: Path) -> bool:
    if path.name.lower() == TOKENIZER:  # so that a broken one is diagnosed as what it should be
        return not is_binary(path)
    return (start := head(path).lstrip()).startswith(b"{") and _OWN_KEY.search(start) is not None


def read(files: Files, options: ReadOptions) -> Draft:
    return read_draft(JsonText(files[TOKENIZER]))


def run(files: Files, options: ReadOptions, file: TokenizerFile, texts: list[str]) -> Observation:
    try:
        with library_errors("tokenizers cannot load the file as it stands"):
            return observe_library(Tokenizer.from_file(str(files[TOKENIZER])), texts)
    except TokbuildError as error:
        raise NoRuntime(*error.diagnostics) from error


def read_draft(source: JsonText) -> Draft:
    """Raises only if the `model` section cannot be parsed."""
    return _LenientParser(source).draft()


class _LenientParser:
    def __init__(self, source: JsonText) -> None:
        self.source = source
        self.corrections: list[Diagnostic] = []
        self.guesses: list[Diagnostic] = []
        self.merge_indices: list[int] | None = None

    def draft(self) -> Draft:
        data = dict(self.source.mapping())
        if not isinstance(data.get("model"), dict):
            message = f"`{self.source.path.name}` has no `model`, so it is not a tokenizer.json"
            raise TokbuildError.of(message, "check the path", location=self.source.locate(()))
        for name in [name for name in data if name not in TokenizerFile.model_fields]:
            meant = nearest(name, TokenizerFile.model_fields.keys() - data.keys())
            change = f"rename it to `{meant}`" if meant else f"remove `{name}`"
            self._guess(f"unknown key `{name}`", change, (name,))
            value = data.pop(name)
            data |= {meant: value} if meant else {}
        for kind in [kind for kind in COMPONENTS if kind in data]:
            data[kind] = self._component(data[kind], (kind,))
        for name in LENGTHS:
            if isinstance(data.get(name), dict):
                data[name] = self._with_defaults(data[name], LENGTHS[name], (name,))
        if isinstance(tokens := data.get("added_tokens"), list):
            data["added_tokens"] = [self._added_token(token, i) for i, token in enumerate(tokens)]
        merges = self._extract_merges(data["model"])
        file, unreadable = self._validated(data)
        if merges:
            file = file.replace(model=file.model.replace(merges=merges))
        return Draft(file, self._locate, self.corrections, self.guesses, unreadable)

    def _component(self, step: Any, key: Key) -> Any:
        if not isinstance(step, dict):
            return step
        if len(key) > 2 * MAX_NESTING:
            message = f"sequences are nested more than {MAX_NESTING} deep"
            raise TokbuildError.of(message, "flatten them", key, self.source.locate(key))
        types = COMPONENTS[str(key[0])]
        name = self._type_of(step, types, key)
        if name is None:
            return step
        step = {field: value for field, value in step.items() if field != "type"}
        if name == "Metaspace":
            step.pop("str_rep", None)
            if step.pop("add_prefix_space", None) is False and "prepend_scheme" not in step:
                message = "Metaspace has `add_prefix_space: false` but no `prepend_scheme`"
                self._correct(message, 'write `"prepend_scheme": "never"`', key)
                step["prepend_scheme"] = "never"
        step = self._with_defaults(step, types[name], key)
        if name == "Sequence":
            [parts] = types[name].required
            if isinstance(listed := step.get(parts), list):
                step[parts] = [self._component(p, (*key, parts, i)) for i, p in enumerate(listed)]
        return {"type": name, **step}

    def _type_of(self, step: dict[str, Any], types: dict[str, Fields], key: Key) -> str | None:
        if "type" in step:
            if not isinstance(name := step["type"], str):
                return None
            meant = name if name in types else nearest(name, types)
            if meant and meant != name:
                message = f"unknown {key[0]} type `{name}`"
                self._guess(message, f"write `{meant}`", (*key, "type"))
            return meant
        if key == ("model",) and isinstance(step.get("vocab"), list) and "merges" not in step:
            return "Unigram"
        fitting = (n for n, f in types.items() if f.required and f.required.keys() <= step.keys())
        meant = next(fitting, None)
        if meant == "Unigram" and isinstance(
            step["vocab"], dict
        ):  # only its one required field fits
            meant = _model_type(step)
            self._correct("`model` has no `type`", f'write `"type": "{meant}"`', key)
            return meant
        if meant:
            message = f"`{_dotted(key)}` has no `type`"
            message += ", so a bad merge can make it load as WordLevel" * (meant == "BPE")
            self._correct(message, f'write `"type": "{meant}"`', key, "note")
        return meant

    def _with_defaults(self, given: dict[str, Any], fields: Fields, key: Key) -> dict[str, Any]:
        known = fields.required | fields.optional
        filled = {name: value for name, value in known.items() if value is not ...}
        for name, value in fields.required.items():
            if name not in given and value is not ...:
                change = f'write `"{name}": {json.dumps(value, ensure_ascii=False)}`'
                self._correct(f"`{_dotted(key)}` lacks `{name}`", change, key)
        for name, value in given.items():
            if name not in known:
                meant = nearest(name, known.keys() - given.keys())
                message = f"the library ignores the key `{name}`"
                message += f", which looks like `{meant}`" if meant else ""
                self._correct(message, f"remove `{name}`", (*key, name), "warning")
            elif value is not None or name not in fields.optional:
                filled[name] = value
        return filled

    def _added_token(self, token: Any, index: int) -> Any:
        if not isinstance(token, dict):
            return token
        flags = {**ADDED_FLAGS, "normalized": not token.get("special")}
        fields = Fields({"id": ..., "content": ..., **flags})
        return self._with_defaults(token, fields, ("added_tokens", index))

    def _extract_merges(self, model: dict[str, Any]) -> list[Merge]:
        """Validate the ids, and remove the merges from `model`, so that pydantic skips them."""
        if isinstance(vocab := model.get("vocab"), dict):
            model["vocab"], faults = validate_ids(vocab, self.source, ("model", "vocab"))
            self.guesses += faults
        if model.get("type") != "BPE" or not isinstance(merges := model["merges"], list):
            return []
        for name in ("dropout", *AFFIXES):
            model[name] = None if model[name] in ("", 0) else model[name]
        if len(forms := set(map(type, merges))) > 1 and {str, list} <= forms:
            odd = next(i for i, merge in enumerate(merges) if type(merge) is not type(merges[0]))
            message = "merges are written both as strings and as pairs"
            self._correct(message, "write all as pairs", ("model", "merges", odd))
        split = split_merges(merges, vocab if isinstance(vocab, dict) else {})
        model["merges"], self.merge_indices = [], split.indices
        for found, kept in ((split.corrections, self.corrections), (split.guesses, self.guesses)):
            kept += [replace(each, location=self.source.locate(each.key)) for each in found]
        return split.pairs

    def _validated(self, data: dict[str, Any]) -> tuple[TokenizerFile, list[Diagnostic]]:
        try:
            return TokenizerFile.model_validate(data), []
        except ValidationError as invalid:
            errors = invalid.errors(include_url=False)
        found: dict[Key, Diagnostic] = {}
        for error in errors:
            key, help = written_key(data, error["loc"]), None
            reason = error["msg"][0].lower() + error["msg"][1:]
            if error["type"] == "missing":
                reason = f"`{error['loc'][-1]}` is missing"
            elif error["type"].startswith("union_tag"):
                reason = "its `type` is missing or unknown"
                help = choose_from("", COMPONENTS[str(key[0])])
            message = f"`{_dotted(key)}` cannot be read: {reason}"
            found.setdefault(key, Diagnostic(message, help, key, self._locate(key)))
        broken = {key[0] for key in found}
        if "model" in broken:
            raise TokbuildError(*self.guesses, *found.values())
        rest = {name: value for name, value in data.items() if name not in broken}
        return TokenizerFile.model_validate(rest), list(found.values())

    def _locate(self, key: Key) -> Location:
        if key[:2] == ("model", "merges") and len(key) > 2 and self.merge_indices:
            key = (*key[:2], self.merge_indices[int(key[2])])
        return self.source.locate(key)

    def _correct(self, message: str, change: str, key: Key, level: Severity = "error") -> None:
        self.corrections.append(Diagnostic(message, change, key, self.source.locate(key), level))

    def _guess(self, message: str, change: str, key: Key) -> None:
        self.guesses.append(Diagnostic(message, change, key, self.source.locate(key)))


def _model_type(model: dict[str, Any]) -> str:
    """For a model that has little but a vocabulary. A BPE without merges reads characters."""
    if any(token.startswith("##") and token.strip("#") for token in model["vocab"]):
        return "WordPiece"
    is_word = re.compile(r"[^<\[].+", re.DOTALL).fullmatch  # special tokens come in brackets
    return "WordLevel" if any(map(is_word, model["vocab"])) else "BPE"


def _dotted(key: Key) -> str:
    return ".".join(map(str, key))
