"""A tokenizer in SentencePiece's terms, which llama.cpp shares for all but byte-level BPE.

SentencePiece has no pre-tokenizer. It rewrites characters by a table, treats spaces by three flags,
and cuts the whole text into pieces. A cut that depends only on the characters on either side of it
is reproduced all the same, since no piece that was learned spans it.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import product, starmap
from typing import NamedTuple

from tokbuild.formats.export import obstacles as rules
from tokbuild.formats.export.obstacles import Obstacle
from tokbuild.formats.export.registry import SCORE_STEP
from tokbuild.schema import normalizers, pre_tokenizers
from tokbuild.schema.component import (
    Component,
    RegexPattern,
    StringPattern,
    Trait,
    pattern_text,
    steps_of,
)
from tokbuild.schema.models import BPE, BYTE_TOKENS, Unigram, by_id, falls_back_to_bytes
from tokbuild.schema.normalizers import Precompiled, Prepend, Replace
from tokbuild.schema.placeholders import is_placeholder
from tokbuild.schema.pre_tokenizers import Metaspace
from tokbuild.schema.tokenizer_file import TokenizerFile

MARKER = "▁"
NEAREST_SPACING = (
    "`normalizer: Prepend` and `pre_tokenizer: {type: Metaspace, prepend_scheme: never}`"
)
_ONE_CLASS = re.compile(r"(\\[dDsSwW]|\\[pP]\{\w+\}|\[(\\.|[^\]\\])+\]|[^\\.^$])\+?")
_ABOUT_SPACES = re.compile(r"([ ▁+|]|\\[Az]|\{2,\})+")
_OTHER_WHITE_SPACE = Replace(pattern=RegexPattern(Regex=r"\s"), content=" ")
_SPACING_PROBES = ("a", " a", "  a", "a ", "a  b", "a   b  ", " ", "a1.b", "a\tb\n")


class PieceType(IntEnum):
    """SentencePiece's numbers, which GGUF took over."""

    NORMAL = 1
    UNKNOWN = 2
    CONTROL = 3
    USER_DEFINED = 4
    UNUSED = 5
    BYTE = 6


class Spacing(NamedTuple):
    """The flags of SentencePiece's normalizer."""

    escape_whitespaces: bool
    add_dummy_prefix: bool
    remove_extra_whitespaces: bool

    def apply(self, text: str) -> str:
        if self.remove_extra_whitespaces:
            text = re.sub(" +", " ", text).strip(" ")
        text = " " + text if self.add_dummy_prefix and text else text
        return text.replace(" ", MARKER) if self.escape_whitespaces else text


@dataclass(frozen=True)
class PieceModel:
    """`reference` is the nearest tokenizer that such a runtime reproduces."""

    reference: TokenizerFile
    obstacles: list[Obstacle]
    spacing: Spacing = field(default=Spacing(True, False, False))
    rewrites: list[Component] = field(default_factory=list)  # the normalizers that make the table

    def limits(self) -> Iterator[str]:
        """The rare texts that may get other ids all the same."""
        if any(isinstance(step, normalizers.UnicodeForm) for step in self.rewrites):
            yield "a letter with a rare run of combining marks, which no table can normalize"
        model = self.reference.model
        if isinstance(model, Unigram) and any(score % SCORE_STEP for _, score in model.vocab):
            yield "a word with two equally likely cuts, unless trained with `portable: true`"


def piece_model(file: TokenizerFile, has_table: bool = True) -> PieceModel:
    """For a BPE or Unigram on characters. Without `has_table`, the runtime rewrites none."""
    found = [*rules.affix_obstacles(file), *rules.match_option_obstacles(file)]
    file = rules.without_match_options(file)
    if steps := [s for s in steps_of(file.pre_tokenizer) if not _is_reproduced(s)]:
        reason = f"it has no pre-tokenizer, and cannot cut text as {steps[0].type} does here"
        nearest = f"use {NEAREST_SPACING}; Digits and Punctuation may follow"
        return PieceModel(file, [Obstacle(reason, nearest, ("pre_tokenizer",)), *found])

    rewrites = [step for step in steps_of(file.normalizer) if not _treats_spaces(step)]
    if not (has_table and _fit_in_a_table(rewrites)):
        # The user's code would run them in order, so even those that fit are left to it.
        found += rules.normalizer_obstacles(rewrites)
        file, rewrites = (
            _with_normalizers(file, list(filter(_treats_spaces, steps_of(file.normalizer)))),
            [],
        )
    if any(step.type == "WhitespaceSplit" for step in file.text_steps):
        rewrites = [*rewrites, _OTHER_WHITE_SPACE]
    if (prefixed := _with_dummy_prefix(file, rewrites)) != file:
        reason = (
            f"it puts {MARKER} before every text, and Metaspace puts none before a leading space"
            " or, with `prepend_scheme: first`, after an added token"
        )
        part = f"a leading space, and text after an added token, which get one {MARKER} more"
        found.append(Obstacle(reason, f"use {NEAREST_SPACING}", ("pre_tokenizer",), part))
        file = prefixed
    if not (spacing := _spacing(file, rewrites)):
        reason = f"it keeps every space or one of each run, as {MARKER}, and this does neither"
        return PieceModel(
            file, [Obstacle(reason, f"use {NEAREST_SPACING}", ("pre_tokenizer",)), *found]
        )
    if spacing.remove_extra_whitespaces and MARKER in _rewritten(file, rewrites, MARKER):
        unmark = Replace(pattern=StringPattern(String=MARKER), content=" ")
        nearest = "add Nmt to `normalizer`, which turns it into a space"
        found.append(
            rules.no_place_for(f"a literal {MARKER} in the text", nearest, ("normalizer",))
        )
        file = _with_normalizers(file, [unmark, *steps_of(file.normalizer)])
        rewrites = [unmark, *rewrites]
    return PieceModel(file, found, spacing, rewrites)


