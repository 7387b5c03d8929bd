"""What changed between two tokenizers, and whether models trained on the old one still work."""

from dataclasses import dataclass
from itertools import accumulate
from typing import Literal

from tokbuild.diagnostics import counted
from tokbuild.measure.inputs import Sample
from tokbuild.measure.phrasing import first_difference
from tokbuild.review.setting_changes import SettingChange, changed_settings
from tokbuild.schema.models import BPE, BYTE_TOKENS, AnyModel, Unigram
from tokbuild.schema.spelling import Spelling
from tokbuild.schema.tokenizer_file import TokenizerFile
from tokbuild.schema.wrapper import Definition
from tokbuild.verify.metrics import Figures, Meter, ratio

Verdict = Literal["identical", "additive", "breaking"]
VERDICTS: tuple[Verdict, ...] = ("identical", "additive", "breaking")  # from best to worst

_EXAMPLES = 5
_CONTEXT = 2  # tokens on each side of a difference
_LONGEST_EXAMPLE = 12  # tokens from the first difference on


@dataclass(frozen=True)
class Tokens:
    """Readable tokens with their ids. A moved one has its old id, then its new id."""

    old_size: int
    new_size: int
    added: list[tuple[str, int]]
    removed: list[tuple[str, int]]
    moved: list[tuple[str, int, int]]


@dataclass(frozen=True)
class ChangedText:
    old: list[str]
    new: list[str]


@dataclass(frozen=True)
class Effect:
    """What the change does to sample text."""

    source: str
    split_differently: float  # the share of documents that are cut into other tokens
    ids_differ: float  # the share of documents that get other ids
    old: Figures
    new: Figures
    examples: list[ChangedText]


@dataclass(frozen=True)
class Difference:
    verdict: Verdict
    reasons: list[str]  # why it is breaking; free of users' text
    components: list[SettingChange]
    tokens: Tokens
    sample: Effect | None


def diff_tokenizers(old: Definition, new: Definition, sample: Sample) -> Difference:
    tokens = _changed_tokens(old.file, new.file)
    only_new = new.file.token_ids().keys() - old.file.token_ids().keys()
    components = changed_settings(old, new, only_new)
    stages = dict.fromkeys(change.setting.split(".")[0] for change in components if change.breaking)
    reasons = [f"changes to {', '.join(stages)}"] if stages else []
    if tokens.removed:
        reasons.append(f"{counted(len(tokens.removed), 'token')} removed")
    if tokens.moved:
        reasons.append(f"{counted(len(tokens.moved), 'token')} moved to another id")
    if reason := _reordered(old.file.model, new.file.model):
        reasons.append(reason)

    merges = [len(getattr(side.file.model, "merges", ())) for side in (old, new)]
    if not (reasons or components or tokens.added or merges[0] != merges[1]):
        return Difference("identical", [], [], tokens, None)
    effect = _effect(Meter(old.file), Meter(new.file), sample) if sample.documents else None
    return Difference("breaking" if reasons else "additive", reasons, components, tokens, effect)


def _changed_tokens(old: TokenizerFile, new: TokenizerFile) -> Tokens:
    spellings = Spelling.of(old), Spelling.of(new)
    before, after = old.token_ids(), new.token_ids()
    sizes, (show_old, show_new) = (len(before), len(after)), (s.readable for s in spellings)
    if len({(spelling.byte_level, spelling.marker) for spelling in spellings}) > 1:
        before, after = _by_text(before, spellings[0]), _by_text(after, spellings[1])
        show_old = show_new = lambda token: token

    removed = sorted(before.keys() - after.keys(), key=before.__getitem__)
    added = sorted(after.keys() - before.keys(), key=after.__getitem__)
    moved = sorted(
        (token for token, id_ in before.items() if after.get(token, id_) != id_),
        key=before.__getitem__,
    )
    return Tokens(
        *sizes,
        added=[(show_new(token), after[token]) for token in added],
        removed=[(show_old(token), before[token]) for token in removed],
        moved=[(show_old(token), before[token], after[token]) for token in moved],
    )


def _by_text(ids: dict[str, int], spelling: Spelling) -> dict[str, int]:
    """So that `Ġa` and `▁a` are one token. The fallback `<0x41>` stays apart from `A`."""
    as_they_are = frozenset(BYTE_TOKENS)
    return {t if t in as_they_are else spelling.readable(t): id_ for t, id_ in ids.items()}


def _reordered(old: AnyModel, new: AnyModel) -> str | None:
    """Why the new model may segment text differently using only the old tokens."""
    if isinstance(old, BPE) and isinstance(new, BPE):
        kept = first_difference(old.merges, new.merges)
        return f"the merges differ from number {kept + 1:,} on" if kept < len(old.merges) else None
    if isinstance(old, Unigram) and isinstance(new, Unigram):
        scores = dict(new.vocab)
        rescored = sum(scores.get(piece, score) != score for piece, score in old.vocab)
        return f"{counted(rescored, 'token')} scored otherwise" if rescored else None
    return None


def _effect(old: Meter, new: Meter, chosen: Sample) -> Effect:
    sample = chosen.documents
    old_ids, new_ids = old.encode(sample), new.encode(sample)
    splits = zip(map(old.readable, old_ids), map(new.readable, new_ids), strict=True)
    changed = [(was, now) for was, now in splits if was != now]
    renumbered = sum(was != now for was, now in zip(old_ids, new_ids, strict=True))
    # From all over the sample, and never the same twice.
    spread = changed[:: max(1, len(changed) // (2 * _EXAMPLES))]
    examples = {repr(example): example for example in (_example(*pair) for pair in spread)}
    return Effect(
        source=chosen.source,
        split_differently=ratio(len(changed), len(sample), 6),
        ids_differ=ratio(renumbered, len(sample), 6),
        old=old.figures(sample, old_ids),
        new=new.figures(sample, new_ids),
        examples=list(examples.values())[:_EXAMPLES],
    )


def _example(old: list[str], new: list[str]) -> ChangedText:
    """The first difference, with a little on each side."""
    first = first_difference(old, new)
    start = max(0, first - _CONTEXT)
    old, new = (tokens[start : first + _LONGEST_EXAMPLE] for tokens in (old, new))
    # End both on the same text, if they have a boundary in common after the difference.
    as_bytes = Spelling(byte_level=True).spell
    old_texts, new_texts = (list(accumulate(map(as_bytes, tokens))) for tokens in (old, new))
    shared = [text for text in old_texts[first - start :] if text in new_texts][: _CONTEXT + 1]
    if shared:
        old, new = old[: old_texts.index(shared[-1]) + 1], new[: new_texts.index(shared[-1]) + 1]
    return ChangedText(old, new)
