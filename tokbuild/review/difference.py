"""What changed between two tokenizers, and whether models trained on the old one still work.

`identical` promises the same ids, decoding and chats. `additive` promises that text which uses no
new token keeps its ids. Either is given only if it follows from the files, whatever the sample.
"""

from dataclasses import dataclass
from typing import Literal

from tokbuild.diagnostics import counted
from tokbuild.review.cause import Cause
from tokbuild.review.effect import Effect, effect_on
from tokbuild.review.setting_changes import SettingChange, changed_settings, writes_token
from tokbuild.review.vocabulary_changes import Tokens, changed_tokens, reasons_to_break
from tokbuild.schema.wrapper import Definition
from tokbuild.verify.measurement import Encoded, Sample, encode_sample
from tokbuild.verify.metrics import Meter

Verdict = Literal["identical", "additive", "breaking"]
VERDICTS: tuple[Verdict, ...] = ("identical", "additive", "breaking")  # from best to worst


@dataclass(frozen=True)
class Difference:
    verdict: Verdict
    reasons: list[str]  # why it is breaking; free of users' text
    cause: Cause | None  # if both come from recipes
    components: list[SettingChange]
    sample: Effect | None
    tokens: Tokens


def diff_tokenizers(
    old: Definition, new: Definition, sample: Sample, cause: Cause | None = None
) -> Difference:
    tokens = changed_tokens(old.file, new.file)
    only_new = new.file.token_ids().keys() - old.file.token_ids().keys()
    components = changed_settings(old, new, only_new)
    stages = dict.fromkeys(change.stage for change in components if change.breaking)
    reasons = [f"changes to {', '.join(stages)}"] if stages else []
    reasons += reasons_to_break(old.file, new.file, tokens, only_new)
    if any(writes_token(new, name) for name, _, _ in tokens.renamed):
        reasons.append("the chat template writes the old name of a renamed slot")
    if not (reasons or components or only_new):
        return Difference("identical", [], cause, [], None, tokens)

    effect = None
    if sample.texts:
        sample, meters = (
            sample.affordable_for(old.file, new.file),
            (Meter(old.file), Meter(new.file)),
        )
        before, after = (encode_sample(meter, sample) for meter in meters)
        effect = effect_on(sample, *meters, before, after)
        if not reasons and (count := _unexplained(before, after, tokens)):
            reasons.append(f"{counted(count, 'text')} with other ids but no new token")
    verdict: Verdict = "breaking" if reasons else "additive"
    return Difference(verdict, reasons, cause, components, effect, tokens)


def _unexplained(before: Encoded, after: Encoded, tokens: Tokens) -> int:
    """How many texts contradict the verdict `additive`."""
    new_ids = {id_ for *_, id_ in [*tokens.added, *tokens.renamed]}
    pairs = (pair for label in before for pair in zip(before[label], after[label], strict=True))
    return sum(was != now and new_ids.isdisjoint(was + now) for was, now in pairs)
