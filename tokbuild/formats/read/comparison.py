"""How an import differs from the runtime that it came from, and what each difference means."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field

from tokbuild.diagnostics import Diagnostic, quoted
from tokbuild.formats.read.observation import Observation
from tokbuild.formats.read.probes import Probes

# Runtimes break ties between equally likely splits differently, which lines that are strung
# together from tokens provoke now and then.
_TOLERATED_SHARE = 0.02
_SHOWN = 60


@dataclass(frozen=True)
class Comparison:
    """The "import" line of the load test. `faults` are differences that refuse the import."""

    detail: str
    ran: bool = True
    faults: list[str] = field(default_factory=list)
    losses: list[str] = field(default_factory=list)
    override: str | None = None  # how a model's class departs from the vocabulary file

    @property
    def warnings(self) -> list[Diagnostic]:
        help = (
            "AutoTokenizer's ids are used. Choose with `base.pipeline`: `transformers` or `file`; "
            "on the command line, name the file to get its ids"
        )
        return (
            [Diagnostic(self.override, help, ("base",), None, "warning")] if self.override else []
        )


def compare(theirs: Observation, ours: Observation, probes: Probes) -> Comparison:
    """Other ids on ordinary text, or another chat, are faults. Any other difference is a loss."""
    runtime, texts = theirs.runtime, probes.texts
    differing = {t for t, a, b in zip(texts, theirs.ids, ours.ids, strict=True) if a != b}
    plain, own, awkward, special = ([t for t in group if t in differing] for group in probes)
    faults = [*_special_id_faults(theirs, ours), *_chat_faults(theirs, ours)]
    losses = list(theirs.losses)
    if special and not theirs.matches_special_tokens:
        token = quoted(special[0].split("a ")[0])
        losses.append(f"{token} in a text becomes that special token; {runtime} spells it out")
        special = []
    if wrong := plain + own + special + awkward:
        is_fault = plain or special or len(own) > _TOLERATED_SHARE * len(probes.own)
        (faults if is_fault else losses).append(
            f"{runtime} gives other ids for {len(wrong)} of {len(texts)} test texts, "
            f"such as {_shown(wrong[0])}" + f": {theirs.cause}" * bool(theirs.cause and is_fault)
        )
    pairs = zip(texts, theirs.decoded, ours.decoded, strict=True)
    if decodings := [(a, b) for text, a, b in pairs if a != b and text not in differing]:
        losses.append(f"{runtime} decodes to {_contrast(*decodings[0])}")
    named = [
        f"`{name}`, which is {quoted(token)} in {runtime}, is not carried over"
        for name, token in theirs.named_tokens.items()
        if ours.named_tokens.get(name) != token
    ]
    same = {
        "ids": not wrong,
        "decoding": not decodings,
        "named tokens": theirs.named_tokens and not named,
        "chats": theirs.chats and theirs.chats == ours.chats,
    }
    aspects = ", ".join(aspect for aspect, is_same in same.items() if is_same)
    detail = f"compared with {runtime} on {len(texts)} texts"
    detail += f": same {aspects}" * bool(aspects)
    detail += "; see the losses" * bool(faults or losses or named)
    return Comparison(detail, faults=faults, losses=losses + named)


def _special_id_faults(theirs: Observation, ours: Observation) -> Iterator[str]:
    for token, id in theirs.special_ids.items():
        if (own_id := ours.special_ids.get(token)) != id:
            yield f"{quoted(token)} has id {id} in {theirs.runtime}, but {own_id or 'none'} here"
            return


def _chat_faults(theirs: Observation, ours: Observation) -> Iterator[str]:
    for label, text in theirs.chats.items():
        if (own_text := ours.chats.get(label, "")) != text:
            yield f"in transformers {label}, writes {_contrast(text, own_text)}"
            return


def _contrast(theirs: str, ours: str) -> str:
    """Both texts, from a little before the point where they part."""
    start = max(0, len(os.path.commonprefix([theirs, ours])) - _SHOWN // 3)  # noqa: RUF071
    return f"{_shown(theirs[start:])} where this gives {_shown(ours[start:])}"


def _shown(text: str) -> str:
    return quoted(text[:_SHOWN])
