"""What `exclude`, `superwords` and a Lexicon's `as_alphabet` need from the rest of a recipe."""

from collections.abc import Iterator

from tokenizers import Regex, decoders

from tokbuild.diagnostics import Diagnostic, collecting, library_errors
from tokbuild.lexicon.atom_runs import SIGNATURE
from tokbuild.lexicon.to_split import Lexicon
from tokbuild.recipe.model import Recipe
from tokbuild.recipe.resolve.model_options import AFFIXES
from tokbuild.recipe.steps import flatten
from tokbuild.schema.component import RegexPattern, Trait, pattern_text, steps_of
from tokbuild.schema.models import affixes_of
from tokbuild.schema.pre_tokenizers import ByteLevel, Split
from tokbuild.schema.presets import PRESETS
from tokbuild.schema.spelling import Spelling
from tokbuild.schema.tokenizer_file import TokenizerFile

_PHRASES = ("one of the words", "ένα δύο τρία", "1 2 3 4")
_UNLIKELY_TEXT = "\U0010fffd"


def exclude_faults(recipe: Recipe) -> list[Diagnostic]:
    faults: list[Diagnostic] = []
    for name, section in recipe.methods.items():
        for index, pattern in enumerate(getattr(section, "exclude", ())):
            key, invalid = (name, "exclude", index), f"`{pattern}` is not a valid pattern"
            with collecting(faults):
                with library_errors(invalid, "the syntax is Oniguruma's", key):
                    marked = decoders.Replace(Regex(pattern), "x").decode([_UNLIKELY_TEXT])
                if _UNLIKELY_TEXT in marked and marked != _UNLIKELY_TEXT:
                    message = f"`{pattern}` matches the empty text, and so every token"
                    help = "make it take at least one character: `+`, not `*`"
                    faults.append(Diagnostic(message, help, key))
    return faults


def superword_faults(file: TokenizerFile) -> Iterator[Diagnostic]:
    key = ("trainer", "superwords")
    if any(affixes_of(file.model)):
        message = "a prefix or suffix marks where words meet, so no token can span words"
        yield Diagnostic(message, "remove it from `model` or `trainer`", key)
    if not lets_words_through(file):
        yield Diagnostic(
            "the pre-tokenizer splits at every word, so no token can span words",
            "use `[{type: Split, pattern: {Preset: exaone}}, ByteLevel]`, which lets runs of "
            "words through, or Metaspace with `split: false`",
            key,
        )


def has_phrase_preset(file: TokenizerFile) -> bool:
    """Whether the pipeline starts with one of the presets that are made for superwords."""
    presets = [Split(pattern=RegexPattern(Regex=PRESETS[n])) for n in ("exaone", "superbpe")]
    first = [step.model_dump() for step in steps_of(file.pre_tokenizer)[:1]]
    return any([preset.model_dump()] == first for preset in presets)


def unstated_superwords(recipe: Recipe, file: TokenizerFile) -> Iterator[Diagnostic]:
    is_unstated = recipe.trainer and not recipe.trainer.superwords
    if is_unstated and file.model.type == "BPE" and has_phrase_preset(file):
        yield Diagnostic(
            "the pre-tokenizer lets runs of words through, so any token may span words",
            "add `superwords: 0` to keep tokens within words, or a share, such as 0.2",
            ("trainer",),
            severity="warning",
        )


def lets_words_through(file: TokenizerFile) -> bool:
    """Whether the model can be handed several words at once."""
    pieces = (word for phrase in _PHRASES for word in file.words(phrase))
    return any(" " in piece.strip() for piece in map(Spelling.of(file).readable, pieces))


def atom_lexicon(recipe: Recipe) -> tuple[int, Lexicon] | None:
    """The first Lexicon with `as_alphabet`, and its index among the pre-tokenizer's steps."""
    steps = enumerate(flatten(recipe.pre_tokenizer))
    return next(((i, s) for i, s in steps if isinstance(s, Lexicon) and s.as_alphabet), None)


def atom_faults(recipe: Recipe) -> Iterator[Diagnostic]:
    if not (found := atom_lexicon(recipe)):
        return
    index, steps, model = found[0], flatten(recipe.pre_tokenizer), recipe.model
    key = ("pre_tokenizer", index, "as_alphabet")
    if not recipe.trainer:
        yield Diagnostic("`as_alphabet` needs a vocabulary to learn", "add `trainer`", key)
    elif recipe.trainer.superwords:
        message = "`superwords` and `as_alphabet` cannot be combined"
        help = "remove `superwords`: with a space among its words, a Lexicon's tokens span words"
        yield Diagnostic(message, help, key)
    has_affix = any(getattr(s, affix, None) for s in (model, recipe.trainer) for affix in AFFIXES)
    if not model or model.type not in ("BPE", "WordLevel") or has_affix:
        message = "`as_alphabet` needs BPE without a prefix or suffix, or WordLevel"
        yield Diagnostic(message, "write `model: {type: BPE, byte_fallback: true}`", key)
    elif getattr(model, "dropout", None):
        message = "with `dropout`, the model would split the atoms into characters"
        yield Diagnostic(message, "remove it", ("model", "dropout"))
    later = [
        step
        for step in steps[index + 1 :]
        if not isinstance(step, ByteLevel)
        or step.add_prefix_space
        or (step.use_regex and step.spells_out("use_regex"))
    ]
    if later:
        message = f"{later[0].type} would split or change the tokens that the Lexicon makes"
        help = "put it before the Lexicon; only a plain ByteLevel may follow"
        yield Diagnostic(message, help, key)
    if any(Trait.RESPELLS_BYTES in s.traits for s in flatten(recipe.normalizer) + steps[:index]):
        message = "after ByteLevel, the Lexicon would see bytes in place of the text"
        yield Diagnostic(message, "put ByteLevel after the Lexicon", key)


def atom_base_faults(recipe: Recipe, file: TokenizerFile) -> Iterator[Diagnostic]:
    """A tokenizer of atoms has its tokens in the `Split` too, and the two must change together."""
    splits = (step for step in steps_of(file.pre_tokenizer) if isinstance(step, Split))
    if any(pattern_text(split.pattern).startswith(SIGNATURE) for split in splits):
        for name in recipe.methods:
            yield Diagnostic(
                f"the base's tokens are made of a Lexicon's atoms, which `{name}` would split",
                "train again from the recipe with `as_alphabet`, with the new size or corpus",
                (name,),
            )
