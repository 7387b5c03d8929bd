"""The checks that a recipe asks for under `expect`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from tokbuild.corpus.document import Document, text_of
from tokbuild.diagnostics import Diagnostic, Key, TokbuildError, quoted
from tokbuild.recipe.expect_section import Example, Expect
from tokbuild.schema.component import marker_loss
from tokbuild.schema.losses import losses
from tokbuild.schema.sample_texts import awkward_texts
from tokbuild.system.section import Section
from tokbuild.verify.chat import Chat, render_chats
from tokbuild.verify.checks import Check
from tokbuild.verify.figure_names import label, shown
from tokbuild.verify.measurement import Measurement
from tokbuild.verify.metrics import Meter
from tokbuild.verify.round_trip import RoundTrip, difference

# For each limit: how to meet it, and what to do if its figure cannot be measured.
_HELP = {
    "max_tokens_per_word": (
        "raise `vocab_size`, or add text like it to the corpus",
        "it needs text whose words are parted by spaces; else use `min_bytes_per_token`",
    ),
    "min_bytes_per_token": (
        "raise `vocab_size`, or add text like it to the corpus",
        "add `evaluation`",
    ),
    "max_unknown_rate": (
        "use ByteLevel or `byte_fallback`, or keep more of the alphabet",
        "add `evaluation`",
    ),
    "max_cost_ratio": (
        "set `balance: true`, raise `vocab_size`, or add text in the dearest language",
        "give `parallel` to two or more sources",
    ),
    "max_rare_tokens": (
        "lower `vocab_size` or the weights of small sources, or add text",
        "it needs tokens that are learned from a corpus",
    ),
}


def check_limits(
    expect: Expect, measurement: Measurement | None, sections: Mapping[str, Section]
) -> list[Check]:
    """A limit `max_NAME` or `min_NAME` applies to the figure or the section's fact called NAME."""
    figures = {name: fact for section in sections.values() for name, fact in section.facts.items()}
    if measurement:
        figures |= vars(measurement.total)
        if parity := measurement.parity:
            figures |= vars(parity) | {"dearest": parity.dearest, "cheapest": parity.cheapest}
    checks = [
        _limit(("expect", name), limit, figures)
        for name in _HELP
        if (limit := getattr(expect, name)) is not None
    ]
    for source, own in measurement.sources.items() if measurement else ():
        for name, common in expect.each_source:
            if (limit := getattr(expect.sources.get(source), name, None)) is not None:
                checks.append(_limit(("expect", "sources", source, name), limit, vars(own), source))
            elif common is not None:
                checks.append(_limit(("expect", "each_source", name), common, vars(own), source))
    return checks


def check_behaviour(
    expect: Expect, meter: Meter, documents: Sequence[Document], folder: Path
) -> list[Check]:
    checks = [_lossless(meter, documents)] if expect.lossless else []
    if examples := expect.examples:
        faults: list[Diagnostic] = []
        for index, text in enumerate(_texts_of(examples, folder)):
            key = ("expect", "examples", index)
            if isinstance(text, TokbuildError):
                faults += [replace(fault, key=(*key, "messages")) for fault in text.diagnostics]
            elif mismatch := _mismatch(examples[index], text, meter):
                name, message = mismatch
                faults.append(
                    Diagnostic(message, "if that is right, update the example", (*key, name))
                )
        checks.append(_check("examples", f"{len(examples)} split as written", faults))
    return checks


def _texts_of(examples: Sequence[Example], folder: Path) -> list[Document | TokbuildError]:
    chats = [Chat(e.messages, e.tools, e.add_generation_prompt) for e in examples if e.messages]
    rendered = iter(render_chats(folder, chats) if chats else ())
    return [next(rendered) if example.text is None else example.text for example in examples]


def _check(name: str, detail: str, faults: Sequence[Diagnostic] = ()) -> Check:
    return Check(
        f"expect {name}", not faults, faults[0].message if faults else detail, tuple(faults)
    )


def _failed(name: str, message: str, help: str) -> Check:
    return _check(name, "", [Diagnostic(message, help, ("expect", name))])


def _limit(key: Key, limit: float, figures: Mapping[str, Any], source: str = "") -> Check:
    name, where = str(key[-1]), f" on `{source}`" * bool(source)
    side, figure = name.split("_", 1)
    to_meet, to_measure = _HELP[name]
    if (value := figures.get(figure)) is None:
        message = f"there is no figure for {label(figure)}{where}, which `{name}` needs"
        return _check(name, "", [Diagnostic(message, to_measure, key)])
    if figure == "cost_ratio":
        where = f" between `{figures['dearest']}` and `{figures['cheapest']}`"
    measured, bound = shown(figure, value), shown(figure, limit)
    if measured == bound and value != limit:  # rounding must not hide why it fails
        measured, bound = f"{value:g}", f"{limit:g}"
    bound = f"at {'most' if side == 'max' else 'least'} {bound}"
    if value > limit if side == "max" else value < limit:
        message = f"expected {label(figure)} of {bound}{where} (`{name}`), but measured {measured}"
        return _check(name, "", [Diagnostic(message, f"{to_meet}; or relax the limit", key)])
    return _check(name, f"{measured}{where}, {bound}")


def _lossless(meter: Meter, documents: Sequence[Document]) -> Check:
    marker = meter.spelling.marker
    exception = marker_loss(marker) if marker else None
    if found := [loss for loss in losses(meter.file) if loss != exception]:
        message = f"expected `lossless`, but {'; '.join(found)}"
        return _failed("lossless", message, "remove those settings, or the expectation")
    texts = [text for text in awkward_texts(meter.file) if not marker or marker not in text]
    texts += map(text_of, documents)
    if changed := next(RoundTrip(meter.file, meter.runtime).changed(texts), None):
        message = f"expected `lossless`, but {difference(*changed)}"
        return _failed("lossless", message, "ByteLevel keeps every byte")
    return _check("lossless", "every byte comes back" + f", but {exception}" * bool(exception))


def _mismatch(example: Example, document: Document, meter: Meter) -> tuple[str, str] | None:
    """The example's key that does not hold, and a message."""
    [ids] = meter.encode([document])
    tokens, text = meter.readable(ids), quoted(text_of(document))
    if example.rendered is not None and example.rendered != document:
        return "rendered", f"the chat becomes {text}, not the text expected"
    listed = f"[{', '.join(map(quoted, tokens))}]"
    if example.tokens is not None and example.tokens != tokens:
        return "tokens", f"{text} splits as {listed}, not as expected"
    if example.ids is not None and example.ids != ids:
        return "ids", f"{text} has the ids {ids}, not those expected"
    if example.max_tokens is not None and len(ids) > example.max_tokens:
        return "max_tokens", f"{text} takes {len(ids)} tokens, not {example.max_tokens}: {listed}"
    return None
