"""A recipe's `model` as a schema model: its options, and a ready-made vocabulary if it has one."""

from pathlib import Path
from typing import Any

from tokbuild.diagnostics import Diagnostic, TokbuildError, refuse
from tokbuild.recipe import steps
from tokbuild.recipe.model import Recipe
from tokbuild.recipe.resolve.kmers import kmer_tokens
from tokbuild.recipe.resolve.numbering import with_tokens
from tokbuild.schema import models
from tokbuild.schema.models import AnyModel
from tokbuild.schema.spelling import BYTE_CHARACTERS, Spelling, affixed_forms
from tokbuild.system.atomic_files import project_file

AFFIXES = ("continuing_subword_prefix", "end_of_word_suffix")

_CLASSES = {m.__name__: m for m in (models.BPE, models.WordPiece, models.WordLevel, models.Unigram)}
_TABLES = {"vocab", "merges", "unk_id"}
_NEVER_CHOSEN = -1000.0  # a Unigram score


def resolve_model(
    recipe: Recipe, inherited: AnyModel | None, unknown: str | None, spelling: Spelling
) -> AnyModel:
    """With the base's vocabulary, a ready-made one, or none if it is yet to be learned."""
    written, is_kept = recipe.model, keeps_base_vocabulary(recipe)
    model = _options(recipe, inherited)
    if written and written.vocab is not None:
        model = _ready_made(written, model, recipe.root)
    if not recipe.trainer and (not is_kept or _gains_byte_fallback(model, inherited)):
        model = with_bytes(model, spelling.byte_level, spelling.marker)
    if is_kept and not (model.unk_token and recipe.special_tokens.unk):
        return model  # GPT-2 has the role, but its model has no use for it
    if isinstance(model, models.Unigram):
        return _with_unk_id(model, unknown, getattr(written, "unk_id", None))
    if unknown is None and not isinstance(model, models.BPE):
        message = f"{model.type} fails on unseen text without an unknown token"
        raise TokbuildError.of(message, "set `special_tokens.unk`, such as '[UNK]'", ("model",))
    is_unk_disabled = written and written.spells_out("unk_token") and not model.unk_token
    if is_unk_disabled and isinstance(model, models.BPE):
        return model
    return model.replace(unk_token=unknown)


def keeps_base_vocabulary(recipe: Recipe) -> bool:
    has_own = recipe.trainer or (recipe.model and recipe.model.vocab is not None)
    return bool(recipe.base and not has_own)


def _gains_byte_fallback(model: AnyModel, inherited: AnyModel | None) -> bool:
    return models.falls_back_to_bytes(model) and not getattr(inherited, "byte_fallback", False)


def _options(recipe: Recipe, inherited: AnyModel | None) -> AnyModel:
    """The base's, then those under `model`, then the affixes under `trainer`."""
    written, is_kept = recipe.model, keeps_base_vocabulary(recipe)
    kind = written.type if written else inherited.type if inherited else "BPE"
    fields: dict[str, Any] = {}
    if inherited and inherited.type == kind:
        fields = {name: value for name, value in inherited if name not in _TABLES}
    elif inherited and is_kept:
        message = f"the base's vocabulary is for {inherited.type}, not for {kind}"
        raise TokbuildError.of(message, "remove `model`, or add `trainer`", ("model",))
    explicit = written.model_dump(exclude_unset=True, exclude=_TABLES) if written else {}
    fields |= explicit
    for affix in AFFIXES:
        if (given := getattr(recipe.trainer, affix, None)) and affix in _CLASSES[kind].model_fields:
            if explicit.get(affix) not in (None, "", given):
                message = f"`{affix}` is `{given}` here, but `{explicit[affix]}` under `model`"
                raise TokbuildError.of(message, "give it once", ("trainer", affix))
            fields[affix] = given
        if kind == "BPE" and fields.get(affix) == "":
            fields[affix] = None
    if inherited and is_kept:
        return inherited.replace(**fields)
    return _CLASSES[kind].model_construct(**fields)


