"""What a file is, judged by its first bytes and not by its name."""

import codecs
import re
from pathlib import Path

from tokbuild.diagnostics import Location, TokbuildError
from tokbuild.system.atomic_files import disk_errors
from tokbuild.system.compression import COMPRESSIONS

_HEAD_BYTES = 1 << 16
_UNPACK = "unpack it, and name the tokenizer file that it holds"
_USE_FOLDER = "name the model's folder or Hub id, which has the tokenizer's files"

# A signature, what it marks, and the way out.
_UNSUPPORTED = (
    *((each.magic, f"compressed with {each.name}", _UNPACK) for each in COMPRESSIONS),
    (rb"PK\x03\x04", "a zip archive or a PyTorch checkpoint", _UNPACK),
    (rb".{257}ustar[\x00 ]", "a tar archive", _UNPACK),
    (rb"GGUF[\x00-\x09]", "a GGUF file", "name the model that it was converted from"),
    (rb'.{4}\x00{4}\{"', "a safetensors file", _USE_FOLDER),
    (rb"\x80[\x02-\x05]", "a pickle", "save the tokenizer with its own `save` method"),
    (rb"version https://git-lfs", "a Git LFS pointer", "run `git lfs pull`"),
    (rb"\s*(?i:<!doctype html)", "a web page", "download the raw file, not the page about it"),
)
_UTF16 = re.compile(rb"\xff\xfe|\xfe\xff|([^\x00]\x00){4}|(\x00[^\x00]){4}")


def head(path: Path) -> bytes:
    """The start of a file, without a byte order mark."""
    with disk_errors("read", path), path.open("rb") as file:
        return file.read(_HEAD_BYTES).removeprefix(codecs.BOM_UTF8)


def is_sentencepiece(start: bytes) -> bool:
    """The protobuf opens with its first piece: tag, length, tag, length, text and another tag."""
    found = re.match(rb"\n.\n(.)", start, re.DOTALL)
    return found is not None and start[4 + ord(found[1]) :][:1] in (b"\x15", b"\x18")


def is_binary(path: Path) -> bool:
    """Also true of text that stands in for a file, such as a Git LFS pointer."""
    return _objection(head(path)) is not None


def refuse_binary(path: Path) -> None:
    """Say what such a file is. Advice to re-encode it would destroy it."""
    if found := _objection(head(path)):
        raise TokbuildError.of(f"`{path.name}` {found[0]}", found[1], (), Location(str(path)))


def _objection(start: bytes) -> tuple[str, str] | None:
    for signature, kind, help in _UNSUPPORTED:
        if re.match(signature, start, re.DOTALL):
            return f"is {kind}, and cannot be read as a tokenizer", help
    if is_sentencepiece(start):
        return "is a SentencePiece model, not a text file", "give it as `base`"
    if _UTF16.match(start):
        return "is not UTF-8 text", "save it as UTF-8"
    if start.count(b"\0") > 3:
        return "is a binary file of no tokenizer format", _USE_FOLDER
    return None
