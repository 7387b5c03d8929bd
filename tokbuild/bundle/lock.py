"""The lock beside a recipe: TOML with one fact a line, for a reviewer to read in a diff."""

import hashlib
import json
import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tokbuild.bundle.source_digests import compare_sources, locked_sources
from tokbuild.diagnostics import Diagnostic, Location, TokbuildError, inert_json
from tokbuild.recipe.job import Job
from tokbuild.recipe.model import Recipe
from tokbuild.schema.wrapper import Definition
from tokbuild.system.atomic_files import read_text, write_file

if TYPE_CHECKING:
    from tokbuild.verify.report import Report

FORMAT = 2
INPUT_SECTIONS = ("recipe", "pipeline", "sources")

Facts = dict[str, dict[str, Any]]  # by section, then by name

_HEADER = "# Written by `tokbuild build`. Commit it with the recipe; do not edit it."
_TRAINING_KEYS = {"name", "corpus", "evaluation", "balance", "runtimes"}
_PATH_KEYS = {"files", "dataset", "revision", "parallel"}  # under [sources], by portable names
_NOT_BY_SOURCE = {"documents", "words", "vocabulary_use", "renyi_efficiency"}
_LONGEST_VALUE = 400
_MAX_BYTES = 64 << 20
_MOST_SHOWN = 3
_REWRITE = "run `tokbuild build` without `--locked`, then review and commit the lock"
_KEEP_LINE_ENDS = (
    "if git has converted the line ends of the corpus, mark it `-text` in .gitattributes and "
    f"check it out again; otherwise {_REWRITE}"
)


def lock_text(job: Job, definition: Definition, report: "Report") -> str:
    """No time, absolute path or tool version goes in, so every clone writes the same."""
    shown = {*_TRAINING_KEYS, *job.recipe.methods}
    settings = job.recipe.model_dump(mode="json", include=shown, exclude_defaults=True)
    for source in settings.get("corpus", []) + settings.get("evaluation", []):
        for place in _PATH_KEYS:
            source.pop(place, None)
    pipeline = definition.file.pipeline()
    tokens = {
        str(token.pop("id")): [token.pop("content"), *(flag for flag in token if token[flag])]
        for token in pipeline.pop("added_tokens")
    }
    digests = {name: text_digest(text) for name, text in definition.files().items()}
    sections = {
        "recipe": _dotted_keys(settings),
        "pipeline": _dotted_keys(pipeline | {"added": tokens, "wrapper": definition.config()}),
        "sources": _plain_keys(locked_sources(job)),
        "output": _plain_keys({"tokens": report.vocab_size, **digests}),
        **{name: _dotted_keys(facts) for name, facts in _measured(report).items() if facts},
        "splits": _plain_keys(report.splits),
    }
    lines = [_HEADER, f"format = {FORMAT}"]
    for section, facts in sections.items():
        lines += ["", f"[{section}]", *(f"{name} = {_toml(value)}" for name, value in facts)]
    return "\n".join(lines) + "\n"


def _measured(report: "Report") -> Facts:
    facts: Facts = {}
    if measurement := report.measurement:
        about = f"{measurement.kind}: the sum of the samples under [by_source], unweighted"
        facts["figures"] = {"measured_on": about, **vars(measurement.total)}
        facts["by_source"] = {
            label: {name: value for name, value in vars(own).items() if name not in _NOT_BY_SOURCE}
            for label, own in measurement.sources.items()
        }
        facts["parallel"] = vars(measurement.parity) if measurement.parity else {}
    return facts | {name: section.facts for name, section in report.sections.items()}


def parse_lock(text: str, path: Path) -> tuple[int, Facts]:
    """Its format and its facts."""
    restore = "restore it from version control, or write a new one with `tokbuild build --update`"
    try:
        data = tomllib.loads(text)
        version = data.pop("format", None)
        facts = {
            section: {".".join(key): value for key, value in _leaves(data.get(section, {}), ())}
            for section in [*INPUT_SECTIONS, "output", *data]
        }
    except (ValueError, RecursionError) as error:
        line = re.search(r"at line (\d+)", str(error))
        where = Location(str(path), int(line[1]) if line else None)
        raise TokbuildError.of(f"the lock is damaged: {error}", restore, location=where) from error
    if version not in range(1, FORMAT + 1):
        is_newer = isinstance(version, int) and version > FORMAT
        problem = f"has the newer format {version}" if is_newer else "has no valid `format` line"
        help = "upgrade tokbuild" if is_newer else restore
        raise TokbuildError.of(f"the lock {problem}", help, location=Location(str(path)))
    return version, facts


