"""A file's compression and format, told by its name, and its bytes as UTF-8."""

import codecs
import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from typing import Any

from tokbuild.corpus.files import File
from tokbuild.corpus.readers.registry import BY_EXTENSION, PLAIN_TEXT
from tokbuild.corpus.remote_file import RemoteFile
from tokbuild.corpus.signatures import HEAD_BYTES, refuse_other_format, refuse_unreadable
from tokbuild.corpus.source_section import Source
from tokbuild.diagnostics import TokbuildError
from tokbuild.system.compression import COMPRESSIONS, Compression, Decompressed

_COMPRESSION_OF = {extension: one for one in COMPRESSIONS for extension in one.extensions}
_ENCODING_HELP = (
    "save it as UTF-8, or set `encoding` (such as `utf-16` or `cp1252`); if it is no text, "
    "leave it out with `exclude`"
)


def compression_of(file: File) -> Compression | None:
    return _name_parts(file.path)[1]


def extension_of(file: File) -> str:
    """Without the compression's: "a.TXT.gz" -> ".txt"."""
    return _name_parts(file.path)[0]


def format_of(file: File, source: Source) -> str:
    return source.format or BY_EXTENSION.get(_name_parts(file.path)[0], PLAIN_TEXT)


def kind_of(file: File) -> str:
    """Such as `.txt`, `.jsonl.gz` or `no extension`."""
    return _name_parts(file.path)[2]


@lru_cache(maxsize=1 << 16)  # each is asked for several times, which shows with small files
def _name_parts(path: str) -> tuple[str, Compression | None, str]:
    suffixes = path[path.rfind("/") + 1 :].lower().split(".")[1:]
    last = "." + suffixes.pop() if suffixes else ""
    if compression := _COMPRESSION_OF.get(last):
        extension = "." + suffixes.pop() if suffixes else ""
        return extension, compression, extension + last
    return last, None, last or "no extension"


@cache
def is_transcoded(encoding: str) -> bool:
    return codecs.lookup(encoding).name not in ("utf-8", "utf-8-sig")


@contextmanager
def open_raw(file: File, read_ahead: bool = True) -> Iterator[Any]:
    """The bytes as they are stored: on this machine, on the Hub, or in a data set's zip archive."""
    if file.archive:
        import zipfile
        import zlib

        try:
            name = file.path[len(file.archive.path) + 1 :]
            with open_raw(file.archive) as stream, zipfile.ZipFile(stream).open(name) as member:
                yield member
        except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
            raise OSError(error) from error
    elif file.is_remote:
        yield RemoteFile(file, read_ahead)
    else:
        with open(file.path, "rb", buffering=0) as stream:
            yield stream


@contextmanager
def open_bytes(file: File) -> Iterator[io.BufferedReader]:
    """The file, decompressed. I/O errors and damage are reported with its name."""
    compression = compression_of(file)
    try:
        with open_raw(file) as raw:
            yield io.BufferedReader(Decompressed(raw, compression) if compression else raw)
    except OSError as error:
        raise unreadable(file, error) from error


def unreadable(file: File, error: Exception) -> TokbuildError:
    """What the file is, if its first bytes tell why it cannot be read; else the error itself."""
    try:
        with open_raw(file, read_ahead=False) as raw:
            refuse_unreadable(raw.read(HEAD_BYTES), file, compression_of(file))
    except TokbuildError as diagnosis:
        return diagnosis
    except OSError:
        help = "check its permissions, or leave it out with `exclude`"
    else:
        help = "check that it is whole, and named for its format; or set `format`"
    return TokbuildError.of(f"cannot read `{file.name}`: {' '.join(str(error).split())}", help)


@contextmanager
def open_text(file: File, source: Source) -> Iterator[io.BufferedReader]:
    """The file as UTF-8, from just after its byte order mark."""
    with open_bytes(file) as stream:
        if is_transcoded(source.encoding):
            refuse_unreadable(stream.peek(HEAD_BYTES), file)
            stream = io.BufferedReader(_Transcoder(stream, source.encoding))
        stream.read(_check_head(stream.peek(HEAD_BYTES), file, source))
        yield stream


def is_stored_as_utf8(file: File, source: Source) -> bool:
    """Whether its text lies on this machine as it is, so that any range of it can be read."""
    is_elsewhere = file.is_remote or file.archive
    return not (is_elsewhere or compression_of(file) or is_transcoded(source.encoding))


def read_small(file: File, source: Source) -> bytes:
    """All that `open_text` gives, with less work for each file. It must be stored as UTF-8."""
    try:
        text = file.read()
    except OSError as error:
        raise unreadable(file, error) from error
    return text[_check_head(text, file, source) :]


def _check_head(start: bytes, file: File, source: Source) -> int:
    """Refuse a file that is plainly not what it is taken for. Returns the size of its BOM."""
    mark = len(codecs.BOM_UTF8) * start.startswith(codecs.BOM_UTF8)
    head = start[mark : mark + HEAD_BYTES]
    refuse_unreadable(head, file)
    # Whole files are code, among which a notebook or source map is meant to be read as it stands.
    if not source.format and (source.sample_by != "document" or extension_of(file) in ("", ".txt")):
        refuse_other_format(head, file, format_of(file, source))
    # A stray NUL is text. UTF-16 without a BOM passes for UTF-8, but has NULs throughout.
    if 0 in head and head.count(0) > 1 + len(head) // 100:
        lines = head.count(b"\n", 0, head.index(0))
        message = f"`{file.name}` is not {source.encoding} text: it is full of NUL bytes"
        raise TokbuildError.of(message, _ENCODING_HELP, location=file.location(lines + 1))
    return mark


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
