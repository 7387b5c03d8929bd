"""Tokenizers whose pipeline only transformers knows: model classes, and SentencePiece."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

from tokbuild import progress
from tokbuild.diagnostics import TokbuildError
from tokbuild.formats.read import auto_tokenizer
from tokbuild.formats.read.bare_vocab import CLIP_DECODER
from tokbuild.formats.read.draft import Draft
from tokbuild.formats.read.json_text import JsonText
from tokbuild.formats.read.tokenizer_files import TOKENIZER, Files, digests_of
from tokbuild.formats.read.tokenizer_json import read_draft
from tokbuild.formats.read.wrapper_config import settings_of
from tokbuild.schema.added_tokens import AddedToken
from tokbuild.schema.ctc import character_tokenizer
from tokbuild.schema.models import affixes_of
from tokbuild.schema.post_processors import TemplateProcessing, TextPiece
from tokbuild.schema.pre_tokenizers import ByteLevel
from tokbuild.schema.tokenizer_file import TokenizerFile
from tokbuild.system import disk_cache
from tokbuild.system.worker import Worker


def cache_key(files: Files, *facts: Any) -> str:
    releases = version("transformers"), version("tokenizers")
    return disk_cache.key_of(digests_of(files), disk_cache.code_digest(), releases, facts)


def convert(
    files: Files, name: str, file: TokenizerFile | None = None, is_cached: bool = True
) -> Draft:
    """The tokenizer and the settings that AutoTokenizer ends up with.

    `file` stands in for tokenizer.json. The cache takes it to follow from the files.
    """
    key = is_cached and cache_key(files, name)
    if key and (entry := disk_cache.load("converted", key)):
        text, settings = str(entry[1], "utf-8"), entry[0]
    else:
        with progress.stage("Converting"), Worker() as worker:
            text, settings = worker.call(_convert, files, name, file and file.to_json())
        if key:
            disk_cache.save("converted", key, settings, [text.encode()])
    draft = read_draft(JsonText(Path(TOKENIZER), text))
    converted, processor = draft.file, draft.file.post_processor
    if isinstance(processor, TemplateProcessing) and _adds_nothing(processor):
        converted = converted.replace(post_processor=file and file.post_processor)
    # CLIP's class turns `</w>` into a space in Python, after its decoder has run.
    if affixes_of(converted.model)[1] == "</w>" and isinstance(converted.decoder, ByteLevel):
        converted = converted.replace(decoder=CLIP_DECODER)
    return Draft(converted, unreadable=draft.unreadable, settings=settings)


def _convert(files: Files, name: str, tokenizer_json: str | None) -> tuple[str, dict[str, Any]]:
    loaded = auto_tokenizer.load(files, name, tokenizer_json)
    if type(loaded).__name__ == "Wav2Vec2CTCTokenizer":
        return _wav2vec2(loaded).to_json(), settings_of(loaded)
    if not hasattr(loaded, "backend_tokenizer"):
        raise TokbuildError.of(
            f"`{name}` is a {type(loaded).__name__}, which is Python code with no tokenizer.json",
            "start from a tokenizer that has one, or write its pipeline in a recipe, "
            "with its vocabulary file as `model.vocab`",
        )
    return loaded.backend_tokenizer.to_str(), settings_of(loaded)


def _wav2vec2(loaded: Any) -> TokenizerFile:
    """This class is Python code, but all that it does is to look up each character."""
    unk, blank, delimiter = map(
        str, (loaded.unk_token, loaded.pad_token, loaded.word_delimiter_token)
    )
    vocab, special = dict(loaded.encoder), loaded.all_special_tokens
    added = [
        AddedToken(id=id, **{**token.__getstate__(), "special": token.content in special})
        for id, token in sorted(loaded.added_tokens_decoder.items())
        if token.content != delimiter
    ]
    return character_tokenizer(vocab, added, unk, blank, delimiter)


def _adds_nothing(template: TemplateProcessing) -> bool:
    """transformers puts such a template where there was no post-processor."""
    return all(isinstance(piece, TextPiece) for piece in template.single + template.pair)
