"""The bundle's README.md: a model card."""

import json

from tokbuild.schema.component import Component, steps_of
from tokbuild.schema.pre_tokenizers import Split
from tokbuild.schema.wrapper import Definition
from tokbuild.system.markdown import code, prose, table
from tokbuild.verify.portability import preset_name
from tokbuild.verify.report import Report

_STAGES = ("normalizer", "pre_tokenizer", "model", "post_processor", "decoder")
_FIGURES = {
    "tokens_per_word": ("tokens per word", "{:.3f}"),
    "bytes_per_token": ("bytes per token", "{:.3f}"),
    "unknown_rate": ("unknown tokens", "{:.2%}"),
    "byte_fallback_rate": ("partial characters", "{:.2%}"),
}
_LONGEST_SETTING = 80


def model_card(definition: Definition, report: Report) -> str:
    file, ids = definition.file, definition.file.token_ids()
    stages = [(stage, steps_of(getattr(file, stage))) for stage in _STAGES]
    sections = [
        "---\nlibrary_name: transformers\ntags: [tokenizer, tokbuild]\n---",
        f"# {prose(report.name)}",
        prose(report.description or ""),
        f"A {file.model.type} tokenizer with {report.vocab_size:,} tokens, built with tokbuild. "
        "Load it with `transformers.AutoTokenizer.from_pretrained`; tokbuild is not needed.",
        "## Pipeline",
        table(
            ["Stage", "Steps"],
            [(name, ", then ".join(map(_step, steps)) or "none") for name, steps in stages],
        ),
    ]
    if roles := definition.wrapper.roles:
        rows = [(role, code(token), ids[token]) for role, token in roles.items()]
        sections += [table(["Role", "Token", "Id"], rows)]
    if report.sources:
        header, *sources = source_rows(report)
        sections += ["## Sources", table(header, [(code(row[0]), *row[1:]) for row in sources])]
    if report.figures:
        header, *figures = figure_rows(report)
        sections += ["## Figures", table(header, figures)]
    sections += [
        "## Checks passed",
        "\n".join(f"- {check.name}: {prose(check.detail)}" for check in report.checks),
        "## What decoding does not give back",
        "\n".join(f"- {prose(loss)}" for loss in report.losses) or "Nothing: every byte returns.",
    ]
    return "\n\n".join(filter(None, sections)) + "\n"


def figure_rows(report: Report) -> list[list[str]]:
    """A table with a header, for the card and for the terminal."""
    columns = [figures for figures in (report.base_figures, report.figures) if figures]
    names = ["base", "now"] if report.base_figures else [""]
    rows = [[f"on {report.measured_on} ({size_text(columns[0].bytes)})", *names]]
    for field, (label, form) in _FIGURES.items():
        values = [getattr(figures, field) for figures in columns]
        if any(values):
            rows.append([label, *map(form.format, values)])
    return rows


def source_rows(report: Report) -> list[list[str]]:
    return [["source", "size", "share", "tokens per word", "bytes per token"]] + [
        [
            source.label,
            size_text(source.bytes),
            f"{source.share:.1%}",
            f"{source.tokens_per_word:.3f}" if source.tokens_per_word else "n/a",
            f"{source.bytes_per_token:.3f}",
        ]
        for source in report.sources
    ]


def size_text(size: float) -> str:
    from rich.filesize import decimal

    return decimal(int(size))


def _step(step: Component) -> str:
    if isinstance(step, Split) and (preset := preset_name(step)):
        return f"{code('Split')} with the {preset} pattern"
    fields = step.model_dump(exclude={"type", "vocab", "merges"}, exclude_defaults=True)
    settings = json.dumps(fields, ensure_ascii=False)
    return code(step.type + f" {settings}" * (len(fields) > 0 and len(settings) < _LONGEST_SETTING))
