"""Components as a recipe writes them: the schema's, plus shorthands and tokens by name."""

from typing import Annotated, Any, Literal, get_args

from pydantic import BeforeValidator, Discriminator, Field, Tag

from tokbuild.lexicon.to_split import Lexicon
from tokbuild.schema import decoders, models, normalizers, post_processors, pre_tokenizers
from tokbuild.schema.component import (
    Chain,
    Component,
    RegexPattern,
    Strict,
    StringPattern,
    Text,
    TokenId,
    listed,
    pattern_kind,
)
from tokbuild.schema.presets import PRESETS


def _named(value: Any) -> Any:
    if isinstance(value, dict) and value.get("type") == "Metaspace":
        return _without_older_keys(value)
    return {"type": value} if isinstance(value, str) else value


def _without_older_keys(metaspace: dict[str, Any]) -> dict[str, Any]:
    """T5's file, among others, still has `str_rep` and `add_prefix_space`."""
    fields = {key: value for key, value in metaspace.items() if key != "str_rep"}
    if isinstance(adds := fields.get("add_prefix_space"), bool):
        scheme = fields.setdefault("prepend_scheme", "always" if adds else "never")
        if not adds and scheme != "never":
            raise ValueError(
                "`add_prefix_space: false` contradicts `prepend_scheme`; keep the latter"
            )
        del fields["add_prefix_space"]
    return fields


def by_name(union: Any) -> BeforeValidator:
    """Let a bare name stand for `{type: name}`. Editors offer those that need no other field."""
    names = tuple(
        name
        for member in get_args(get_args(union)[0])
        if member is not Lexicon  # which needs one of two fields
        if not any(f.is_required() for key, f in member.model_fields.items() if key != "type")
        for name in get_args(member.model_fields["type"].annotation)
    )
    return BeforeValidator(_named, json_schema_input_type=Literal[names] | union)


class PresetPattern(Strict):
    Preset: Literal[*PRESETS] = Field(  # type: ignore[valid-type]
        description="A named pattern. `qwen35` and `multilingual` keep combining marks in a word."
    )


Pattern = Annotated[
    Annotated[RegexPattern, Tag("RegexPattern")]
    | Annotated[StringPattern, Tag("StringPattern")]
    | Annotated[PresetPattern, Tag("PresetPattern")],
    Discriminator(
        pattern_kind,
        custom_error_type="pattern_kind",
        custom_error_message="a pattern is `{Regex: ...}`, `{String: ...}` or `{Preset: ...}`",
    ),
]


class Lowercase(Component):
    """Lower-case the text."""

    type: Literal["Lowercase"]
    final_sigma: bool = Field(False, description="Write a word's last Σ as ς, as Greek does.")


class NormalizerSequence(Chain):
    """Several normalizers in order; the same as a list."""

    normalizers: list["Normalizer"] = Field(description="The steps.")


class Split(Component):
    """Split at the matches of a pattern."""

    type: Literal["Split"]
    pattern: Pattern = Field(description="What to look for.")
    behavior: pre_tokenizers.Behavior = Field("Isolated", description="What becomes of each match.")
    invert: bool = Field(False, description="Treat what does not match as the match.")


class PreTokenizerSequence(Chain):
    """Several pre-tokenizers in order; the same as a list."""

    pretokenizers: list["PreTokenizer"] = Field(description="The steps.")


class DecoderSequence(Chain):
    """Several decoders in order; the same as a list."""

    decoders: list["Decoder"] = Field(description="The steps.")


TemplateText = Text | list[str | post_processors.Piece]
TokenName = Text | post_processors.TokenWithId


class TemplateProcessing(Component):
    """Put special tokens around a text, by name."""

    type: Literal["TemplateProcessing"]
    single: TemplateText = Field(description="Such as `<s> $A </s>`; `:1` sets a segment id.")
    pair: TemplateText | None = Field(None, description="Default: `single` again for `$B`.")
    special_tokens: dict[str, post_processors.TemplateToken] = Field(
        default_factory=dict, description="Only as pasted from a file; the ids are looked up."
    )


class BertProcessing(Component):
    """`[CLS] $A [SEP]`, and `$B [SEP]` as a second segment."""

    type: Literal["BertProcessing"]
    sep: TokenName | None = Field(None, description="Default: `special_tokens.sep`.")
    cls: TokenName | None = Field(None, description="Default: `special_tokens.cls`.")


