"""`trainer.portable`: the two things that other runtimes need of a newly learned vocabulary."""

from typing import TYPE_CHECKING

from tokbuild.formats.export.registry import SCORE_STEP
from tokbuild.schema.component import Trait
from tokbuild.schema.models import BPE, Unigram, by_id
from tokbuild.schema.spelling import BYTE_CHARACTERS
from tokbuild.schema.tokenizer_file import TokenizerFile

if TYPE_CHECKING:
    from tokbuild.recipe.plan import Plan


def make_portable(plan: "Plan", file: TokenizerFile) -> TokenizerFile:
    """A runtime implies the key only for a model that needs it there."""
    recipe, model, runtimes = plan.recipe, file.model, set(plan.recipe.runtimes)
    is_asked = bool(recipe.trainer and recipe.trainer.portable)
    needs_rounding = is_asked or runtimes & {"sentencepiece", "llama.cpp"}
    if isinstance(model, Unigram) and needs_rounding and (recipe.trainer or recipe.extend):
        kept = len(plan.base.model.vocab) if plan.base and recipe.extend else 0
        new = [(p, round(score / SCORE_STEP) * SCORE_STEP) for p, score in model.vocab[kept:]]
        return file.replace(model=model.replace(vocab=model.vocab[:kept] + new))
    if not recipe.trainer:
        return file
    is_byte_level = isinstance(model, BPE) and file.has(Trait.RESPELLS_BYTES)
    if is_byte_level and (is_asked or "tekken" in runtimes):
        assert isinstance(model, BPE)
        ids = sorted(model.vocab[char] for char in BYTE_CHARACTERS)
        in_byte_order = model.vocab | dict(zip(BYTE_CHARACTERS, ids, strict=True))
        return file.replace(model=model.replace(vocab=by_id(in_byte_order)))
    return file
