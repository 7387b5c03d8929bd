"""What `adapt` changed, and whether the model can be used as it stands."""

from dataclasses import dataclass
from typing import Any

from tokbuild.diagnostics import Diagnostic
from tokbuild.transplant.planning.adapt_plan import AdaptPlan
from tokbuild.transplant.planning.id_remapping import ConfigChange
from tokbuild.transplant.planning.model_config import ConfigEntry
from tokbuild.transplant.planning.token_matching import RowCounts

_LOSS_TOLERANCE = 0.02  # a rise in loss that is within the noise of a short sample
_MAX_UNKNOWN_SHARE = 0.01  # with more unknown tokens than this, losses are not comparable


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
class AdaptReport:
    rows: RowCounts
    tensors: list[str]
    changes: list[ChangedSetting]
    compared: bool  # whether the model could be run to compare its output on shared tokens
    loss: Loss | None
    needs_fine_tuning: bool
    verdict: str
    warnings: list[Diagnostic]


def describe(change: ConfigChange, plan: AdaptPlan) -> ChangedSetting:
    setting = ConfigEntry(change.path, change.new)
    token = " ".join(map(plan.mapping.new.show, setting.ids)) or None
    return ChangedSetting(str(setting), change.old, change.new, token)


def judge(rows: RowCounts, loss: Loss | None) -> tuple[bool, str]:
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
    if rows.composed or rows.dropped:
        return True, (
            "Fine-tuning is needed, as far as can be told without scoring a corpus: "
            "text is now cut into tokens that the model has not seen in that place."
        )
    if rows.unknown:
        return True, "Fine-tuning is needed only for the tokens that are new to the model."
    return False, "Fine-tuning is not needed: every token kept its row."
