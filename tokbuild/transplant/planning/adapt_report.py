"""What `adapt` changed, and whether the model can be used as it stands."""

import math
from dataclasses import dataclass
from typing import Any

from tokbuild.diagnostics import Diagnostic
from tokbuild.transplant.planning.adapt_plan import AdaptPlan
from tokbuild.transplant.planning.id_remapping import ConfigChange
from tokbuild.transplant.planning.model_config import ConfigEntry
from tokbuild.transplant.planning.token_matching import RowCounts

_LOSS_TOLERANCE = 0.02  # a rise in loss that is within the noise of a short sample
_MAX_UNKNOWN_SHARE = 0.01  # with more unknown tokens than this, losses are not comparable
# Of the cosine distance between different texts, which in some encoders is itself tiny.
_DISTANCE_TOLERANCE = 0.02


@dataclass(frozen=True)
class ChangedSetting:
    setting: str
    old: Any
    new: Any
    token: str | None


@dataclass(frozen=True)
class Loss:
    """Bits per byte on passages that calibration did not see."""

    task: str
    bytes: int
    before: float
    uncalibrated: float
    after: float
    composed_share: float  # of the new tokens in those passages
    unknown_share: float  # of the old or the new tokens in them, whichever is more


@dataclass(frozen=True)
class EncoderAgreement:
    """An encoder before and after: its tokens, and the cosine of its mean-pooled output."""

    texts: int
    same_tokens: float  # the share of those texts
    embedded: int  # how many of them the model was run on
    mean_similarity: float
    lowest_similarity: float
    unrelated_similarity: float  # between different texts in the original model, for scale


@dataclass(frozen=True)
class AdaptReport:
    rows: RowCounts
    tensors: list[str]
    changes: list[ChangedSetting]
    compared: bool  # whether the model could be run to compare its output on shared tokens
    loss: Loss | None
    agreement: EncoderAgreement | None
    needs_fine_tuning: bool
    verdict: str
    warnings: list[Diagnostic]


def describe(change: ConfigChange, plan: AdaptPlan) -> ChangedSetting:
    setting = ConfigEntry(change.path, change.new)
    token = " ".join(map(plan.mapping.new.show, setting.ids)) or None
    return ChangedSetting(str(setting), change.old, change.new, token)


def judge(
    rows: RowCounts, loss: Loss | None, agreement: EncoderAgreement | None
) -> tuple[bool, str]:
    """Whether fine-tuning is needed, and why."""
    if loss and loss.unknown_share > _MAX_UNKNOWN_SHARE:
        return True, (
            f"Fine-tuning is needed: {loss.unknown_share:.0%} of the corpus's tokens are unknown "
            "to one of the tokenizers, so the two losses cannot be compared."
        )
    if loss and loss.after > loss.before * (1 + _LOSS_TOLERANCE) + 0.001:
        rise = loss.after - loss.before
        return True, f"Fine-tuning is needed: the loss is up by {rise:.3f} bits per byte."
    if loss:
        return False, (
            "Fine-tuning is not needed to keep the original's loss on this corpus. "
            "Other text and other tasks were not measured."
        )
    if agreement:
        kept = f"{percent(agreement.same_tokens)} of the texts keep their tokens"
        allowed = _DISTANCE_TOLERANCE * (1 - agreement.unrelated_similarity)
        if 1 - agreement.mean_similarity > allowed:
            return True, f"Fine-tuning is needed: {kept}, and the output of the rest has moved."
        return False, (
            f"Fine-tuning is not needed for this corpus: {kept}, and on average the output stays "
            "close. Other text was not measured."
        )
    if rows.composed:
        return True, (
            "Fine-tuning is needed, as far as can be told without scoring a corpus: "
            "text is now cut into tokens that the model has not seen in that place."
        )
    if rows.unknown:
        return True, "Fine-tuning is needed only for the tokens that are new to the model."
    if rows.dropped:
        return False, (
            "Fine-tuning is not needed for text that keeps its tokens: every row was copied. "
            "Give a corpus to measure how much of your text does."
        )
    return False, "Fine-tuning is not needed: every token kept its row."


def percent(share: float) -> str:
    """Rounded down, so that 100% means all."""
    return f"{math.floor(share * 1000) / 1000:.1%}"