class RobertaProcessing(Component):
    """`<s> $A </s>`, and `</s> $B </s>` after it."""

    type: Literal["RobertaProcessing"]
    sep: TokenName | None = Field(None, description="Default: the `sep` or else the `eos` token.")
    cls: TokenName | None = Field(None, description="Default: the `cls` or else the `bos` token.")
    trim_offsets: bool = Field(True, description="Leave spaces out of offsets.")
    add_prefix_space: bool = Field(False, description="Default: whether the pipeline adds one.")


class PostProcessorSequence(Chain):
    """Several post-processors in order; the same as a list."""

    processors: list["PostProcessor"] = Field(description="The steps.")


_VOCAB = "A ready-made vocabulary: a file (JSON, or one token a line), or inline."
_Listed = Text | dict[str, TokenId] | list[str]


def _vocab_kind(value: Any) -> str:
    is_generated = isinstance(value, dict) and isinstance(value.get("alphabet"), str)
    return "Kmers" if is_generated or isinstance(value, Kmers) else "Listed"


def _without_kmers(value: Any) -> Any:
    if _vocab_kind(value) == "Kmers":
        raise ValueError("k-mers are whole words: write `type: WordLevel`")
    return value


Vocabulary = Annotated[_Listed, BeforeValidator(_without_kmers)]


class BPE(models.BPEOptions):
    """Byte-pair encoding: merges applied in the order in which they were learned."""

    vocab: Vocabulary | None = Field(None, description=_VOCAB)
    merges: Text | list[str | models.Merge] | None = Field(
        None, description="A file, or inline. Derived from `vocab` if left out."
    )


class WordPiece(models.WordPieceOptions):
    """BERT's model: the longest known piece first."""

    vocab: Vocabulary | None = Field(None, description=_VOCAB)


class Kmers(Strict):
    """Every string of one length over an alphabet. It implies the `pre_tokenizer`."""

    alphabet: Text = Field(description="The letters, such as `ACGT`. Each is a token too.")
    length: int = Field(ge=1, le=20, description="Letters in a k-mer.")
    singles: str = Field("", description="More letters, such as `N`, that only stand alone.")


_Words = Annotated[
    Annotated[_Listed, Tag("Listed")] | Annotated[Kmers, Tag("Kmers")],
    Discriminator(_vocab_kind),
]


class WordLevel(models.WordLevelOptions):
    """One token for each whole word."""

    vocab: _Words | None = Field(None, description=_VOCAB)


class Unigram(models.UnigramOptions):
    """SentencePiece's model: the most probable split, by a score for each piece."""

    vocab: Text | list[models.ScoredPiece] | None = Field(None, description=_VOCAB)


_TAGGED = Field(discriminator="type")
_Normalizer = Annotated[normalizers.Plain | Lowercase | NormalizerSequence, _TAGGED]
_PreTokenizer = Annotated[pre_tokenizers.Plain | Split | Lexicon | PreTokenizerSequence, _TAGGED]
_Decoder = Annotated[decoders.Plain | DecoderSequence, _TAGGED]
_Model = Annotated[BPE | WordPiece | Unigram | WordLevel, _TAGGED]
_PostProcessor = Annotated[
    TemplateProcessing
    | BertProcessing
    | RobertaProcessing
    | pre_tokenizers.ByteLevel
    | PostProcessorSequence,
    _TAGGED,
]

Normalizer = Annotated[_Normalizer, by_name(_Normalizer)]
PreTokenizer = Annotated[_PreTokenizer, by_name(_PreTokenizer)]
Decoder = Annotated[_Decoder, by_name(_Decoder)]
PostProcessor = Annotated[_PostProcessor, by_name(_PostProcessor)]
Model = Annotated[_Model, by_name(_Model)]

Normalizers = Annotated[list[Normalizer], listed(Normalizer)]
PreTokenizers = Annotated[list[PreTokenizer], listed(PreTokenizer)]
PostProcessors = Annotated[list[PostProcessor], listed(PostProcessor)]
Decoders = Annotated[list[Decoder], listed(Decoder)]


def flatten(steps: list[Any] | None) -> list[Component]:
    """The steps in order, with each nested Sequence flattened."""
    return [step for part in steps or [] for step in part.steps()]
