"""What every export shares: it is written only if its own runtime gives the same ids."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from math import isclose
from pathlib import Path
from types import ModuleType
from typing import Literal

from tokenizers import Tokenizer

from tokbuild.diagnostics import Diagnostic, TokbuildError, library_errors, quoted, refuse
from tokbuild.formats.export.obstacles import Limit, Obstacle
from tokbuild.formats.export.registry import EXPORT_FORMATS
from tokbuild.schema.models import Unigram
from tokbuild.schema.post_processors import tokens_added_by
from tokbuild.schema.sample_texts import awkward_texts
from tokbuild.schema.spelling import Spelling
from tokbuild.schema.tokenizer_file import TokenizerFile
from tokbuild.schema.wrapper import Definition
from tokbuild.system.atomic_files import spare_inputs, write_file
from tokbuild.system.extras import require_extra

_LINES_IN_A_DOCUMENT = 200
_TEXTS_IN_A_PROMPT = 4000  # llama.cpp's time grows with the square of a prompt's special tokens
_IDS_SHOWN = 10

Encode = Callable[[list[str]], list[list[int]]]


@dataclass(frozen=True)
class LoadedExport:
    """A runtime that has loaded an export, and the tokenizer whose ids it must give."""

    reference: TokenizerFile  # without what `--partial` leaves out
    encode: Encode
    separator: str | None = None  # set if each text costs a process: texts are then joined by it


@dataclass(frozen=True)
class Conversion:
    """A tokenizer in another format, not yet checked or written."""

    files: dict[Path, bytes]
    loaded: LoadedExport | None  # None if the runtime is not installed
    left_out: list[str] = field(default_factory=list)  # what no file of this format holds


@dataclass(frozen=True)
class Exported:
    files: list[Path]
    check: Literal["ok", "not run"]
    texts_checked: int
    left_to_the_reader: list[str]
    may_differ_on: list[str]


def findings(format: str, definition: Definition) -> Iterator[Obstacle | Limit]:
    """Lazy, with the rules that need no vocabulary first."""
    yield from _module(format).obstacles(definition)


def obstacles_to(format: str, definition: Definition) -> Iterator[Obstacle]:
    return (found for found in findings(format, definition) if isinstance(found, Obstacle))


def limits_of(format: str, definition: Definition) -> list[str]:
    return [found.texts for found in findings(format, definition) if isinstance(found, Limit)]


def require_fit(format: str, definition: Definition, partial: bool = False) -> list[str]:
    """Refuse what the format cannot hold. Returns what `partial` leaves to the user's code."""
    found = list(obstacles_to(format, definition))
    fatal = [obstacle for obstacle in found if not obstacle.left_out]
    refuse(_refusal(format, obstacle) for obstacle in (fatal if partial else fatal or found))
    return [obstacle.left_out for obstacle in found if obstacle.left_out]


def converted(format: str, definition: Definition, out: Path) -> Conversion:
    """For a tokenizer that `require_fit` has let through."""
    if extra := EXPORT_FORMATS[format].extra:
        require_extra(extra, f"exporting to {format}")
    conversion: Conversion = _module(format).convert(definition, out)
    return conversion


def write_export(
    format: str,
    definition: Definition,
    out: Path,
    texts: Sequence[str],
    partial: bool = False,
    inputs: Sequence[Path] = (),
) -> Exported:
    """Convert, compare ids, and only then write. `inputs` are files that must not be replaced."""
    left_out = require_fit(format, definition, partial)
    conversion = converted(format, definition, out)
    for path in conversion.files:
        spare_inputs(path, inputs)
    loaded = conversion.loaded
    count = compare_ids(format, loaded, texts, partial) if loaded else 0
    for path, content in conversion.files.items():
        write_file(path, content)
    return Exported(
        list(conversion.files),
        "ok" if loaded else "not run",
        count,
        left_out + conversion.left_out,
        limits_of(format, definition),
    )


