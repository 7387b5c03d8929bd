"""How an import differs from the runtime that it came from, and what each difference means."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from tokbuild.diagnostics import Diagnostic, quoted
from tokbuild.formats.read.observation import Observation
from tokbuild.formats.read.probes import Probes

# Of the lines that are strung together from tokens, a few hold what no real text does.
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


def compare(
    theirs: Observation, ours: Observation, probes: Probes, token_ids: Mapping[str, int]
) -> Comparison:
    """Other ids on ordinary text, or another chat, are faults. Any other difference is a loss."""
    runtime, texts = theirs.runtime, probes.texts
    faults = [*_special_id_faults(theirs, token_ids), *_chat_faults(theirs, ours)]
    losses = list(theirs.losses)
    results = zip(texts, theirs.ids, ours.ids, strict=True)
    differing = {text: (a, b) for text, a, b in results if a != b}
    decodings = zip(texts, theirs.decoded, ours.decoded, strict=True)
    misdecoded = [(a, b) for text, a, b in decodings if a != b and text not in differing]
    if not theirs.matches_special_tokens and [t for t in probes.special if differing.pop(t, None)]:
        losses.append(f"a special token in a text becomes that token; {runtime} spells it out")
    if differing:
        serious = _serious(differing, probes)
        (faults if serious else losses).append(
            f"{runtime} gives other ids for {len(differing)} of {len(texts)} test texts, "
            f"such as {_shown(next(iter(serious or differing)))}"
            + f": {theirs.cause}"
            * bool(serious and theirs.cause)
        )
    if misdecoded:
        losses.append(f"{runtime} decodes to {_contrast(*misdecoded[0])}")
    dropped = [
        item for item in theirs.named_tokens.items() if item not in ours.named_tokens.items()
    ]
    losses += [
        f"`{name}`, which is {quoted(token)}, is not carried over" for name, token in dropped
    ]
    same = {
        "ids": not differing,
        "decoding": not misdecoded,
        "named tokens": theirs.named_tokens and not dropped,
        "chats": theirs.chats and theirs.chats == ours.chats,
    }
    aspects = ", ".join(aspect for aspect, is_same in same.items() if is_same)
    detail = f"compared with {runtime} on {len(texts)} texts" + f": same {aspects}" * bool(aspects)
    detail += "; see the losses" * bool(faults or losses)
    return Comparison(detail, faults=faults, losses=losses)


def _serious(differing: dict[str, tuple[list[int], list[int]]], probes: Probes) -> list[str]:
    """The texts whose other ids show that users would get other ids too."""
    # The same tokens in another order are a tie, as `0 00` and `00 0` are for a Unigram model.
    untied = {text for text, (a, b) in differing.items() if sorted(a) != sorted(b)}
    plain, own, _, special = ([text for text in group if text in untied] for group in probes)
    return plain + special + (own if len(own) > _TOLERATED_SHARE * len(probes.own) else [])


def _special_id_faults(theirs: Observation, token_ids: Mapping[str, int]) -> Iterator[str]:
    for token, id in theirs.special_ids.items():
        if (own_id := token_ids.get(token, "none")) != id:
            yield f"{quoted(token)} has id {id} in {theirs.runtime}, but {own_id} here"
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
