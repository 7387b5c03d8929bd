"""Whether a recipe's sections add up to one job, and the trainer's options suit the model."""

from collections.abc import Iterator

from tokbuild.diagnostics import Diagnostic
from tokbuild.recipe.model import Recipe
from tokbuild.recipe.resolve.model_options import AFFIXES
from tokbuild.recipe.rules.method_rules import (
    atom_faults,
    exclude_faults,
    superword_faults,
)
from tokbuild.recipe.training import Trainer
from tokbuild.schema import models
from tokbuild.schema.component import Trait
from tokbuild.schema.spelling import Spelling
from tokbuild.schema.tokenizer_file import TokenizerFile

_ALPHABET = ("initial_alphabet", "limit_alphabet", "character_coverage")
_UNIGRAM_ONLY = ("max_piece_length", "shrinking_factor", "n_sub_iterations")
_UNUSED_BY = {
    "BPE": _UNIGRAM_ONLY,
    "WordPiece": (*_UNIGRAM_ONLY, "end_of_word_suffix", "superwords"),
    "Unigram": (*AFFIXES, "min_frequency", "superwords"),
    "WordLevel": (*_UNIGRAM_ONLY, *AFFIXES, *_ALPHABET, "superwords"),
}


def job_faults(recipe: Recipe) -> Iterator[Diagnostic]:
    jobs = list(recipe.methods)
    has_vocab = recipe.model is not None and recipe.model.vocab is not None
    for job in jobs[1:]:
        help = "keep one, and do the other in a second recipe whose `base` is this one's bundle"
        yield Diagnostic(f"`{jobs[0]}` and `{job}` cannot be combined", help, (job,))
    if not recipe.base:
        on_a_base = [job for job in jobs if recipe.methods[job].needs_base]
        for job in on_a_base:
            yield Diagnostic(f"`{job}` needs a tokenizer to start from", "add `base`", (job,))
        if not recipe.model and not on_a_base:
            help = "add `model: BPE`, or WordPiece, Unigram or WordLevel; or start from a `base`"
            yield Diagnostic("the recipe has no `model`", help, ("model",))
        elif not jobs and not has_vocab:
            help = "add `trainer: {vocab_size: 8000}`, or give `model.vocab`"
            yield Diagnostic("nothing says where the vocabulary comes from", help, ("model",))
    if has_vocab and jobs:
        message = f"`model.vocab` is a finished vocabulary, which `{jobs[0]}` would replace"
        yield Diagnostic(message, "remove one of them", ("model", "vocab"))
    if not has_vocab and getattr(recipe.model, "merges", None) is not None:
        yield Diagnostic("`merges` is given without `vocab`", "give both", ("model", "merges"))
    if recipe.extend and not (recipe.extend.new_tokens or recipe.extend.words):
        yield Diagnostic("`extend` adds nothing", "give `new_tokens` or `words`", ("extend",))
    section = recipe.special_tokens
    if not recipe.trainer and section.spells_out("position") and section.position == "first":
        message = "an existing vocabulary keeps its ids, so new special tokens come last"
        yield Diagnostic(message, "remove `position`", ("special_tokens", "position"))
    for index, example in enumerate(recipe.expect.examples):
        expected = (example.tokens, example.ids, example.max_tokens, example.rendered)
        if all(value is None for value in expected):
            help = "add `tokens`, `ids`, `max_tokens` or, for a chat, `rendered`"
            yield Diagnostic("the example expects nothing", help, ("expect", "examples", index))
    yield from exclude_faults(recipe)
    yield from atom_faults(recipe)


def respelling_faults(base: TokenizerFile, file: TokenizerFile) -> Iterator[Diagnostic]:
    """A vocabulary that is kept fits only a pipeline that spells text as the base's did."""
    old, new = Spelling.of(base), Spelling.of(file)
    step = "pre_tokenizer" if file.pre_tokenizer != base.pre_tokenizer else "normalizer"
    for section, what, before, now in (
        (step, "ByteLevel's spelling of bytes", old.byte_level, new.byte_level),
        (step, f"`{old.marker or new.marker}` for a space", old.marker, new.marker),
        ("model", f"the prefix `{old.prefix or new.prefix}`", old.prefix, new.prefix),
        ("model", f"the suffix `{old.suffix or new.suffix}`", old.suffix, new.suffix),
    ):
        if before != now:
            verbs = ("has", "does not") if before else ("does not have", "does")
            yield Diagnostic(
                f"the base's vocabulary {verbs[0]} {what}, and with this `{section}` the text "
                f"{verbs[1]}, so the old tokens would not match",
                f"`{section}` replaces all of the base's, which `tokbuild show` prints: "
                "keep its spelling, or add `trainer`",
                (section,),
            )


def trainer_faults(trainer: Trainer, file: TokenizerFile) -> Iterator[Diagnostic]:
    model, byte_level = file.model, file.has(Trait.RESPELLS_BYTES)

    def is_set(option: str) -> bool:
        default = Trainer.model_fields[option].get_default(call_default_factory=True)
        return bool(getattr(trainer, option) != default)

    for option in filter(is_set, _UNUSED_BY[model.type]):
        message = f"`{option}` does not apply to {model.type}"
        yield Diagnostic(message, "remove it", ("trainer", option))
    if byte_level and not isinstance(model, models.WordLevel):
        for option in filter(is_set, _ALPHABET[1:]):
            message = f"`{option}` would drop bytes from ByteLevel's alphabet, and text with them"
            yield Diagnostic(message, "remove it: all 256 bytes are needed", ("trainer", option))
    if trainer.superwords and isinstance(model, models.BPE):
        yield from superword_faults(file)
    forms = 1 << sum(map(bool, models.affixes_of(model)))
    is_spelled = byte_level and not isinstance(model, models.WordLevel)
    bytes_needed = 256 * (is_spelled * forms + models.falls_back_to_bytes(model))
    tokens = sum(not (is_spelled and len(t.content.encode()) == 1) for t in file.added_tokens)
    # Without ByteLevel the smallest size depends on the corpus, and training names it.
    if trainer.vocab_size < (smallest := bytes_needed + tokens) and is_spelled:
        yield Diagnostic(
            f"`vocab_size` is {trainer.vocab_size}, but the smallest possible is {smallest}: "
            f"{bytes_needed} byte tokens and {tokens} special or added",
            f"set it above {smallest} to leave room for learned tokens",
            ("trainer", "vocab_size"),
        )
    elif trainer.vocab_size <= smallest and not is_spelled:
        yield Diagnostic(
            f"`vocab_size` is {trainer.vocab_size}, but {bytes_needed} byte tokens and {tokens} "
            f"special or added already need {smallest}, before any character",
            f"set it well above {smallest}",
            ("trainer", "vocab_size"),
        )
