"""The summary of a tokenizer that `show` prints."""

import hashlib
import json
from collections import Counter
from dataclasses import dataclass
from typing import Any

from tokbuild.diagnostics import quoted
from tokbuild.schema.component import steps_of
from tokbuild.schema.losses import losses
from tokbuild.schema.presets import PRESETS
from tokbuild.schema.scripts import scripts_in
from tokbuild.schema.spelling import Spelling
from tokbuild.schema.wrapper import Definition

_LONGEST_VALUE = 400
_STAGES = ("normalizer", "pre_tokenizer", "model", "post_processor", "decoder")


@dataclass(frozen=True)
class NamedToken:
    id: int
    token: str
    special: bool
    roles: list[str]


@dataclass(frozen=True)
class Summary:
    model: str
    vocab_size: int
    pipeline: dict[str, list[str]]  # the steps of each stage that has any
    added_tokens: list[NamedToken]
    scripts: dict[str, int]  # how many tokens hold each script, the commonest first
    losses: list[str]
    settings: dict[str, Any]


def summarize(definition: Definition) -> Summary:
    file, wrapper = definition.file, definition.wrapper
    spelling, ids = Spelling.of(file), file.token_ids()
    scripts = Counter(
        script for token in ids.keys() - spelling.added for script in token_scripts(token, spelling)
    )
    settings = {
        **file.model_dump(include={"truncation", "padding"}, exclude_none=True),
        **wrapper.model_dump(exclude={"roles"}, exclude_defaults=True),
    }
    return Summary(
        model=file.model.type,
        vocab_size=len(ids),
        pipeline={
            stage: [describe_step(step.model_dump(exclude={"vocab", "merges"})) for step in steps]
            for stage in _STAGES
            if (steps := steps_of(getattr(file, stage)))
        },
        added_tokens=[
            NamedToken(
                t.id, t.content, t.special, [r for r, c in wrapper.roles.items() if c == t.content]
            )
            for t in sorted(file.added_tokens, key=lambda token: token.id)
        ],
        scripts=dict(sorted(scripts.items(), key=lambda entry: (-entry[1], entry[0]))),
        losses=losses(file),
        settings=settings,
    )


def token_scripts(token: str, spelling: Spelling) -> set[str]:
    """The scripts of a token's whole characters, its affixes aside."""
    return scripts_in(spelling.to_bytes(spelling.bare(token)).decode(errors="ignore"))


def describe_step(step: dict[str, Any]) -> str:
    """A step's type, and those of its options that are on: `Digits(individual_digits)`."""
    options = [
        name if value is True else f"{name}={_hashed_if_long(_describe_value(value))}"
        for name, value in step.items()
        if name not in ("type", "special_tokens") and value is not None and value is not False
    ]
    return f"{step['type']}({', '.join(options)})" if options else str(step["type"])


def _hashed_if_long(text: str) -> str:
    """A long value, such as a compiled lexicon, is shown by its hash, so that two still differ."""
    if len(text) <= _LONGEST_VALUE:
        return text
    return f"<{len(text):,} characters, {hashlib.sha256(text.encode()).hexdigest()[:8]}>"


def _describe_value(value: Any) -> str:
    match value:
        case {"Regex": regex}:
            return next((name for name in PRESETS if PRESETS[name] == regex), f"/{regex}/")
        case {"String": text} | str(text):
            return quoted(text)
        case [dict(), *_]:
            return quoted(" ".join(map(_describe_piece, value)))
    return json.dumps(value, ensure_ascii=False)


def _describe_piece(piece: dict[str, dict[str, Any]]) -> str:
    [(kind, slot)] = piece.items()
    segment = f":{slot['type_id']}" if slot["type_id"] else ""
    return f"{'$' if kind == 'Sequence' else ''}{slot['id']}{segment}"
