"""Each normalizer and pre-tokenizer, translated into stages."""

from collections.abc import Callable

from tokbuild.count.pipeline.library import normalizing
from tokbuild.count.pipeline.matcher import Matcher
from tokbuild.count.pipeline.pieces import OPENS, ORIGIN
from tokbuild.count.pipeline.stages import Cut, Prefix, Stage, Substitute, Translate, Trim
from tokbuild.regex import character_classes
from tokbuild.regex.character_classes import NUMERIC, PUNCTUATION, SPACE, WORD, outside, where
from tokbuild.regex.parser import ANY, Choice, Concat, Literal, Node, Repeat, Unsupported
from tokbuild.regex.script_runs import script_runs
from tokbuild.schema import normalizers, pre_tokenizers
from tokbuild.schema.charsmap import Charsmap
from tokbuild.schema.component import Component, RegexPattern, StringPattern
from tokbuild.schema.presets import PRESETS
from tokbuild.schema.spelling import spell_bytes

_CONTROLS = "".join(map(chr, range(0x20)))
_SIGNS = " !\"#$%&'()*+,-./"  # no mark composes with any of these
_MAX_FIXED_LENGTH = 1000
# Unicode's "Prepend" characters, which form one grapheme with what follows them.
_PREPENDED = (
    "\u0600\u0601\u0602\u0603\u0604\u0605\u06dd\u070f\u0890\u0891\u08e2\u0d4e\U000110bd\U000110cd"
    "\U000111c2\U000111c3\U000113d1\U0001193f\U00011941\U00011a3a\U00011a84\U00011a85\U00011a86"
    "\U00011a87\U00011a88\U00011a89\U00011d46\U00011f02"
)


def normalizer_stages(step: Component) -> list[Stage]:
    match step:
        case normalizers.Replace():
            return [Substitute(_matcher(step.pattern, "normalizer"), step.content)]
        case normalizers.Prepend():
            return [Prefix(step.prepend, OPENS, unless_there=False)]
        case normalizers.Strip():
            ends = {True: step.strip_left, False: step.strip_right}
            return [Trim(at_start) for at_start, is_stripped in ends.items() if is_stripped]
        case normalizers.UnicodeForm() | normalizers.BertNormalizer(strips_accents=True):
            return [_normal_form(normalizing(step), drops=step.type == "BertNormalizer")]
        case normalizers.Precompiled():
            return [_by_grapheme(normalizing(step), Charsmap.parse(step.precompiled_charsmap))]
        case (
            normalizers.Lowercase()
            | normalizers.StripAccents()
            | normalizers.Nmt()
            | normalizers.ByteLevel()
            | normalizers.BertNormalizer()
        ):
            return [Translate(normalizing(step))]
    raise Unsupported("no translation into stages")


def pre_tokenizer_stages(step: Component, is_last: bool) -> list[Stage]:
    match step:
        case pre_tokenizers.Split():
            # Under any other behaviour an empty match also acts as a neighbour.
            matcher = _matcher(step.pattern, "pre_tokenizer", step.behavior == "Isolated")
            return [Cut(matcher, step.behavior, step.invert)]
        case pre_tokenizers.ByteLevel():
            stages: list[Stage] = [Prefix(" ")] if step.add_prefix_space else []
            if step.use_regex:
                stages.append(Cut(Matcher(PRESETS["gpt2"]), "Isolated"))
            # Words are counted as raw bytes, so only a later step needs the stand-ins.
            return stages if is_last else [*stages, Translate(lambda c: spell_bytes(c.encode()))]
        case pre_tokenizers.Metaspace(replacement=marker):
            stages = [Substitute(Matcher(Literal(" ")), marker)]
            if step.prepend_scheme != "never":
                stages.append(Prefix(marker, ORIGIN if step.prepend_scheme == "first" else 0))
            if step.split:
                stages.append(Cut(Matcher(Literal(marker)), "MergedWithNext"))
            return stages
        case pre_tokenizers.SpaceSplit():
            words: dict[str, Node] = {
                "WhitespaceSplit": Repeat(outside(SPACE), 1),
                "Whitespace": Choice((Repeat(WORD, 1), Repeat(outside(WORD, SPACE), 1))),
                "BertPreTokenizer": Choice((PUNCTUATION, Repeat(outside(PUNCTUATION, SPACE), 1))),
            }
            return [Cut(Matcher(words[step.type]), "Removed", invert=True)]
        case pre_tokenizers.Punctuation():
            return [Cut(Matcher(PUNCTUATION), step.behavior)]
        case pre_tokenizers.Digits():
            return [Cut(Matcher(NUMERIC), "Isolated" if step.individual_digits else "Contiguous")]
        case pre_tokenizers.CharDelimiterSplit():
            return [Cut(Matcher(Literal(step.delimiter)), "Removed")]
        case pre_tokenizers.UnicodeScripts():
            return [Cut(Matcher(script_runs()), "Removed", invert=True)]
        case pre_tokenizers.FixedLength():
            if step.length > _MAX_FIXED_LENGTH:
                raise Unsupported(f"a length above {_MAX_FIXED_LENGTH:,}")
            return [Cut(Matcher(Repeat(ANY, 1, step.length)), "Isolated")]
    raise Unsupported("no translation into stages")


def _matcher(
    pattern: RegexPattern | StringPattern, section: str, allows_empty: bool = False
) -> Matcher:
    source = pattern.Regex if isinstance(pattern, RegexPattern) else Literal(pattern.String)
    return Matcher(source, (section,), allows_empty)


def _normal_form(normalize: Callable[[str], str], drops: bool) -> Stage:
    """A character is normalized together with the marks after it, and with what is dropped."""
    mark = where(lambda char: character_classes.combines(char) or (drops and not normalize(char)))
    return Translate(
        normalize, Concat((ANY, Repeat(mark, 1))), mark, stable=_CONTROLS + _SIGNS + "▁"
    )


def _by_grapheme(normalize: Callable[[str], str], table: Charsmap) -> Stage:
    """A SentencePiece table is applied a grapheme at a time; these clusters hold whole ones."""
    link = where(character_classes.links)
    maybe_plain = Repeat(outside(link), 0, 1)
    linked = Concat((maybe_plain, link))
    stable = _CONTROLS + "".join(char for char in _SIGNS if not table.has_prefix(char))
    if any(table.has_prefix(char) for char in _PREPENDED):
        stable = ""
    return Translate(normalize, Concat((Repeat(linked, 1), maybe_plain)), link, stable)
