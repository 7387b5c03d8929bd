"""The sizes and token ids in a model's config.json and generation_config.json."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from tokbuild.diagnostics import TokbuildError
from tokbuild.schema.wrapper import ROLES, Role

POSITIONS = "max_position_embeddings"

_ID_NAME = re.compile(rf"(\w+_)?token_(id|ids|index)|({'|'.join(ROLES)})_index")


@dataclass(frozen=True)
class ConfigEntry:
    """One value, with its path: ("config", "text_config", "eos_token_id")."""

    path: tuple[str, ...]
    value: Any

    def __str__(self) -> str:
        return ".".join(self.path)

    @property
    def name(self) -> str:
        return self.path[-1]

    @property
    def ids(self) -> list[int]:
        """The tokens that this setting names one by one. A negative id means "none"."""
        values = self.value if isinstance(self.value, list) else [self.value]
        found = values if _ID_NAME.fullmatch(self.name) else []
        return [value for value in found if type(value) is int and value >= 0]

    @property
    def role(self) -> Role | None:
        names = {f"{role}_{end}": role for role in ROLES for end in ("token_id", "index")}
        return names.get(self.name)


class ModelConfig:
    """The settings that concern the vocabulary whose size is nearest to `tokens`.

    A model may hold others, such as an audio codebook, whose ids must stay as they are.
    """

    def __init__(self, config: dict[str, Any], generation: dict[str, Any], tokens: int) -> None:
        sizes = [found.value for found in _walk(config) if found.name == "vocab_size"]
        if not (sizes := [size for size in sizes if type(size) is int]):
            raise TokbuildError.of(
                "the model's config.json has no `vocab_size`",
                "name a model that reads or writes tokens",
            )
        self.rows: int = min(sizes, key=lambda size: abs(size - tokens))
        self.all = [
            *_walk(config, ("config",), self.rows),
            *_walk(generation, ("generation_config",)),
        ]
        self.is_encoder_decoder = bool(config.get("is_encoder_decoder"))
        self.has_token_types = any(s.name == "type_vocab_size" and s.value for s in self.all)
        self.fills_masks = "ForMaskedLM" in str(config.get("architectures"))

    @property
    def sizes(self) -> list[ConfigEntry]:
        return [s for s in self.all if s.name.endswith("vocab_size") and s.value == self.rows]


def _walk(
    data: dict[str, Any], path: tuple[str, ...] = (), rows: int | None = None
) -> Iterator[ConfigEntry]:
    for name, value in data.items():
        if value is None or not isinstance(name, str):
            continue
        yield ConfigEntry((*path, name), value)
        if isinstance(value, dict) and (rows is None or value.get("vocab_size", rows) == rows):
            yield from _walk(value, (*path, name), rows)
