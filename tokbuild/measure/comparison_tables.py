"""A comparison as tables, for a terminal or for the page."""

from collections.abc import Iterator, Sequence

from tokbuild.diagnostics import counted
from tokbuild.measure.comparison import Result, SideBySide, SourceComparison
from tokbuild.system.section import Section, Verbatim
from tokbuild.verify.figure_names import change, label, shown
from tokbuild.verify.figure_tables import SOURCE_FIGURES, TOTAL, parity_rows, without_empty_columns
from tokbuild.verify.metrics import Figures

_SMALLEST_SCRIPT = 0.01  # of a source's bytes; tables leave out rarer ones
_NOTABLE_LOSS = 0.005


def overview(compared: SideBySide) -> Iterator[Section]:
    """Sources against tokenizers, and then languages against tokenizers."""
    names = list(map(Verbatim, compared.total))
    rows = [
        [
            Verbatim(source.corpus),
            *_compression([r.figures for r in source.results], source.results),
        ]
        for source in compared.corpora
    ]
    if len(rows) > 1:
        rows.append([TOTAL, *_compression(list(compared.total.values()))])
    if rows:
        against = ", and the change against the first" * (len(names) > 1)
        title = f"Bytes per token on {compared.measured_on}{against} (higher is better):"
        yield Section(title, [["source", *names], *rows])
    if parities := list(compared.parallel.values()):
        yield Section("Tokens on parallel text:", [["language", *names], *parity_rows(parities)])


def figure_table(source: SourceComparison) -> Section:
    """A row for each tokenizer."""
    figures = source.results[0].figures
    extent = f"{counted(figures.documents, 'document')}, {counted(figures.bytes, 'byte')}"
    rows = without_empty_columns(list(map(_cells, source.results)))
    return Section(f"{source.corpus}: {extent}", rows)


def script_table(source: SourceComparison) -> Section | None:
    """None if the source has only one script."""
    first = source.results[0]
    rows = [
        [f"{name} ({share:.0%})", *_compression([r.scripts[name] for r in source.results])]
        for name, part in first.scripts.items()
        if (share := part.bytes / first.figures.bytes) >= _SMALLEST_SCRIPT
    ]
    header = ["script", *(Verbatim(result.tokenizer) for result in source.results)]
    return Section("Bytes per token, by script:", [header, *rows]) if len(rows) > 1 else None


def _cells(result: Result) -> dict[str, str]:
    values = vars(result) | vars(result.figures)
    fields = (*SOURCE_FIGURES, "dropped_rate", "vocabulary_use", "renyi_efficiency")
    return {
        "tokenizer": Verbatim(result.tokenizer),
        "model": result.model,
        "size": f"{result.vocab_size:,}",
        **{label(name): shown(name, values[name]) for name in (*fields, "megabytes_per_second")},
    }


def _compression(row: Sequence[Figures], results: Sequence[Result] = ()) -> list[str]:
    """Unknown and dropped text compress well, so with them the figure must not stand alone."""
    cells = []
    for index, figures in enumerate(row):
        notes = [change(row[0].bytes_per_token, figures.bytes_per_token)] if index else []
        losses = {
            "unknown_rate": figures.unknown_rate,
            "dropped_rate": results[index].dropped_rate if results else 0,
        }
        notes += [f"{shown(n, v)} {label(n)}" for n, v in losses.items() if v >= _NOTABLE_LOSS]
        note = ", ".join(filter(None, notes))
        cells.append(shown("bytes_per_token", figures.bytes_per_token) + f" ({note})" * bool(note))
    return cells
