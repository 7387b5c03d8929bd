"""Mistral's tekken.json: tiktoken ranks that follow a block of special tokens."""

import re
from pathlib import Path
from typing import Any

from tokbuild.diagnostics import Location, TokbuildError, library_errors
from tokbuild.formats.read.content import head
from tokbuild.formats.read.draft import Draft, ReadOptions
from tokbuild.formats.read.json_text import JsonText
from tokbuild.formats.read.observation import Observation
from tokbuild.formats.read.ranked_bpe import ranked_bpe
from tokbuild.formats.read.tokenizer_files import Files, main_file
from tokbuild.schema.placeholders import MAX_PLACEHOLDERS
from tokbuild.schema.tokenizer_file import TokenizerFile
from tokbuild.system.extras import require_extra

_OWN_KEY = re.compile(rb'"token_bytes"\s*:\s*"|"is_control"\s*:\s*[tf]')
_ROLES = {"unk_token": "<unk>", "bos_token": "<s>", "eos_token": "</s>", "pad_token": "<pad>"}
_IN_CODE = "mistral-common encodes chats, images and audio in code, so no chat template comes along"


def recognises(path: Path) -> bool:
    return _OWN_KEY.search(head(path)) is not None


def read(files: Files, options: ReadOptions) -> Draft:
    config = JsonText(path := main_file(files)).mapping().get("config")
    count = config.get("default_num_special_tokens") if isinstance(config, dict) else None
    if not isinstance(config, dict) or type(count) is not int or count > MAX_PLACEHOLDERS:
        message = f"`{path.name}` lacks a `config` with at most {MAX_PLACEHOLDERS:,} special tokens"
        raise TokbuildError.of(message, "check the file", location=Location(str(path)))
    tekken = _load(path)
    special_ids = _special_ids(tekken)
    ids = {tekken.id_to_byte_piece(id): id for id in range(count, tekken.n_words)}
    roles = {name: token for name, token in _ROLES.items() if token in special_ids}
    return Draft(ranked_bpe(ids, special_ids, config["pattern"]), settings=roles)


def run(files: Files, options: ReadOptions, file: TokenizerFile, texts: list[str]) -> Observation:
    tekken = _load(main_file(files))
    with library_errors("mistral-common cannot encode with this file"):
        ids = [tekken.encode(text, bos=False, eos=False) for text in texts]
        decoded = list(map(tekken.decode, ids))
    return Observation(
        "mistral-common",
        ids,
        decoded,
        _special_ids(tekken),
        matches_special_tokens=False,
        losses=[_IN_CODE],
    )


def _load(path: Path) -> Any:
    """Older files list no special tokens, and only mistral-common knows them."""
    require_extra("mistral", f"reading `{path.name}`")
    from mistral_common.tokens.tokenizers.tekken import Tekkenizer

    with library_errors(f"mistral-common cannot load `{path}`", "check the file", ("base",)):
        return Tekkenizer.from_file(path)


def _special_ids(tekken: Any) -> dict[str, int]:
    pieces = map(tekken.id_to_piece, range(tekken.num_special_tokens))
    # The built-in ones are members of an enum.
    return {getattr(piece, "value", piece): id for id, piece in enumerate(pieces)}
