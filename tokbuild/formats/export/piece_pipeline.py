"""A pipeline in SentencePiece's terms, which llama.cpp shares for all but byte-level BPE.

SentencePiece has no pre-tokenizer. It rewrites characters by a table, treats spaces by three flags,
and cuts the whole text into pieces. A cut that depends only on the characters on either side of it
is reproduced all the same, since no piece that was learned spans it.
"""

import re
from itertools import product, starmap
from typing import NamedTuple

from tokbuild.diagnostics import quoted
from tokbuild.formats.export import obstacles as rules
from tokbuild.formats.export.normalization_table import normalized
from tokbuild.formats.export.obstacles import Limit, Obstacle
from tokbuild.formats.export.piece_list import isolated_pieces
from tokbuild.schema import normalizers, pre_tokenizers
from tokbuild.schema.component import (
    Component,
    RegexPattern,
    StringPattern,
    pattern_text,
    steps_of,
)
from tokbuild.schema.models import falls_back_to_bytes
from tokbuild.schema.normalizers import Precompiled, Prepend, Replace, UnicodeForm
from tokbuild.schema.pre_tokenizers import Metaspace
from tokbuild.schema.tokenizer_file import TokenizerFile

MARKER = "▁"
NEAREST_SPACING = (
    "`normalizer: Prepend` and `pre_tokenizer: {type: Metaspace, prepend_scheme: never}`"
)
_ONE_CLASS = re.compile(r"(\\[dDsSwW]|\\[pP]\{\w+\}|\[(\\.|[^\]\\])+\]|[^\\.^$])\+?")
_ABOUT_SPACES = re.compile(r"([ ▁+|]|\\[Az]|\{2,\})+")
_OTHER_WHITE_SPACE = Replace(pattern=RegexPattern(Regex=r"\s"), content=" ")
_MARKER_AS_SPACE = Replace(pattern=StringPattern(String=MARKER), content=" ")
_DELETABLE = ("\x01", "\u0301")  # by Nmt, and by StripAccents
_SPACING_PROBES = ("a", " a", "  a", "a ", "a  b", "a   b  ", " ", "a1.b", "a\tb\n")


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


