"""A file on the Hub, read by range requests, so that only what is read is downloaded."""

import io
from typing import Any

from tokbuild.corpus.files import File
from tokbuild.formats.hub import TIMEOUT_SECONDS, hub_errors

_FIRST_READ_AHEAD = 256 << 10
_MAX_READ_AHEAD = 16 << 20


class RemoteFile(io.RawIOBase):
    """With `read_ahead`, each request is twice as long as the last, which suits a whole pass."""

    def __init__(self, file: File, read_ahead: bool) -> None:
        self._file, self._ahead = file, _FIRST_READ_AHEAD * read_ahead
        self._position = self._start = 0
        self._content = memoryview(b"")  # from `_start` on

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._file.size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        size, filled = min(len(buffer), self._file.size - self._position), 0
        while filled < size:
            if not 0 <= self._position - self._start < len(self._content):
                self._fetch(size - filled)
            piece = self._content[self._position - self._start :][: size - filled]
            buffer[filled : filled + len(piece)] = piece
            filled, self._position = filled + len(piece), self._position + len(piece)
        return filled

    def _fetch(self, size: int) -> None:
        from huggingface_hub.utils import (  # type: ignore[attr-defined]
            build_hf_headers,
            hf_raise_for_status,
            http_backoff,
        )

        file, start = self._file, self._position
        end = min(start + max(size, self._ahead), file.size)
        self._ahead = min(2 * self._ahead, _MAX_READ_AHEAD)
        wanted = {"Range": f"bytes={start}-{end - 1}", "Accept-Encoding": "identity"}
        with hub_errors(file.name, None, "is not on the Hub", ("dataset",), ("revision",)):
            headers = build_hf_headers() | wanted
            response = http_backoff("GET", file.path, headers=headers, timeout=TIMEOUT_SECONDS)
            hf_raise_for_status(response)
        if response.status_code != 206:  # a server may ignore the range
            start, end = 0, file.size
        if len(response.content) != end - start:
            raise OSError(f"the Hub sent {len(response.content):,} bytes, not {end - start:,}")
        self._start, self._content = start, memoryview(response.content)
