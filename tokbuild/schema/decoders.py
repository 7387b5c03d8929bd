"""Decoders: steps that turn tokens back into text."""

from typing import Annotated, Literal

from pydantic import Field

from tokbuild.schema.component import Chain, Character, Component
from tokbuild.schema.normalizers import Replace
from tokbuild.schema.pre_tokenizers import ByteLevel, Metaspace

_CLEANUP = "Also remove the space before punctuation and English contractions."


class WordPiece(Component):
    """Join continuing tokens, and put a space between words."""

    type: Literal["WordPiece"] = "WordPiece"
    prefix: str = Field("##", description="Marks a non-first token. Default: the model's.")
    cleanup: bool = Field(False, description=_CLEANUP)


class BPEDecoder(Component):
    """Turn each end-of-word suffix into a space."""

    type: Literal["BPEDecoder"] = "BPEDecoder"
    suffix: str = Field("</w>", description="Marks a word's last token. Default: the model's.")


class ByteFallback(Component):
    """Turn runs of `<0xCE>` tokens into characters."""

    type: Literal["ByteFallback"] = "ByteFallback"


class Fuse(Component):
    """Join all tokens into one."""

    type: Literal["Fuse"] = "Fuse"


class Strip(Component):
    """Remove a character from the ends of each token."""

    type: Literal["Strip"] = "Strip"
    content: Character = Field(" ", description="The character.")
    start: int = Field(0, ge=0, lt=2**32, description="At most this many from the start.")
    stop: int = Field(0, ge=0, lt=2**32, description="At most this many from the end.")


class CTC(Component):
    """Collapse repeated tokens and drop padding, for the output of speech models."""

    type: Literal["CTC"] = "CTC"
    pad_token: str = Field("<pad>", description="The blank. Default: `special_tokens.pad`.")
    word_delimiter_token: str = Field("|", description="Default: the marker for a space.")
    cleanup: bool = Field(True, description="Turn that delimiter into a space.")


class Sequence(Chain):
    """Several decoders in order."""

    decoders: list["Decoder"] = Field(description="The steps.")


Plain = ByteLevel | Metaspace | Replace | WordPiece | BPEDecoder | ByteFallback | Fuse | Strip | CTC
Decoder = Annotated[Plain | Sequence, Field(discriminator="type")]
