"""Post-processors: steps that add special tokens around a text, or trim offsets."""

from typing import Annotated, Literal

from pydantic import Field, Strict

from tokbuild.schema import component
from tokbuild.schema.component import Chain, Component, TokenId, Trait
from tokbuild.schema.pre_tokenizers import ByteLevel

TokenWithId = Annotated[tuple[str, TokenId], Strict(False)]


class NamedSlot(component.Strict):
    id: str = Field(description="The name of a special token.")
    type_id: TokenId = Field(0, description="The segment that it belongs to.")


class TextSlot(component.Strict):
    id: Literal["A", "B"] = Field(description="The first or the second text.")
    type_id: TokenId = Field(0, description="The segment that it belongs to.")


class TokenPiece(component.Strict):
    SpecialToken: NamedSlot = Field(description="A token to add.")


class TextPiece(component.Strict):
    Sequence: TextSlot = Field(description="Where a text goes.")


Piece = TokenPiece | TextPiece


class TemplateToken(component.Strict):
    """The tokens that a name in a template stands for."""

    id: str = Field(description="The name.")
    ids: list[TokenId] = Field(description="The id of each token.")
    tokens: list[str] = Field(description="The tokens.")


class TemplateProcessing(Component):
    type: Literal["TemplateProcessing"] = "TemplateProcessing"
    single: list[Piece]
    pair: list[Piece]
    special_tokens: dict[str, TemplateToken]
    fixed_traits = frozenset({Trait.ADDS_TOKENS})


class BertProcessing(Component):
    type: Literal["BertProcessing"] = "BertProcessing"
    sep: TokenWithId
    cls: TokenWithId
    fixed_traits = frozenset({Trait.ADDS_TOKENS})


class RobertaProcessing(Component):
    type: Literal["RobertaProcessing"] = "RobertaProcessing"
    sep: TokenWithId
    cls: TokenWithId
    trim_offsets: bool = True
    add_prefix_space: bool = False
    fixed_traits = frozenset({Trait.ADDS_TOKENS})


class Sequence(Chain):
    processors: list["PostProcessor"]


PostProcessor = Annotated[
    TemplateProcessing | BertProcessing | RobertaProcessing | ByteLevel | Sequence,
    Field(discriminator="type"),
]


def tokens_added_by(processor: Component | None) -> list[tuple[str, int]]:
    """Each token that a post-processor names, with the id that it emits for it."""
    named: list[tuple[str, int]] = []
    for step in component.steps_of(processor):
        if isinstance(step, TemplateProcessing):
            for entry in step.special_tokens.values():
                named += zip(entry.tokens, entry.ids, strict=False)
        elif isinstance(step, BertProcessing | RobertaProcessing):
            named += [step.cls, step.sep]
    return named


def with_ids(step: Component, ids: dict[str, int]) -> Component:
    """The same post-processor with every id looked up by its token."""
    if isinstance(step, Sequence):
        return step.replace(processors=[with_ids(part, ids) for part in step.processors])
    if isinstance(step, TemplateProcessing):
        entries = {
            name: entry.replace(ids=[ids[token] for token in entry.tokens])
            for name, entry in step.special_tokens.items()
        }
        return step.replace(special_tokens=entries)
    if isinstance(step, BertProcessing | RobertaProcessing):
        sep, cls = step.sep[0], step.cls[0]
        return step.replace(sep=(sep, ids[sep]), cls=(cls, ids[cls]))
    return step
