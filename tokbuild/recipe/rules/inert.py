"""Steps, tokens and chat markers that can never act, whatever the text.

`check`, `build` and `verify` all report them. Where it is in doubt, a part is taken to act.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from tokbuild.diagnostics import Diagnostic, Key, counted, quoted
from tokbuild.formats.read.file_faults import some_of
from tokbuild.recipe.rules.chat_rules import chat_faults
from tokbuild.recipe.rules.pipeline_rules import keyed_text_steps, step_faults
from tokbuild.regex import parser
from tokbuild.regex.character_classes import contains
from tokbuild.schema import normalizers, pre_tokenizers
from tokbuild.schema.component import Component, RegexPattern, StringPattern, Trait
from tokbuild.schema.models import BPE, BYTE_TOKENS, ids_of
from tokbuild.schema.spelling import Spelling
from tokbuild.schema.tokenizer_file import TokenizerFile
from tokbuild.schema.wrapper import Definition

# Latin, Greek and Cyrillic, and characters that normalizers turn into plain ones or pad.
_ALPHABET = "".join(map(chr, range(0x530))) + "\u2003\u2028\u3000™ℂ…ﬁＡａ１字あ한😀"
_LONGEST_PATTERN = 2000
_ACTS_ON = {"Lowercase": "[A-Z]", "WhitespaceSplit": r"\s", "Strip": r"\s"}


def inert_parts(definition: Definition) -> list[Diagnostic]:
    """All are warnings but a chat template's unknown filter, which crashes when it is reached."""
    file, found = definition.file, list[Diagnostic]()
    if not step_faults(file):  # else a step may crash, which is reported as such
        found += [*_inert_steps(file), *_shadowed_tokens(file), *_unspellable_tokens(file)]
    warnings = [replace(each, severity="warning") for each in found]
    return list(dict.fromkeys([*warnings, *chat_faults(definition)]))


class _Output:
    """Which characters can come out of the first steps of a pipeline."""

    def __init__(self, steps: list[tuple[Key, Component]]) -> None:
        self._file = TokenizerFile(model=BPE()).replace(
            normalizer=normalizers.Sequence.of([s for k, s in steps if k[0] == "normalizer"]),
            pre_tokenizer=pre_tokenizers.Sequence.of([s for k, s in steps if k[0] != "normalizer"]),
        )
        # A pattern may match only in a context that no trial has, so what it writes counts too.
        self._written = "".join(getattr(step, "content", "") for _, step in steps)
        self._keeps_all = any(_needs_context(step) for _, step in steps)

    def missing(self, characters: set[str]) -> set[str]:
        """Those that the steps always remove or rewrite."""
        if self._keeps_all or not (doubtful := characters - self._common):
            return set()
        return doubtful - self._from("".join(doubtful))

    def can_match(self, node: parser.Node) -> bool:
        match node:
            case parser.Literal(text):
                return not self.missing(set(text))
            case parser.Concat(parts):
                return all(map(self.can_match, parts))
            case parser.Choice(options):
                return any(map(self.can_match, options))
            case parser.Repeat(body, low):
                return low == 0 or self.can_match(body)
            case parser.CharClass(source) if source == r"\s" or parser.listed(node):
                spans = parser.listed(node) or [range(0x3001)]
                if sum(map(len, spans)) <= 0x3001:
                    members = {c for span in spans for c in map(chr, span) if contains(node, c)}
                    return self.missing(members) != members
        return True

    @cached_property
    def _common(self) -> set[str]:
        return self._from(_ALPHABET + self._written) | set(self._written)

    def _from(self, characters: str) -> set[str]:
        text = "".join(f"x{char}x {char} {char.upper()} " for char in characters)
        return set("".join(self._file.words(text)))


def _needs_context(step: Component) -> bool:
    """Whether a step keeps only the matches of a pattern, which a lone character may not be."""
    return isinstance(step, pre_tokenizers.Split) and step.invert and step.behavior == "Removed"


def _inert_steps(file: TokenizerFile) -> Iterator[Diagnostic]:
    steps = keyed_text_steps(file)
    for index, (key, step) in enumerate(steps):
        earlier = steps[:index]
        if _is_switched_off(step):
            yield Diagnostic(f"{step.type} changes nothing with these options", "remove it", key)
        elif earlier and earlier[-1][1] == step and not hasattr(step, "pattern"):
            if Trait.ADDS_PREFIX not in step.traits:
                yield Diagnostic(f"{step.type} only repeats the step before it", "remove it", key)
        elif earlier and (target := _target(step)) and not _Output(earlier).can_match(target):
            names = ", ".join(dict.fromkeys(before.type for _, before in earlier))
            message = f"{step.type} never acts: what it looks for cannot occur after {names}"
            yield Diagnostic(message, "move it before the step that removes that, or drop it", key)


def _is_switched_off(step: Component) -> bool:
    if isinstance(step, normalizers.Replace):
        return step.pattern == StringPattern(String=step.content)
    return isinstance(step, normalizers.Strip | normalizers.BertNormalizer) and not step.loss


def _target(step: Component) -> parser.Node | None:
    """What the text must hold for a step to act, if that is known."""
    pattern = getattr(step, "pattern", None)
    if isinstance(step, pre_tokenizers.CharDelimiterSplit):
        return parser.Literal(step.delimiter)
    if isinstance(pattern, StringPattern):
        return parser.Literal(pattern.String)
    regex = pattern.Regex if isinstance(pattern, RegexPattern) else _ACTS_ON.get(step.type)
    if regex and len(regex) <= _LONGEST_PATTERN:
        with suppress(parser.Unsupported):
            return parser.parse(regex)
    return None


def _shadowed_tokens(file: TokenizerFile) -> Iterator[Diagnostic]:
    """Tokens without `normalized` are matched first, also inside a token that has it."""
    late = [token.content for token in file.added_tokens if token.normalized]
    early = [t.content for t in file.added_tokens if not (t.normalized or t.single_word)]
    joined = "\0".join(late)
    for part in (part for part in early if part in joined):
        if hidden := [token for token in late if part in token]:
            message = f"{some_of(hidden)} can never match, as {quoted(part)} is matched first"
            yield Diagnostic(message, "give both the same `normalized`", ("added_tokens",))


def _unspellable_tokens(file: TokenizerFile) -> Iterator[Diagnostic]:
    """Tokens of the vocabulary with a character that never reaches the model."""
    spelling = Spelling.of(file)
    if spelling.byte_level or not file.model.vocab:
        return
    # With byte fallback, the letters of `<0x4A>` are in the vocabulary by design.
    exempt = {
        *spelling.added,
        file.model.unk_token,
        *BYTE_TOKENS,
        *"ABCDEF" * spelling.byte_fallback,
    }
    tokens = [token for token in ids_of(file.model) if token not in exempt]
    texts = list(map(spelling.bare, tokens)) if spelling.prefix or spelling.suffix else tokens
    steps = keyed_text_steps(file)
    if not (missing := _Output(steps).missing(set("".join(texts)))):
        return
    lost = [t for t, text in zip(tokens, texts, strict=True) if not missing.isdisjoint(text)]
    yield Diagnostic(
        f"no text is ever encoded to {counted(len(lost), 'token')}, as the normalizer or the "
        f"pre-tokenizer removes or rewrites some character of each: {some_of(lost)}",
        "spell them as the text reaches the model, list them under `added_tokens`, or drop them",
        ("model", "vocab"),
    )
