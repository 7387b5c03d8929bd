"""What all components share: strictness, traits and patterns."""

from enum import Enum, auto
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Discriminator, Field, Tag

Character = Annotated[str, Field(min_length=1, max_length=1)]
Text = Annotated[str, Field(min_length=1)]
TokenId = Annotated[int, Field(ge=0, lt=2**32)]


class Strict(BaseModel):
    """Immutable data that refuses unknown keys and converts no types."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, strict=True, defer_build=True, allow_inf_nan=False
    )

    def replace(self, **changes: Any) -> Self:
        """A copy with some fields changed. They are not validated."""
        return self.model_copy(update=changes)

    def spells_out(self, field: str) -> bool:
        """Whether the field was set explicitly, rather than left to its default."""
        return field in self.model_fields_set


class Trait(Enum):
    """What a step does to text. Rules that span steps are written over these."""

    REMOVES_SPACE = auto()
    REMOVES_TEXT = auto()
    RESPELLS_BYTES = auto()
    RESPELLS_SPACE = auto()
    ADDS_PREFIX = auto()
    DECOMPOSES = auto()
    COMPOSES = auto()
    NEEDS_DECOMPOSED = auto()
    ADDS_TOKENS = auto()


class Component(Strict):
    """One step of a pipeline, tagged by `type` as in tokenizer.json."""

    type: str
    fixed_traits: ClassVar[frozenset[Trait]] = frozenset()

    @property
    def traits(self) -> frozenset[Trait]:
        return self.fixed_traits

    @property
    def loss(self) -> str | None:
        """What this step does that decoding cannot undo, or None if it is lossless."""
        return None

    def steps(self) -> list["Component"]:
        """This step, or the steps of a Sequence at any depth."""
        return [self]


class Chain(Component):
    """A Sequence of any kind. Each kind has one field of its own: the list of its parts."""

    type: Literal["Sequence"] = "Sequence"

    @classmethod
    def of(cls, parts: list[Component]) -> Component | None:
        """The simplest component that runs these parts: none, the only one, or a Sequence."""
        if len(parts) < 2:
            return parts[0] if parts else None
        return cls.model_validate(dict.fromkeys(cls.model_fields.keys() - {"type"}, parts))

    @property
    def parts(self) -> list[Component]:
        return next(value for name, value in self if name != "type")  # type: ignore[no-any-return]

    def steps(self) -> list[Component]:
        return [step for part in self.parts for step in part.steps()]


def steps_of(component: Component | None) -> list[Component]:
    return component.steps() if component else []


def parts_of(component: Component | None) -> list[Component]:
    """As `steps_of`, but a Sequence within a Sequence stays one part."""
    return component.parts if isinstance(component, Chain) else steps_of(component)


def marker_loss(marker: str) -> str:
    return f"a literal {marker} comes back as a space"


def traits_if(**conditions: object) -> frozenset[Trait]:
    return frozenset(Trait[name] for name, holds in conditions.items() if holds)


def listed(item: Any) -> BeforeValidator:
    """Let one item stand for a list of it."""
    return BeforeValidator(
        lambda value: value if isinstance(value, list) else [value],
        json_schema_input_type=item | list[item],
    )


class RegexPattern(Strict):
    Regex: str = Field(description="A regular expression in Oniguruma's syntax.")


class StringPattern(Strict):
    String: str = Field(description="Text that is matched as it stands.")


def pattern_kind(value: Any) -> str | None:
    keys = type(value).model_fields if isinstance(value, Strict) else value
    return f"{next(iter(keys))}Pattern" if isinstance(keys, dict) and keys else None


Pattern = Annotated[
    Annotated[RegexPattern, Tag("RegexPattern")] | Annotated[StringPattern, Tag("StringPattern")],
    Discriminator(
        pattern_kind,
        custom_error_type="pattern_kind",
        custom_error_message="a pattern is `{Regex: ...}` or `{String: ...}`",
    ),
]


def pattern_text(pattern: RegexPattern | StringPattern) -> str:
    return pattern.Regex if isinstance(pattern, RegexPattern) else pattern.String


def short_for(field: str, model: type[Strict]) -> BeforeValidator:
    """Let a bare value stand for a mapping that holds just `field`."""

    def widen(value: Any) -> Any:
        return value if isinstance(value, dict | model) else {field: value}

    return BeforeValidator(widen, json_schema_input_type=str | model)