def compare_ids(
    format: str, loaded: LoadedExport, texts: Sequence[str], allow_ties: bool = False
) -> int:
    """Compare on the awkward texts, `texts` and each token's text: alone, and as lines.

    Raises at the first difference, and else returns the number of texts.
    """
    file, separator = loaded.reference, loaded.separator
    spelling, texts = Spelling.of(file), [*awkward_texts(file), *texts]
    tokens = [spelling.to_bytes(token).decode(errors="ignore") for token in file.token_ids()]
    documents = _joined([*texts, *tokens], "\n", _LINES_IN_A_DOCUMENT)
    # Alone, the byte token of a control character may be a text that a normalizer deletes whole.
    alone = [] if separator else [text for text in tokens if len(text) > 1 or text.isprintable()]
    probes = list(dict.fromkeys([*texts, *alone, *documents]))
    prompts = _joined(probes, separator, _TEXTS_IN_A_PROMPT) if separator else probes
    reference = file.plain_runtime()
    with library_errors("the tokenizers library cannot encode the sample"):
        encodings = reference.encode_batch_fast(prompts, add_special_tokens=False)
    for text, encoding, found in zip(prompts, encodings, loaded.encode(prompts), strict=True):
        if found == encoding.ids:
            continue
        obstacle = Obstacle(_first_difference(reference, text, found))
        if _is_tie(file, encoding.ids, found):
            if allow_ties:
                continue
            reason = f"{obstacle.reason}, as it rounds two equally likely cuts otherwise"
            obstacle = Obstacle(reason, "train with `trainer: {portable: true}`", left_out="ties")
        raise TokbuildError(_refusal(format, obstacle))
    return len({*texts, *tokens, *documents})


def framing_left_out(file: TokenizerFile) -> list[str]:
    """For a format that puts no tokens around a text."""
    framing = dict(tokens_added_by(file.post_processor))
    return [f"the template, which adds {', '.join(map(quoted, framing))}"] if framing else []


def _module(format: str) -> ModuleType:
    return import_module(f"{__package__}.{EXPORT_FORMATS[format].module}")


def _refusal(format: str, obstacle: Obstacle) -> Diagnostic:
    way_out = obstacle.nearest or "use tokenizer.json, which holds any tokenizer"
    if obstacle.left_out:
        way_out += "; or export it all the same, with `tokbuild export --partial`"
    return Diagnostic(f"{format} cannot hold this tokenizer: {obstacle.reason}", way_out)


def _joined(texts: Sequence[str], separator: str, count: int) -> list[str]:
    return [separator.join(texts[start : start + count]) for start in range(0, len(texts), count)]


def _first_difference(reference: Tokenizer, text: str, found: list[int]) -> str:
    expected = reference.encode(text, add_special_tokens=False)
    pairs = enumerate(zip(expected.ids, found, strict=False))
    first = next((i for i, (a, b) in pairs if a != b), min(len(expected.ids), len(found)))
    shown = slice(max(first - 2, 0), first + _IDS_SHOWN - 2)
    spans = expected.offsets[shown]
    excerpt = text[spans[0][0] : spans[-1][1]] if spans else text
    return f"{quoted(excerpt[:80])} gets the ids {found[shown]}, not {expected.ids[shown]}"


def _is_tie(file: TokenizerFile, expected: list[int], found: list[int]) -> bool:
    """Whether two Unigram cuts of the same text have the same score, but for rounding."""
    if not isinstance(file.model, Unigram):
        return False
    pieces = dict(enumerate(file.model.vocab))
    cuts = [[pieces.get(id_, (f"<{id_}>", 0.0)) for id_ in ids] for ids in (expected, found)]
    spelled = {"".join(piece for piece, _ in cut) for cut in cuts}
    ours, theirs = (sum(score for _, score in cut) for cut in cuts)
    return len(spelled) == 1 and isclose(ours, theirs, rel_tol=1e-6)
