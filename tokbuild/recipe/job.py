"""A recipe with all that it names found. It can tell what its inputs are before resolving them."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tokbuild.corpus.document import WordSplitter
from tokbuild.corpus.held_out import refuse_overlap
from tokbuild.corpus.labels import distinct_labels
from tokbuild.corpus.sources import OpenSource, open_corpus, open_iterable
from tokbuild.diagnostics import Diagnostic, Key, TokbuildError, collecting
from tokbuild.recipe.model import Recipe
from tokbuild.recipe.resolve.tokens import listed_entries
from tokbuild.recipe.rules.mixture_rules import check_mixture
from tokbuild.recipe.steps import flatten
from tokbuild.system.atomic_files import disk_errors, file_digest, project_file

if TYPE_CHECKING:
    from tokbuild.formats.read.tokenizer_source import TokenizerSource
    from tokbuild.recipe.plan import Plan


class Job:
    """`pins` are a lock's sources, whose Hub commits are used; `texts` replaces `corpus`."""

    def __init__(
        self,
        recipe: Recipe,
        pins: Mapping[str, str] = {},
        texts: Iterable[Any] | None = None,
        splitter: WordSplitter | None = None,
    ) -> None:
        self.recipe, self._pins, self.splitter = recipe, pins, splitter
        self.is_repeatable = texts is None and splitter is None
        self.corpus: list[OpenSource] = []
        self.evaluation: list[OpenSource] = []
        faults: list[Diagnostic] = []
        with collecting(faults):
            self.corpus = self._open("corpus") if texts is None else [open_iterable(texts)]
            if recipe.needs_corpus and not self.corpus:
                help = "add `corpus: FILE`; in Python, `corpus=` takes any iterable of strings"
                raise TokbuildError.of("there is no `corpus` to learn from", help, ("corpus",))
        with collecting(faults):
            self.evaluation = self._open("evaluation")
        if not faults:
            faults += recipe.expect.unknown_sources(distinct_labels(self.evaluation or self.corpus))
        if faults:
            from tokbuild.recipe.plan import resolve

            with collecting(faults):
                resolve(recipe, self._base_commit)
            raise recipe.refusal(faults)

    @cached_property
    def plan(self) -> "Plan":
        from tokbuild.recipe.plan import resolve  # an up-to-date build needs no plan

        with self.recipe.locating():
            check_mixture(self.recipe, self.corpus, self.evaluation)
        return resolve(self.recipe, self._base_commit, self._has_split_words)

    def probe_evaluation(self) -> None:
        """A wrong column in the held-out text should not show only after the training."""
        refuse_overlap(self.corpus, self.evaluation)
        for source in self.evaluation:
            source.probe()

    def _has_split_words(self) -> bool:
        records = (source for source in self.corpus if source.files and source.source.column)
        samples = (document for source in records for document in source.sample(1000))
        return bool(self.splitter) or any(isinstance(document, list) for document in samples)

    @cached_property
    def sources(self) -> dict[str, str]:
        """The digest of each file and the commit of each Hub repository, by a portable name."""
        found: dict[str, str] = {}
        opened = self.corpus + self.evaluation
        for source in opened + [source.parallel for source in opened if source.parallel]:
            facts = source.facts()
            for name, digest in facts.get("files", {}).items():
                if found.setdefault(name, digest) != digest:  # the same name in another folder
                    found[f"{name} ({'.'.join(map(str, source.key))})"] = digest
            found |= {f"dataset {facts['dataset']}": facts["commit"]} if "commit" in facts else {}
        if (base := self._base_files) and base.revision:
            found[self._base_name] = base.revision
        for name, path in self.named_paths.items():
            with disk_errors("read", path):
                found[name] = file_digest(path)
        return found

    @cached_property
    def named_paths(self) -> dict[str, Path]:
        """The files beside the corpora that the build reads, by their names in the lock."""
        found = {}
        for key, name in named_files(self.recipe):
            path = project_file(self.recipe.root, name, key)
            found[path.name if Path(name).is_absolute() else name] = path
        files = self._base_files.files if self._base_files else {}
        return found | {f"base {name}": path for name, path in sorted(files.items())}

    @cached_property
    def _base_files(self) -> "TokenizerSource | None":
        if not (base := self.recipe.base):
            return None
        from tokbuild.recipe.resolve.base import find_base

        return find_base(base, self.recipe.root, self._base_commit)

    def _open(self, key: str) -> list[OpenSource]:
        recipe = self.recipe
        pins = {name.removeprefix("dataset "): commit for name, commit in self._pins.items()}
        own = [path for path in (recipe.path, recipe.lock_path) if path]
        return open_corpus(getattr(recipe, key), recipe.root, key, pins, own)

    @property
    def _base_name(self) -> str:
        base = self.recipe.base
        return f"model {base.source}@{base.revision or 'main'}" if base else ""

    @property
    def _base_commit(self) -> str | None:
        return self._pins.get(self._base_name)


def named_files(recipe: Recipe) -> Iterator[tuple[Key, str]]:
    """The files whose content goes into the bundle, each with the setting that names it."""
    settings: dict[Key, object] = {
        ("wrapper", "chat_template_file"): recipe.wrapper.chat_template_file,
        ("card", "text_file"): recipe.card.text_file,
        **{("model", name): getattr(recipe.model, name, None) for name in ("vocab", "merges")},
    }
    for index, step in enumerate(flatten(recipe.pre_tokenizer)):
        settings["pre_tokenizer", index, "words"] = getattr(step, "words", None)
    words = enumerate(recipe.extend.words if recipe.extend else [])
    for key, entry in [*listed_entries(recipe), *((("extend", "words", i), w) for i, w in words)]:
        settings[*key, "file"] = getattr(entry, "file", None)
    return ((key, name) for key, name in settings.items() if isinstance(name, str))
