"""A recipe's normalizer and pre-tokenizer as schema components, with derived defaults."""

from collections.abc import Callable
from pathlib import Path

from tokbuild.diagnostics import Diagnostic, collecting, refuse
from tokbuild.lexicon.to_split import Lexicon, compile_lexicon
from tokbuild.recipe import steps
from tokbuild.schema import normalizers, pre_tokenizers
from tokbuild.schema.component import Component, RegexPattern, StringPattern, Trait
from tokbuild.schema.presets import PRESETS

FINAL_SIGMA = normalizers.Replace(pattern=RegexPattern(Regex=r"(?<=\p{L})Σ(?!\p{L})"), content="ς")


def plain_pattern(pattern: steps.Pattern) -> RegexPattern | StringPattern:
    if isinstance(pattern, steps.PresetPattern):
        return RegexPattern(Regex=PRESETS[pattern.Preset])
    return pattern


def resolve_normalizer(written: list[steps.Normalizer] | None) -> Component | None:
    resolved: list[Component] = []
    for step in steps.flatten(written):
        if isinstance(step, steps.Lowercase):
            # Nested, so that the rules' step numbers stay those of the recipe.
            both = normalizers.Sequence(normalizers=[FINAL_SIGMA, normalizers.Lowercase()])
            step = both if step.final_sigma else normalizers.Lowercase()
        resolved.append(step)
    return normalizers.Sequence.of(resolved)


def resolve_pre_tokenizer(
    written: list[steps.PreTokenizer] | None, root: Path, is_exact: Callable[[], bool]
) -> Component | None:
    """`is_exact` says whether text must come back with no space added or dropped."""
    resolved: list[Component] = []
    faults: list[Diagnostic] = []
    for index, step in enumerate(steps.flatten(written)):
        with collecting(faults, under=("pre_tokenizer", index)):
            resolved.append(_resolve_step(step, resolved, root, is_exact))
    refuse(faults)
    return pre_tokenizers.Sequence.of(resolved)


def _resolve_step(
    step: Component, before: list[Component], root: Path, is_exact: Callable[[], bool]
) -> Component:
    if isinstance(step, Lexicon):
        return compile_lexicon(step, root)
    if isinstance(step, steps.Split):
        pattern = plain_pattern(step.pattern)
        return pre_tokenizers.Split(pattern=pattern, behavior=step.behavior, invert=step.invert)
    if isinstance(step, pre_tokenizers.ByteLevel) and not step.spells_out("use_regex"):
        # GPT-2's pattern would cut the user's words again.
        patterns = [
            earlier.pattern for earlier in before if isinstance(earlier, pre_tokenizers.Split)
        ]
        return step.replace(use_regex=not any(isinstance(p, RegexPattern) for p in patterns))
    if isinstance(step, pre_tokenizers.Metaspace) and not step.spells_out("prepend_scheme"):
        if any(Trait.REMOVES_SPACE in earlier.traits for earlier in before):
            return step.replace(prepend_scheme="always")
        return step.replace(prepend_scheme="never" if is_exact() else "first")
    return step