def _with_unk_id(model: models.Unigram, unknown: str | None, typed_id: int | None) -> AnyModel:
    """Unigram names its unknown token by id, so the token needs a place in the vocabulary."""
    pieces = [piece for piece, _ in model.vocab]
    if typed_id is not None and pieces:
        if typed_id >= len(pieces) or unknown not in (None, pieces[typed_id]):
            message = f"`unk_id` {typed_id} is not the id of the unknown token"
            help = "remove it, and set `special_tokens.unk`"
            raise TokbuildError.of(message, help, ("model", "unk_id"))
        return model.replace(unk_id=typed_id)
    if unknown is None:
        return model
    if unknown in pieces:
        return model.replace(unk_id=pieces.index(unknown))
    return model.replace(vocab=[*model.vocab, (unknown, 0.0)], unk_id=len(pieces))


def _ready_made(written: steps.Model, options: AnyModel, root: Path) -> AnyModel:
    """`options` with the vocabulary and the merges that the recipe gives, inline or in files."""
    from tokbuild.formats.read import file_faults, vocab_files

    given, from_file, merges_file = written.vocab, None, None
    ids: dict[str, int]
    scores: list[float] | None = None
    if isinstance(given, steps.Kmers):
        given = kmer_tokens(given)
    if isinstance(given, str):
        from_file = vocab_files.read_vocab(project_file(root, given, ("model", "vocab")))
        ids, scores = from_file.ids, from_file.scores
    elif isinstance(given, list):
        tokens = [entry if isinstance(entry, str) else entry[0] for entry in given]
        scores = [entry[1] for entry in given if not isinstance(entry, str)]
        ids = {token: index for index, token in enumerate(tokens)}
        refuse(
            Diagnostic(f"`{token}` is listed twice", "keep one", ("model", "vocab", index))
            for index, token in enumerate(tokens)
            if ids[token] != index
        )
    else:
        ids = given or {}

    model: AnyModel
    if not isinstance(options, models.Unigram):
        model = options.replace(vocab=ids)
    elif scores:
        model = options.replace(vocab=list(zip(ids, scores, strict=True)))
        _check_byte_token_scores(model)
    else:
        message = "a Unigram vocabulary needs a score for each piece"
        raise TokbuildError.of(message, "write `[piece, score]`", ("model", "vocab"))
    if isinstance(merges := getattr(written, "merges", None), str):
        merges_file = vocab_files.read_merges(project_file(root, merges, ("model", "merges")))
        model = model.replace(merges=merges_file.pairs)
    elif merges:
        split = vocab_files.split_merges(
            [m if isinstance(m, str) else list(m) for m in merges], ids
        )
        refuse(split.guesses)
        model = model.replace(merges=split.pairs)
    # The unknown token is added later if the vocabulary lacks it.
    found = file_faults.model_faults(model, from_file, merges_file)
    refuse(fault for fault in found if fault.key[1:2] not in (("unk_token",), ("unk_id",)))
    return model


def _check_byte_token_scores(model: models.Unigram) -> None:
    """A byte token's name must score less than the six characters that spell it."""
    scores = dict(model.vocab)
    named = {token: scores.pop(token) for token in models.BYTE_TOKENS if token in scores}
    lowest = len("<0x41>") * min(scores.values(), default=0.0)
    if model.byte_fallback and (likely := [t for t, score in named.items() if score >= lowest]):
        raise TokbuildError.of(
            f"with its score, the text `{likely[0]}` would be read as that byte",
            f"give byte tokens a score of {_NEVER_CHOSEN:g}, or leave them out to have them added",
            ("model", "vocab"),
        )


def with_bytes(model: AnyModel, byte_level: bool, marker: str | None = None) -> AnyModel:
    """Append whichever byte tokens the pipeline needs and a ready-made vocabulary lacks."""
    prefix, suffix = models.affixes_of(model)
    needed: list[str] = []
    if models.falls_back_to_bytes(model):
        # As byte tokens, the space marker (`▁`) would not decode to a space.
        needed += [*models.BYTE_TOKENS, *(marker or "")]
    if byte_level and not isinstance(model, models.WordLevel):
        forms = (affixed_forms(char, prefix, suffix) for char in sorted(BYTE_CHARACTERS))
        needed += [token for form in zip(*forms, strict=True) for token in form]
    ids = models.ids_of(model)
    missing = [token for token in dict.fromkeys(needed) if token not in ids]
    return with_tokens(model, [], missing, _NEVER_CHOSEN) if missing else model
