"""A measurement as tables with a row for each source, alone or against an earlier one."""

from collections.abc import Iterator, Mapping, Sequence

from tokbuild.corpus.parity import Parity
from tokbuild.system.section import Section, Verbatim
from tokbuild.verify.figure_names import change, label, shown
from tokbuild.verify.measurement import Measurement
from tokbuild.verify.metrics import Figures

TOTAL = "all (their sum)"
SOURCE_FIGURES = ("bytes_per_token", "tokens_per_word", "unknown_rate", "byte_fallback_rate")


def measurement_sections(
    now: Measurement, before: Measurement | None = None, sides: str = "old → new"
) -> Iterator[Section]:
    stages = [before, now] if before else [now]
    title = f"On {now.kind}" + f", {sides}" * bool(before)
    yield Section(f"{title}:", source_rows(stages))
    if parities := [stage.parity for stage in stages if stage.parity]:
        title = "On parallel text" + f", {sides}" * bool(before)
        rows = [[name, _arrow(cells)] for name, *cells in parity_rows(parities)]
        yield Section(f"{title}:", [["language", label("tokens")], *rows])


def by_row(measurement: Measurement) -> list[tuple[str, Figures]]:
    """Each source, and their sum if there are several."""
    rows: list[tuple[str, Figures]] = [(Verbatim(n), f) for n, f in measurement.sources.items()]
    return [*rows, (TOTAL, measurement.total)] if len(rows) > 1 else rows


def source_rows(stages: Sequence[Measurement]) -> list[list[str]]:
    """Of one measurement, or of an old and a new one of the same sample."""
    rows = [
        {"source": row[0][0], **_cells([figures for _, figures in row])}
        for row in zip(*map(by_row, stages), strict=True)
    ]
    return without_empty_columns(rows)


def parity_rows(parities: Sequence[Parity]) -> list[list[str]]:
    """A row for each language and each measure of inequality, with a cell for each parity."""
    languages = [
        [Verbatim(name), *(shown("tokens", parity.tokens[name]) for parity in parities)]
        for name in parities[0].tokens
    ]
    return languages + [
        [label(field), *(shown(field, getattr(parity, field)) for parity in parities)]
        for field in ("cost_ratio", "gini")
    ]


def without_empty_columns(rows: Sequence[Mapping[str, str]]) -> list[list[str]]:
    """A header and rows. A figure that is zero or absent in every row is left out."""
    blank = {"", "n/a", shown("unknown_rate", 0)}
    columns = [name for name in rows[0] if any(row[name] not in blank for row in rows)]
    return [columns, *([row[name] for name in columns] for row in rows)]


def size_text(size: float) -> str:
    from rich.filesize import decimal

    return decimal(int(size))


def _cells(stages: Sequence[Figures]) -> dict[str, str]:
    first, last = stages[0], stages[-1]
    cells = {"sample": size_text(first.bytes)}
    for field in SOURCE_FIGURES:
        cells[label(field)] = _arrow([shown(field, getattr(stage, field)) for stage in stages])
        if field == "bytes_per_token" and len(stages) > 1:
            cells["change"] = change(first.bytes_per_token, last.bytes_per_token)
    return cells


def _arrow(cells: Sequence[str]) -> str:
    return " → ".join(dict.fromkeys(cells))
