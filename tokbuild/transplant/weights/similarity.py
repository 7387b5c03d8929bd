"""How close an encoder's output stays, where there may be no loss to tell."""

import torch
from torch.nn.functional import cosine_similarity

from tokbuild import progress
from tokbuild.transplant.planning.adapt_report import EncoderAgreement
from tokbuild.transplant.planning.calibration_text import ComparisonText
from tokbuild.transplant.planning.template_checks import prefix_and_suffix, template_of
from tokbuild.transplant.planning.vocabulary_index import VocabularyIndex
from tokbuild.transplant.weights.output_check import output_of
from tokbuild.transplant.weights.scoring import InFloat32
from tokbuild.transplant.weights.tensors import Model


def embed(model: Model, vocabulary: VocabularyIndex, passages: list[list[int]]) -> torch.Tensor:
    """For each passage, the mean of its last hidden states."""
    (before, after), pooled = prefix_and_suffix(template_of(vocabulary)), []
    with progress.stage("Embedding", len(passages), "texts") as advance, InFloat32():
        for ids in passages:
            framed = [*before, *ids, *after]
            states, _ = output_of(model.base_model, framed, "run again without a corpus")
            pooled.append(states.flatten(0, -2).float().mean(0))
            advance(1)
    return torch.stack(pooled)


def agreement(text: ComparisonText, before: torch.Tensor, after: torch.Tensor) -> EncoderAgreement:
    cosines = cosine_similarity(before, after).cpu()
    mean = cosines @ torch.tensor(text.weights)
    unrelated = cosine_similarity(before, before.roll(1, 0)).mean()
    figures = (round(figure.item(), 4) for figure in (mean, cosines.min(), unrelated))
    return EncoderAgreement(text.passages, text.same_share, len(cosines), *figures)
