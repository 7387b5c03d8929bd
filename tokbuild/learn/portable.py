"""`trainer.portable`: the two things that other runtimes need of a newly learned vocabulary."""

from tokbuild.formats.export.registry import SCORE_STEP
from tokbuild.recipe.model import Recipe
from tokbuild.schema.component import Trait
from tokbuild.schema.models import BPE, Unigram, by_id
from tokbuild.schema.spelling import BYTE_CHARACTERS
from tokbuild.schema.tokenizer_file import TokenizerFile


def make_portable(recipe: Recipe, file: TokenizerFile) -> TokenizerFile:
    """A runtime implies the key only for a model that needs it there."""
    model, runtimes = file.model, set(recipe.runtimes)
    if not recipe.trainer:
        return file
    is_asked = recipe.trainer.portable
    if isinstance(model, Unigram) and (is_asked or runtimes & {"sentencepiece", "llama.cpp"}):
        vocab = [(piece, round(score / SCORE_STEP) * SCORE_STEP) for piece, score in model.vocab]
        return file.replace(model=model.replace(vocab=vocab))
    is_byte_level = isinstance(model, BPE) and file.has(Trait.RESPELLS_BYTES)
    if is_byte_level and (is_asked or "tekken" in runtimes):
        assert isinstance(model, BPE)
        ids = sorted(model.vocab[char] for char in BYTE_CHARACTERS)
        in_byte_order = model.vocab | dict(zip(BYTE_CHARACTERS, ids, strict=True))
        return file.replace(model=model.replace(vocab=by_id(in_byte_order)))
    return file
