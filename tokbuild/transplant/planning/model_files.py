"""The files of a model that lies in a folder or on the Hub, found without importing torch."""

from pathlib import Path
from typing import Any

from tokbuild.diagnostics import TokbuildError, library_errors, outside_recipe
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

    def file(self, name: str) -> Path | None:
        """One file, downloaded if need be; None if the model has none of that name."""
        if (self.folder / name).is_file():
            return self.folder / name
        if self.revision is None:
            return None
        from huggingface_hub import errors, hf_hub_download

        with library_errors(f"cannot fetch {name} of `{self.name}`"):
            try:
                return Path(hf_hub_download(self.name, name, revision=self.revision))
            except errors.EntryNotFoundError:
                return None

    def json(self, name: str) -> dict[str, Any]:
        path = self.file(name)
        return JsonText(path).mapping() if path else {}

    def tokenizer(self) -> Definition | None:
        if not any((self.folder / name).exists() for name in VOCABULARIES):
            return None
        return read_tokenizer(self.folder).definition