def vocabulary_obstacles(file: TokenizerFile) -> Iterator[Obstacle]:
    ids = file.token_ids() if file.model.vocab else None
    if ids and falls_back_to_bytes(file.model) and not ids.keys() >= set(BYTE_TOKENS):
        yield Obstacle("its byte fallback needs all 256 byte tokens", key=("model",))
    if isinstance(file.model, BPE):
        yield from rules.merge_obstacles(file, takes_whole_words=False, joins_any_pair=True)


def typed_tokens(file: TokenizerFile) -> dict[str, PieceType]:
    """Every token, in the order of the ids."""
    types = {
        token: PieceType.UNUSED if is_placeholder(token) else PieceType.NORMAL
        for token in by_id(file.token_ids())
    }
    if falls_back_to_bytes(file.model) and not file.has(Trait.RESPELLS_BYTES):
        types |= dict.fromkeys(BYTE_TOKENS, PieceType.BYTE)
    for token in file.added_tokens:
        types[token.content] = PieceType.CONTROL if token.special else PieceType.USER_DEFINED
    if (unknown := file.model.unk_token) in types and not file.has(Trait.RESPELLS_BYTES):
        types[unknown] = PieceType.UNKNOWN
    return types


def piece_scores(file: TokenizerFile) -> list[float]:
    """By id. A BPE joins the pair with the best score first, so an earlier merge scores higher."""
    scores = [0.0] * len(file.token_ids())
    if isinstance(file.model, Unigram):
        scores[: len(file.model.vocab)] = (score for _, score in file.model.vocab)
    elif isinstance(file.model, BPE):
        for rank, id_ in enumerate(dict.fromkeys(file.model.merge_ids().products), start=1):
            scores[id_] = -rank
    return scores


def _is_reproduced(step: Component) -> bool:
    """Whether a pre-tokenizer's cuts depend only on neighbouring characters."""
    match step:
        case pre_tokenizers.Split(pattern=StringPattern(String=text)):
            return len(text) == 1 and step.behavior != "Removed"
        case pre_tokenizers.Split(pattern=RegexPattern(Regex=regex)):
            return bool(_ONE_CLASS.fullmatch(regex)) and step.behavior != "Removed"
        case pre_tokenizers.Punctuation():
            return step.behavior != "Removed"
    return step.type in ("Metaspace", "WhitespaceSplit", "Digits")


def _treats_spaces(step: Component) -> bool:
    if isinstance(step, Replace):
        is_regex = isinstance(step.pattern, RegexPattern)
        text = pattern_text(step.pattern)
        return bool(_ABOUT_SPACES.fullmatch(text)) if is_regex else text == " "
    return isinstance(step, Prepend | normalizers.Strip)


def _fit_in_a_table(steps: list[Component]) -> bool:
    def fits(step: Component) -> bool:
        if isinstance(step, Replace) and isinstance(step.pattern, StringPattern):
            return len(step.pattern.String) == 1 and "\0" not in step.pattern.String + step.content
        if isinstance(step, Precompiled):
            return len(steps) == 1
        return step.type in ("NFC", "NFD", "NFKC", "NFKD", "Lowercase", "StripAccents", "Nmt")

    return all(map(fits, steps))


def _with_normalizers(file: TokenizerFile, steps: list[Component]) -> TokenizerFile:
    return file.replace(normalizer=normalizers.Sequence.of(steps))


def _rewritten(file: TokenizerFile, rewrites: list[Component], text: str) -> str:
    return "".join(_with_normalizers(file, rewrites).replace(pre_tokenizer=None).words(text))


def _spacing(file: TokenizerFile, rewrites: list[Component]) -> Spacing | None:
    """Many pipelines spell the same flags, so they are told by what they do to a few texts."""
    probes = [
        (_rewritten(file, rewrites, text), "".join(file.words(text))) for text in _SPACING_PROBES
    ]
    candidates = starmap(Spacing, product((False, True), repeat=3))
    return next((s for s in candidates if all(s.apply(a) == b for a, b in probes)), None)


def _with_dummy_prefix(file: TokenizerFile, rewrites: list[Component]) -> TokenizerFile:
    """The same pipeline, with the prefix of its Metaspace put before every stretch of text."""
    steps = steps_of(file.pre_tokenizer)
    if not any(isinstance(s, Metaspace) and s.prepend_scheme != "never" for s in steps):
        return file

    def with_scheme(scheme: str) -> TokenizerFile:
        changed = [
            s.replace(prepend_scheme=scheme) if isinstance(s, Metaspace) else s for s in steps
        ]
        return (
            file
            if changed == steps
            else file.replace(pre_tokenizer=pre_tokenizers.Sequence.of(changed))
        )

    if _spacing(always := with_scheme("always"), rewrites):  # as when leading spaces are dropped
        return always
    return _with_normalizers(with_scheme("never"), [*steps_of(file.normalizer), Prepend()])
