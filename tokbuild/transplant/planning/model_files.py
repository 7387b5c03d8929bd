"""The files of a model that lies in a folder or on the Hub, found without importing torch."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from tokbuild import progress
from tokbuild.diagnostics import TokbuildError, outside_recipe
from tokbuild.formats.hub import download, hub_errors, with_retries
from tokbuild.formats.read.importing import find_tokenizer, read_tokenizer
from tokbuild.formats.read.json_text import JsonText
from tokbuild.formats.read.tokenizer_files import MODEL_CONFIG, VOCABULARIES
from tokbuild.schema.wrapper import Definition

GENERATION_CONFIG = "generation_config.json"


class ModelFiles:
    def __init__(self, model: str | Path) -> None:
        self.name, path = str(model), Path(model).expanduser()
        self.revision: str | None = None  # the commit, for a model on the Hub
        if path.is_file():
            raise TokbuildError.of(f"`{model}` is a file", "name the model's folder, or its Hub id")
        if not path.is_dir():
            with outside_recipe("base"):
                found = find_tokenizer(model)
            path, self.revision = found.folder or path, found.revision
        self.folder = path
        if not (path / MODEL_CONFIG).is_file():
            raise TokbuildError.of(
                f"`{model}` has no {MODEL_CONFIG}, so it is not a model",
                "name a folder that a model's `save_pretrained` wrote; merge a LoRA adapter first",
            )

    @cached_property
    def names(self) -> list[str]:
        """The path of every file, relative to the folder. On the Hub, downloaded or not."""
        import huggingface_hub as hub

        if self.revision and not hub.is_offline_mode():
            with self._fetching("list the files"):
                info = with_retries(lambda: hub.model_info(self.name, revision=self.revision))
            return sorted(file.rfilename for file in info.siblings or [])
        if self.revision:
            progress.say(f"HF_HUB_OFFLINE is set: using only the cached files of {self.name}")
        paths = (path for path in self.folder.rglob("*") if path.is_symlink() or path.is_file())
        return sorted(path.relative_to(self.folder).as_posix() for path in paths)

    def file(self, name: str) -> Path | None:
        """One file, downloaded if need be. None means that the model has none, never a failure."""
        if (self.folder / name).is_file():
            return self.folder / name
        if self.revision is None or name not in self.names:
            return None
        with self._fetching(f"fetch {name}"):
            return download(self.name, name, self.revision)

    def json(self, name: str) -> dict[str, Any]:
        path = self.file(name)
        return JsonText(path).mapping() if path else {}

    def tokenizer(self) -> Definition | None:
        if not any((self.folder / name).exists() for name in VOCABULARIES):
            return None
        return read_tokenizer(self.folder).definition

    @contextmanager
    def _fetching(self, doing: str) -> Iterator[None]:
        try:
            with hub_errors(self.name, self.revision, "is not a model on the Hub", (), ()):
                yield
        except TokbuildError as error:
            cause = error.diagnostics[0]
            raise type(error).of(f"cannot {doing}: {cause.message}", cause.help) from error
