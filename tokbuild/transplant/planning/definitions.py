"""A tokenizer in any form that a caller may hold it."""

import os
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer

from tokbuild.diagnostics import TokbuildError, library_errors
from tokbuild.formats.read.json_text import JsonText
from tokbuild.formats.read.tokenizer_files import CONFIG, TOKENIZER, files_of
from tokbuild.formats.read.tokenizer_json import read_draft
from tokbuild.formats.read.wrapper_config import settings_of, wrapper_of
from tokbuild.loading import names_recipe, open_tokenizer
from tokbuild.schema.wrapper import Definition


def definition_of(tokenizer: Any, guess_roles: bool = True) -> Definition:
    """Without `guess_roles`, a tokenizer that comes with no settings is left with no roles."""
    if isinstance(tokenizer, str | os.PathLike):
        path = Path(tokenizer).expanduser()
        definition = open_tokenizer(tokenizer if isinstance(tokenizer, str) else path)
        is_bare = path.exists() and not names_recipe(path) and CONFIG not in files_of(path)
    else:
        definition, is_bare = _from_object(tokenizer), isinstance(tokenizer, Tokenizer)
    if is_bare and not guess_roles:
        return Definition(definition.file, definition.wrapper.replace(roles={}))
    return definition


def _from_object(tokenizer: Any) -> Definition:
    backend = getattr(tokenizer, "backend_tokenizer", tokenizer)
    if not isinstance(backend, Tokenizer):
        raise TokbuildError.of(
            f"a {type(tokenizer).__name__} is not a tokenizer with a tokenizer.json",
            "pass a fast tokenizer of transformers, a `tokenizers.Tokenizer`, a path or a Hub id",
        )
    with library_errors("the tokenizer cannot be saved"):
        file = read_draft(JsonText(Path(TOKENIZER), backend.to_str())).file
    settings = {} if backend is tokenizer else settings_of(tokenizer)
    return Definition(file, wrapper_of(file, settings, {}))
