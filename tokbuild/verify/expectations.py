"""The checks that a recipe asks for under `expect`."""

from collections.abc import Sequence

from tokbuild.corpus.document import Document, text_of
from tokbuild.diagnostics import Diagnostic, quoted
from tokbuild.recipe.expect_section import Example, Expect
from tokbuild.schema.component import marker_loss
from tokbuild.schema.losses import losses
from tokbuild.verify.checks import Check, awkward_texts
from tokbuild.verify.metrics import Figures, Meter
from tokbuild.verify.round_trip import RoundTrip, difference

_BOUNDS = {
    "max_tokens_per_word": "raise `vocab_size`, or add text like it to the corpus",
    "min_bytes_per_token": "raise `vocab_size`, or add text like it to the corpus",
    "max_unknown_rate": "use ByteLevel or `byte_fallback`, or keep more of the alphabet",
}


def check_expectations(
    expect: Expect, meter: Meter, figures: Figures | None, documents: Sequence[Document]
) -> list[Check]:
    checks = [
        _bound(name, limit, figures)
        for name in _BOUNDS
        if (limit := getattr(expect, name)) is not None
    ]
    if expect.lossless:
        checks.append(_lossless(meter, documents))
    if examples := expect.examples:
        ids = meter.encode([example.text for example in examples])
        mismatches = [
            _mismatch(example, given, meter) for example, given in zip(examples, ids, strict=True)
        ]
        faults = [
            Diagnostic(
                miss[1],
                "if that is right, update the example",
                ("expect", "examples", index, miss[0]),
            )
            for index, miss in enumerate(mismatches)
            if miss
        ]
        checks.append(_check("examples", f"{len(examples)} split as written", faults))
    return checks


def _check(name: str, detail: str, faults: Sequence[Diagnostic] = ()) -> Check:
    return Check(
        f"expect {name}", not faults, faults[0].message if faults else detail, tuple(faults)
    )


def _failed(name: str, message: str, help: str) -> Check:
    return _check(name, "", [Diagnostic(message, help, ("expect", name))])


def _bound(name: str, limit: float, figures: Figures | None) -> Check:
    side, figure = name.split("_", 1)
    if figures is None:
        return _failed(name, f"there is no text to measure `{name}` on", "add `evaluation`")
    if (value := getattr(figures, figure)) is None:
        message = "this text is not parted into words by spaces, so it has no tokens per word"
        return _failed(name, message, "use `min_bytes_per_token`")
    bound = f"at {'most' if side == 'max' else 'least'} {limit:g}"
    if value > limit if side == "max" else value < limit:
        message = (
            f"expected {figure.replace('_', ' ')} of {bound} (`{name}`), but measured {value:g}"
        )
        return _failed(name, message, f"{_BOUNDS[name]}; or relax the bound")
    return _check(name, f"{value:g}, {bound}")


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


def _mismatch(example: Example, ids: list[int], meter: Meter) -> tuple[str, str] | None:
    """The example's key that does not hold, and a message."""
    tokens, text = meter.readable(ids), quoted(text_of(example.text))
    shown = f"[{', '.join(map(quoted, tokens))}]"
    if example.tokens is not None and example.tokens != tokens:
        return "tokens", f"{text} splits as {shown}, not as expected"
    if example.ids is not None and example.ids != ids:
        return "ids", f"{text} has the ids {ids}, not those expected"
    if example.max_tokens is not None and len(ids) > example.max_tokens:
        return "max_tokens", f"{text} takes {len(ids)} tokens, not {example.max_tokens}: {shown}"
    return None
