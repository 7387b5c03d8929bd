"""The text of a new recipe, from a template or from an existing tokenizer."""

import os
import re
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from tokbuild.diagnostics import TokbuildError, choose_from, quoted
from tokbuild.formats.read.importing import read_tokenizer
from tokbuild.recipe.starters import TEMPLATES
from tokbuild.recipe.yaml_document import Document

_SHOWN = ("normalizer", "pre_tokenizer", "model", "post_processor", "decoder")
_LONGEST_SHOWN = 2000
_SOURCE_COMMENTS = {
    "files": "a file, folder or glob, from here",
    "sample_by": "what a document is: line, paragraph or document (for code)",
    "column": "the fields that hold the text",
    "format": "whatever the files' extensions say",
}


class FittedCorpus(NamedTuple):
    """The user's text, and the settings that were chosen to suit it."""

    sources: list[dict[str, Any]]
    vocab_size: int | None


def template_text(name: str) -> str:
    if name not in TEMPLATES:
        raise TokbuildError.of(f"there is no template `{name}`", choose_from(name, TEMPLATES))
    return TEMPLATES[name].read_text(encoding="utf-8")


def has_exact_size(template: dict[str, Any]) -> bool:
    """Whether its `vocab_size` has to suit the corpus."""
    return "trainer" in template and not template["trainer"].get("allow_smaller")


def from_template(text: str, corpus: FittedCorpus | None, target: Path) -> str:
    (description, rest), data = text.split("\n", 1), Document(text, "template").data
    size = "2000\n  allow_smaller: true   # remove this once there is a real corpus"
    source = []
    if corpus:
        source = ["", *_corpus(corpus.sources, target)]
        size = f"{corpus.vocab_size}   # exact, special tokens included; chosen to suit the corpus"
    elif "trainer" in data:
        advice = "# Name your text here. Until you do, the recipe learns from its own few lines."
        source = ["", advice, *_corpus([{"files": str(target), "sample_by": "line"}], target)]
    if has_exact_size(data):
        rest = re.sub(r"(?<=vocab_size: )\d+", size, rest)
    return "\n".join([_heading(target), description, *source, rest])


def from_tokenizer(source: str, corpus: FittedCorpus | None, target: Path) -> str:
    imported = read_tokenizer(source)
    pipeline = imported.definition.file.pipeline()
    shown = yaml.safe_dump(
        {key: _elide_long_strings(pipeline[key]) for key in _SHOWN},
        allow_unicode=True,
        sort_keys=False,
        default_flow_style=None,
        width=96,
    )
    lines = [
        _heading(target),
        "# As it stands, this builds the same tokenizer as its base.",
        f"base: {quoted(source if imported.revision else _relative_to_recipe(target, source))}",
        "",
        *(_corpus(corpus.sources, target) if corpus else ["# corpus: my-text.txt"]),
        "",
        "# With a corpus, do one of these:",
        "# extend: {new_tokens: 4000}     # add tokens, and keep every old id",
        "# prune: {vocab_size: 16000}     # keep the tokens that the corpus needs most",
        "# trainer: {vocab_size: 32000}   # learn a new vocabulary for the same pipeline",
        "",
        "# The base's pipeline. A section that you uncomment replaces the base's.",
        *(f"# {line}" for line in shown.splitlines()),
    ]
    return "\n".join(lines) + "\n"


def _heading(target: Path) -> str:
    return f"# Build it with: tokbuild build {quoted(target.name)}"


def _corpus(sources: list[dict[str, Any]], target: Path) -> list[str]:
    lines = ["corpus:"]
    first, further = ("  - ", "    ") if len(sources) > 1 else ("  ", "  ")
    for source in sources:
        values = source | {"files": quoted(_relative_to_recipe(target, source["files"]))}
        if "column" in source:
            values["column"] = f"[{', '.join(map(quoted, source['column']))}]"
        for key, value in values.items():
            comment = f"   # {_SOURCE_COMMENTS[key]}" if source is sources[0] else ""
            lines.append(f"{first if key == 'files' else further}{key}: {value}{comment}")
    return lines


def _relative_to_recipe(recipe: Path, path: str) -> str:
    """`path` from the recipe's folder. An absolute path outside that folder stays absolute."""
    relative = Path(os.path.relpath(os.path.expanduser(path), recipe.parent.resolve()))
    is_outside = relative.parts[:1] == ("..",) and Path(path).expanduser().is_absolute()
    return path if is_outside else relative.as_posix()


def _elide_long_strings(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _elide_long_strings(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_elide_long_strings(item) for item in value]
    is_long = isinstance(value, str) and len(value) > _LONGEST_SHOWN
    return f"({len(value):,} characters; copy them from tokenizer.json)" if is_long else value