class PiecePipeline:
    """The table's steps and the flags for a BPE or a Unigram on characters.

    Each part that they cannot express adds an obstacle, and is taken out of `reference`, which
    ends as the nearest tokenizer that the runtime reproduces.
    """

    def __init__(self, file: TokenizerFile, has_table: bool, has_user_defined: bool) -> None:
        self.obstacles: list[Obstacle | Limit] = []
        self.reference = rules.without_match_options(file)
        self.rewrites: list[Component] = []
        self.spacing = Spacing(True, False, False)
        steps = steps_of(file.pre_tokenizer)
        if (isolated := isolated_pieces(file)) and has_user_defined:
            steps = steps[:-1]
        elif isolated and not _is_reproduced(steps[-1]):
            reason = f"it cannot keep user-defined pieces whole, such as {quoted(isolated[0])}"
            self.obstacles.append(Obstacle(reason, key=("pre_tokenizer",)))
            steps = steps[:-1]
        if step := next((step for step in steps if not _is_reproduced(step)), None):
            self._refuse(f"it has no pre-tokenizer, and cannot cut text as {step.type} does here")
        else:
            self._find_rewrites(has_table)
            self._find_spacing()
        cuts = [step.type for step in steps if step.type not in ("Metaspace", "WhitespaceSplit")]
        if cuts and not falls_back_to_bytes(file.model):
            reason = (
                f"it gives one unknown token for a run of unknown characters, which {cuts[0]} cuts"
            )
            nearest = f"remove {cuts[0]}, or set the model's `byte_fallback: true`"
            self.obstacles.append(Obstacle(reason, nearest, ("pre_tokenizer",)))
        self.obstacles += [*rules.affix_obstacles(file), *rules.match_option_obstacles(file)]

    def _refuse(self, reason: str, left_out: str | None = None) -> None:
        nearest = f"use {NEAREST_SPACING}"
        self.obstacles.append(Obstacle(reason, nearest, ("pre_tokenizer",), left_out))

    def _find_rewrites(self, has_table: bool) -> None:
        steps = steps_of(self.reference.normalizer)
        rewrites = [step for step in steps if not _treats_spaces(step)]
        if has_table and all(map(_fits_in_a_table, rewrites)):
            self.rewrites = rewrites
        else:  # the user's code must run them in order, so it also gets those that would fit
            self.obstacles += rules.normalizer_obstacles(rewrites)
            self.reference = _with_normalizers(self.reference, [*filter(_treats_spaces, steps)])
        if any(isinstance(step, UnicodeForm | Precompiled) for step in self.rewrites):
            self.obstacles.append(Limit("a letter with a rare run of combining marks"))
        if any(step.type == "WhitespaceSplit" for step in self.reference.text_steps):
            self.rewrites.append(_OTHER_WHITE_SPACE)

    def _find_spacing(self) -> None:
        if (prefixed := self._with_dummy_prefix()) is not self.reference:
            self._refuse(
                f"it puts {MARKER} before every text, and Metaspace puts none before a leading"
                " space or, with `prepend_scheme: first`, after an added token",
                f"a leading space, and text after an added token, which get one {MARKER} more",
            )
            self.reference = prefixed
        if not (spacing := self._spacing_of(self.reference)):
            self._refuse(f"it keeps every space or one of each run, as {MARKER}; this does neither")
            return
        self.spacing = spacing
        keeps_prefix = spacing.add_dummy_prefix and not spacing.remove_extra_whitespaces
        if keeps_prefix and not all(map(self.reference.words, _DELETABLE)):
            self.obstacles.append(Limit("a text of which the normalizer leaves nothing"))
        if spacing.remove_extra_whitespaces and MARKER in self._rewritten(MARKER):
            part, nearest = (
                f"a literal {MARKER}",
                "add Nmt, which makes it a space, to `normalizer`",
            )
            self.obstacles.append(rules.no_place_for(part, nearest, ("normalizer",)))
            steps = steps_of(self.reference.normalizer)
            self.reference = _with_normalizers(self.reference, [_MARKER_AS_SPACE, *steps])
            self.rewrites.insert(0, _MARKER_AS_SPACE)

    def _with_dummy_prefix(self) -> TokenizerFile:
        """The reference, with the prefix of its Metaspace put before every stretch of text."""
        file = self.reference
        if (never := _with_prepend_scheme(file, "never")) is file:
            return file
        if self._spacing_of(always := _with_prepend_scheme(file, "always")):
            return always  # no leading space reaches it, as after WhitespaceSplit
        return _with_normalizers(never, [*steps_of(file.normalizer), Prepend()])

    def _spacing_of(self, file: TokenizerFile) -> Spacing | None:
        """Many pipelines mean the same flags, so they are told by what they do to a few texts."""
        probes = [(self._rewritten(text), "".join(file.words(text))) for text in _SPACING_PROBES]
        candidates = starmap(Spacing, product((False, True), repeat=3))
        return next((s for s in candidates if all(s.apply(a) == b for a, b in probes)), None)

    def _rewritten(self, text: str) -> str:
        return normalized(self.rewrites, [text])[text]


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


def _fits_in_a_table(step: Component) -> bool:
    if isinstance(step, Replace) and isinstance(step.pattern, StringPattern):
        return len(step.pattern.String) == 1 and "\0" not in step.pattern.String + step.content
    is_by_character = step.type in ("Lowercase", "StripAccents", "Nmt")
    return is_by_character or isinstance(step, UnicodeForm | Precompiled)


def _with_normalizers(file: TokenizerFile, steps: list[Component]) -> TokenizerFile:
    return file.replace(normalizer=normalizers.Sequence.of(steps))


def _with_prepend_scheme(file: TokenizerFile, scheme: str) -> TokenizerFile:
    """The very same object if nothing changes."""
    steps = steps_of(file.pre_tokenizer)
    changed = [s.replace(prepend_scheme=scheme) if isinstance(s, Metaspace) else s for s in steps]
    if list(map(dict, changed)) == list(map(dict, steps)):
        return file
    return file.replace(pre_tokenizer=pre_tokenizers.Sequence.of(changed))
