"""A file's compression and format, told by its name, and its bytes as UTF-8."""

import codecs
import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pkgutil import resolve_name
from typing import Any

from tokbuild.corpus.files import File
from tokbuild.corpus.readers.registry import BY_EXTENSION, PLAIN_TEXT
from tokbuild.corpus.source_section import Source
from tokbuild.diagnostics import TokbuildError

_ZSTD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
_COMPRESSIONS = {
    ".gz": "gzip", ".gzip": "gzip", ".bz2": "bz2", ".xz": "lzma", ".zst": _ZSTD, ".zstd": _ZSTD,
}  # fmt: skip
_DAMAGE = {"gzip": "zlib:error", "lzma": "lzma:LZMAError", _ZSTD: f"{_ZSTD}:ZstdError"}
_HEAD = 4096
_ENCODING_HELP = (
    "save it as UTF-8, or set `encoding` (such as `utf-16` or `cp1252`); if it is no text, "
    "leave it out; if it is compressed, end its name in .gz, .bz2, .xz or .zst"
)


def compression_of(file: File) -> str | None:
    return _COMPRESSIONS.get(_suffix(file.path))


def format_of(file: File, source: Source) -> str:
    suffix = _suffix(file.path)
    if suffix in _COMPRESSIONS:
        suffix = _suffix(file.path[: -len(suffix)])
    return source.format or BY_EXTENSION.get(suffix, PLAIN_TEXT)


def kind_of(file: File) -> str:
    """Such as `.txt`, `.jsonl.gz` or `no extension`."""
    name = file.name.rpartition("/")[2]
    suffixes = name.lower().split(".")[1:][-2 if compression_of(file) else -1 :]
    return "".join(f".{suffix}" for suffix in suffixes) or "no extension"


def _suffix(path: str) -> str:
    return path[path.rfind(".") :].lower()  # several times as fast as `splitext`, for each file


def is_transcoded(source: Source) -> bool:
    return codecs.lookup(source.encoding).name not in ("utf-8", "utf-8-sig")


@contextmanager
def open_bytes(file: File, *failures: type[Exception]) -> Iterator[Any]:
    """The file, decompressed. I/O errors, damage and a parser's `failures` get the file's name."""
    module = compression_of(file)
    damage = [resolve_name(_DAMAGE[module])] if module in _DAMAGE else []
    try:
        with (resolve_name(f"{module}:open") if module else open)(file.path, "rb") as stream:
            yield stream
    except (OSError, EOFError, *damage, *failures) as error:
        message = f"cannot read `{file.name}`: {' '.join(str(error).split())}"
        help = "check that it is whole, and named for its format"
        raise TokbuildError.of(message, help) from error


@contextmanager
def open_text(file: File, source: Source) -> Iterator[io.BufferedReader]:
    """The file as UTF-8, from just after its byte order mark."""
    with open_bytes(file) as stream:
        if is_transcoded(source):
            stream = io.BufferedReader(_Transcoder(stream, source.encoding))
        head = stream.peek(_HEAD)[:_HEAD]
        # A stray NUL is text. UTF-16 without a BOM passes for UTF-8, but has NULs throughout.
        if 0 in head and head.count(0) > 1 + len(head) // 100:
            lines = head.count(b"\n", 0, head.index(0))
            message = f"`{file.name}` is not {source.encoding} text: it is full of NUL bytes"
            raise TokbuildError.of(message, _ENCODING_HELP, location=file.location(lines + 1))
        if head.startswith(b"version https://git-lfs.github.com/spec/"):
            message = f"`{file.name}` is a Git LFS pointer, not the data"
            raise TokbuildError.of(message, "run `git lfs pull`", location=file.location())
        if head.startswith(codecs.BOM_UTF8):
            stream.read(len(codecs.BOM_UTF8))
        yield stream


def check_encoding(file: File, source: Source) -> None:
    """Refuse the first line that is not in the source's encoding. Slow: for after a failure."""
    # Strict decoding fails a whole buffer at once, so let each bad byte become a lone surrogate.
    codecs.register_error("tokbuild.mark", lambda error: ("\udcff", getattr(error, "end", 0)))
    line = 1
    with (
        open_bytes(file) as stream,
        io.TextIOWrapper(stream, source.encoding, "tokbuild.mark") as text,
    ):
        try:
            while piece := text.read(1 << 20):
                good, bad, _ = piece.partition("\udcff")
                line += good.count("\n")
                if bad:
                    break
            else:
                return
        except UnicodeError:  # UTF-16 without a byte order mark
            pass
    message = f"`{file.name}` is not {source.encoding} text"
    raise TokbuildError.of(message, _ENCODING_HELP, location=file.location(line))


class _Transcoder(io.RawIOBase):
    def __init__(self, stream: Any, encoding: str) -> None:
        self._text = io.TextIOWrapper(stream, encoding, newline="")
        self._ready = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if size := self._ready.readinto(buffer):
            return size
        self._ready = io.BytesIO(self._text.read(1 << 18).encode())
        return self._ready.readinto(buffer)