class Lock:
    """A recipe's existing lock file, and whether this build must match it or may rewrite it."""

    def __init__(
        self, recipe: Recipe, locked: bool = False, update: bool = False, is_repeatable: bool = True
    ) -> None:
        """A build from Python's own texts or splitter is not repeatable, and touches no lock."""
        self.path = recipe.lock_path if is_repeatable else None
        self.format, self.facts = FORMAT, Facts()
        if self.path and self.path.exists() and (locked or not update):
            self.format, self.facts = parse_lock(read_text(self.path, _MAX_BYTES), self.path)
        self._is_enforced, self._has_other_line_ends = locked, False
        if locked and not self.facts:
            missing = (
                f"there is no `{self.path}`"
                if self.path
                else "only a recipe file that names its corpus has one"
            )
            raise TokbuildError.of(f"`--locked` needs a lock, but {missing}", _REWRITE)
        # The commits of Hub repositories, among the other sources.
        pinned = self.facts["sources"] if self.facts and not update else {}
        self.pins = {name: str(value) for name, value in pinned.items()}

    def changed_sources(self, job: Job) -> dict[str, str]:
        """The names under [sources] that differ in `job`, each as `compare_sources` has it."""
        recorded, raw, now = self.facts["sources"], job.sources, locked_sources(job)
        if self.format == 1:  # it has the digests of CRLF files as they are, and no file names
            now = {n: raw[n] if raw[n] == recorded.get(n) else now[n] for n in raw}
        return compare_sources(recorded, now)

    def check_sources(self, job: Job) -> None:
        """Under `--locked`, refuse changed sources before any training."""
        if not self._is_enforced:
            return
        recorded = self.facts["sources"]
        if changed := self.changed_sources(job):
            changes = [f"`{name}` is {state}" for name, state in changed.items()]
            raise TokbuildError(_out_of_date("a source", changes, self.path))
        self._has_other_line_ends = any(recorded[name] != job.sources[name] for name in job.sources)

    def check(self, text: str) -> None:
        """Under `--locked`, refuse a new text that differs, naming the earliest cause."""
        if not (self._is_enforced and self.path):
            return
        old, (_, new) = self.facts, parse_lock(text, self.path)
        if self.format == 1 and old["output"] == new["output"]:
            return
        # Line ends move the places at which a large source is sampled, and so its figures.
        measured = [] if self._has_other_line_ends else old.keys() | new.keys()
        stages = {
            "the recipe": ["recipe", "pipeline"],
            "the output": ["output"],
            "a figure": sorted({*measured} - {*INPUT_SECTIONS, "output"}),
        }
        for cause, sections in stages.items():
            pairs = ((old.get(name, {}), new.get(name, {})) for name in sections)
            if changes := [line for pair in pairs for line in _diff(*pair)]:
                fault = _out_of_date(cause, changes, self.path)
                if self._has_other_line_ends and cause == "the output":
                    fault = replace(fault, help=_KEEP_LINE_ENDS)
                raise TokbuildError(fault)

    def save(self, text: str) -> None:
        """A file with the same values is not rewritten, even if its line endings differ."""
        if self._is_enforced or not self.path:
            return
        if (self.format, self.facts) != parse_lock(text, self.path):
            write_file(self.path, text)


def _out_of_date(cause: str, changes: list[str], path: Path | None) -> Diagnostic:
    more = f"; and {len(changes) - _MOST_SHOWN} more" * (len(changes) > _MOST_SHOWN)
    message = f"the lock is out of date: {cause} changed: {'; '.join(changes[:_MOST_SHOWN])}{more}"
    return Diagnostic(message, _REWRITE, location=Location(str(path)))


def _diff(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    def change(name: str) -> str:
        if name not in old or name not in new:
            return f"`{name}` is {'new' if name in new else 'gone'}"
        return f"`{name}` from {str(old[name])[:40]} to {str(new[name])[:40]}"

    return [change(name) for name in {**new, **old} if old.get(name) != new.get(name)]


def _leaves(value: Any, key: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    if isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
        value = dict(enumerate(value))
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _leaves(item, (*key, str(name)))
    elif value is not None:
        yield key, value


def _dotted_keys(data: Mapping[str, Any]) -> list[tuple[str, Any]]:
    def shortened(value: Any) -> Any:
        return (
            text_digest(value) if isinstance(value, str) and len(value) > _LONGEST_VALUE else value
        )

    return [(".".join(map(_key, key)), shortened(value)) for key, value in _leaves(data, ())]


def _plain_keys(facts: Mapping[str, Any]) -> list[tuple[str, Any]]:
    return [(_key(name), value) for name, value in facts.items()]


def _key(name: str) -> str:
    return name if re.fullmatch(r"[\w-]+", name, re.ASCII) else _toml(name)


def _toml(value: Any) -> str:
    return inert_json(json.dumps(value, ensure_ascii=False))


def text_digest(text: str) -> str:
    return "sha256:" + hashlib.sha256(text.encode()).hexdigest()
