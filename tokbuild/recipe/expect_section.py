"""The recipe's `expect`: its own tests."""

from collections.abc import Collection, Iterator
from typing import Self

from pydantic import Field, JsonValue, model_validator

from tokbuild.diagnostics import Diagnostic, choose_from
from tokbuild.schema.component import Strict, TokenId


class Example(Strict):
    """How one text or chat must be encoded, without the post-processor's tokens."""

    text: str | list[str] | None = Field(None, description="A text, or a list of pre-split words.")
    messages: list[dict[str, JsonValue]] | None = Field(
        None, min_length=1, description="In place of `text`: a chat, for the chat template."
    )
    tools: list[dict[str, JsonValue]] | None = Field(None, description="The chat's tools.")
    add_generation_prompt: bool = Field(False, description="End the chat where an answer starts.")
    rendered: str | None = Field(None, description="The text that the chat must become.")
    tokens: list[str] | None = Field(None, description="Its tokens, as readable text.")
    ids: list[TokenId] | None = Field(None, description="Its ids.")
    max_tokens: int | None = Field(None, ge=0, description="The most tokens that it may take.")

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if (self.text is None) == (self.messages is None):
            raise ValueError("an example has either `text` or `messages`")
        for name in ("tools", "add_generation_prompt", "rendered"):
            if self.messages is None and name in self.model_fields_set:
                raise ValueError(f"`{name}` applies only to an example with `messages`")
        return self


class Limits(Strict):
    """Limits on the figures of one source."""

    max_tokens_per_word: float | None = Field(None, gt=0, description="For text with spaces.")
    min_bytes_per_token: float | None = Field(None, gt=0, description="For any text.")
    max_unknown_rate: float | None = Field(
        None, ge=0, le=1, description="The share of tokens that may be the unknown token."
    )


class Expect(Limits):
    """The recipe's own tests, on `evaluation` or else on the corpus. A miss fails the build."""

    each_source: Limits = Field(
        default_factory=Limits, description="Limits that every source must meet on its own."
    )
    sources: dict[str, Limits] = Field(
        default_factory=dict,
        description="Limits by source, named as the build prints it. They override `each_source`.",
    )
    max_cost_ratio: float | None = Field(
        None, ge=1, description="The dearest language's tokens over the cheapest's, on `parallel`."
    )
    max_rare_tokens: float | None = Field(
        None, ge=0, le=1, description="The share of learned tokens that are used under 10 times."
    )
    lossless: bool = Field(False, description="Every byte of any text comes back.")
    examples: list[Example] = Field(default_factory=list, description="Texts with known tokens.")

    def unknown_sources(self, labels: Collection[str]) -> Iterator[Diagnostic]:
        """`labels` are those of the sources that are measured."""
        for name in self.sources:
            if name not in labels:
                help = choose_from(name, labels) if labels else "add it to `evaluation`"
                message = f"`{name}` is not among the sources that are measured"
                yield Diagnostic(message, help, ("expect", "sources", name))
