"""The bundle's README.md: a model card."""

import json
from collections.abc import Iterator

from tokbuild.corpus.inventory import list_kinds
from tokbuild.schema.component import Component, steps_of
from tokbuild.schema.pre_tokenizers import Split
from tokbuild.schema.wrapper import Definition
from tokbuild.system.markdown import code, message, prose, table
from tokbuild.system.section import Section, Verbatim, markdown
from tokbuild.verify.figure_names import label, shown
from tokbuild.verify.figure_tables import measurement_sections, size_text, without_empty_columns
from tokbuild.verify.measurement import TRAINING
from tokbuild.verify.portability import preset_name
from tokbuild.verify.report import Report
from tokbuild.verify.runtimes import runtime_section

_STAGES = ("normalizer", "pre_tokenizer", "model", "post_processor", "decoder")
_LONGEST_SETTING = 80


def model_card(definition: Definition, report: Report) -> str:
    file = definition.file
    ids = {token.content: token.id for token in file.added_tokens}
    stages = [(stage, steps_of(getattr(file, stage))) for stage in _STAGES]
    license = f"license: {json.dumps(report.license)}\n" if report.license else ""
    sections = [
        f"---\nlibrary_name: transformers\n{license}tags: [tokenizer, tokbuild]\n---",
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
    if tables := list(map(markdown, report_sections(report))):
        sections += ["## Figures", *tables]
    checks = [f"- {c.name} ({c.status}): {message(c.detail)}" for c in report.checks]
    sections += [
        "## Checks",
        "\n".join(checks),
        f"## {markdown(runtime_section(definition))}",
        "## What decoding does not give back",
        "\n".join(f"- {prose(loss)}" for loss in report.losses) or "Nothing: every byte returns.",
        report.card_text,
    ]
    return "\n\n".join(filter(None, sections)) + "\n"


def report_sections(report: Report) -> Iterator[Section]:
    """The tables of a build, for the card and for the terminal."""
    if report.measurement:
        yield from measurement_sections(report.measurement, report.base_measurement, "base → now")
        if report.sources:
            yield _training_section(report, report.measurement.kind != TRAINING)
    yield from report.sections.values()


def _training_section(report: Report, with_figures: bool) -> Section:
    fields = ("bytes_per_token", "tokens_per_word") if with_figures else ()
    rows = [
        {
            "source": Verbatim(source.label),
            "files": Verbatim(list_kinds(source.files)),
            label("documents"): shown("documents", source.documents),
            "size": size_text(source.bytes),
            "share": f"{source.share:.1%}",
            **{label(field): shown(field, getattr(source, field)) for field in fields},
        }
        for source in report.sources
    ]
    note = " (the figures are on this training text)" * with_figures
    return Section(f"Trained on{note}:", without_empty_columns(rows))


def _step(step: Component) -> str:
    if isinstance(step, Split) and (preset := preset_name(step)):
        return f"{code('Split')} with the {preset} pattern"
    fields = step.model_dump(exclude={"type", "vocab", "merges"}, exclude_defaults=True)
    settings = json.dumps(fields, ensure_ascii=False)
    return code(step.type + f" {settings}" * (len(fields) > 0 and len(settings) < _LONGEST_SETTING))
