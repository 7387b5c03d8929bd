"""The table of compressions, and one reader for all that gives every stream of a file or fails.

The standard library's `lzma.open` and `bz2.open` take a damaged second stream for the end.
"""

import io
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

_READ = 128 << 10

Decompressor = tuple[Any, type[Exception]]  # for one stream, and the error that it raises


def _gzip() -> Decompressor:
    import zlib

    return zlib.decompressobj(zlib.MAX_WBITS | 16), zlib.error


def _bzip2() -> Decompressor:
    import bz2

    return bz2.BZ2Decompressor(), OSError


def _xz() -> Decompressor:
    import lzma

    return lzma.LZMADecompressor(), lzma.LZMAError


def _zstandard() -> Decompressor:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    window = zstd.DecompressionParameter.window_log_max  # `zstd --long=31` needs the largest
    return zstd.ZstdDecompressor(options={window: window.bounds()[1]}), zstd.ZstdError


class Compression(NamedTuple):
    name: str
    extensions: tuple[str, ...]
    magic: bytes  # a regex for the first bytes
    start: Callable[[], Decompressor]


COMPRESSIONS = (
    Compression("gzip", (".gz", ".gzip", ".bgz", ".tgz"), rb"\x1f\x8b\x08", _gzip),
    Compression("bzip2", (".bz2", ".bzip2"), rb"BZh[1-9]1AY&SY", _bzip2),
    Compression("xz", (".xz", ".lzma"), rb"\xfd7zXZ\0", _xz),
    Compression("Zstandard", (".zst", ".zstd"), rb"\x28\xb5\x2f\xfd", _zstandard),
)


class Decompressed(io.RawIOBase):
    """Streams joined end to end, with or without zero bytes after each. Damage is an OSError."""

    def __init__(self, compressed: Any, compression: Compression) -> None:
        self._compressed, self._start = compressed, compression.start
        self._stream, self._damage = self._start()
        self._input: bytes = compressed.read(_READ)
        self._is_finished = not self._input

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        filled = 0
        while filled < len(buffer) and not self._is_finished:
            output = self._decompress(len(buffer) - filled)
            buffer[filled : filled + len(output)] = output
            filled += len(output)
        return filled

    def _decompress(self, limit: int) -> bytes:
        try:
            output: bytes = self._stream.decompress(self._input, limit)
        except self._damage as error:
            raise OSError(error) from error
        # zlib hands back the input that it has not used; the others keep it.
        self._input = getattr(self._stream, "unconsumed_tail", b"")
        if self._stream.eof:
            self._next_stream()
        elif not output and not self._input:
            self._input = self._compressed.read(_READ)
            if not self._input:
                raise OSError("it ends in the middle of a compressed stream")
        return output

    def _next_stream(self) -> None:
        self._input = self._stream.unused_data.lstrip(b"\0")
        while not self._input and (more := self._compressed.read(_READ)):
            self._input = more.lstrip(b"\0")
        self._is_finished = not self._input
        self._stream, _ = self._start()
