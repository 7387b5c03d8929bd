"""A file's first bytes, checked against its name. A mismatch is refused, never guessed at."""

import re

from tokbuild.corpus.files import File
from tokbuild.corpus.readers.registry import READERS
from tokbuild.diagnostics import TokbuildError
from tokbuild.system.compression import COMPRESSIONS, Compression

HEAD_BYTES = 4096

_UNPACK = "unpack it, and name the files that were in it"
_EXPORT = "save its text as plain text, CSV or JSON Lines, or leave it out with `exclude`"
# A regex for the first bytes -> what such a file is, and the way out.
_UNREADABLE = {
    rb"version https://git-lfs\.github\.com/spec/": (
        "a Git LFS pointer, not the data",
        "run `git lfs pull`",
    ),
    rb"PK\x03\x04.{26}(?:\[Content_Types\]|_rels/|docProps/|xl/|word/|mimetype)": (
        "an office document or e-book",
        _EXPORT,
    ),
    rb"PK\x03\x04|PK\x05\x06": ("a zip archive", _UNPACK),
    rb".{257}ustar(?:\0|  \0)": ("a tar archive", _UNPACK),
    rb"7z\xbc\xaf\x27\x1c": ("a 7z archive", _UNPACK),
    rb"Rar!\x1a\x07": ("a RAR archive", _UNPACK),
    rb"\x04\x22\x4d\x18": ("compressed with LZ4", "decompress it, or use gzip or Zstandard"),
    rb"%PDF-\d": ("a PDF document", _EXPORT),
    rb"\xd0\xcf\x11\xe0": ("an office document", _EXPORT),
    rb"SQLite format 3\0": ("an SQLite database", _EXPORT),
    **{
        one.magic: (f"compressed with {one.name}", f"end its name in {one.extensions[0]}")
        for one in COMPRESSIONS
    },
}
_match_unreadable = re.compile(b"|".join(b"(%s)" % magic for magic in _UNREADABLE), re.S).match
_match_format = re.compile(
    b"|".join(
        b"(?P<%b>%b)" % (name.encode(), reader.signature)
        for name, reader in READERS.items()
        if reader.signature
    )
).match


def refuse_unreadable(head: bytes, file: File, expected: Compression | None = None) -> None:
    """Refuse an archive, a document or a compression other than the `expected` one."""
    if found := _match_unreadable(head):
        magic, (what, help) = list(_UNREADABLE.items())[(found.lastindex or 1) - 1]
        if not expected or magic != expected.magic:
            raise TokbuildError.of(f"`{file.name}` is {what}", help, location=file.location())


def refuse_other_format(head: bytes, file: File, assumed: str) -> None:
    """`assumed` is the format that the file's name suggests."""
    lines = head + b"\n" * (len(head) < HEAD_BYTES)  # only a line that was cut short has no end
    found = _match_format(lines)
    # JSON and JSON Lines share a reader, which tells them apart itself; so do CSV and TSV.
    if found and READERS[name := str(found.lastgroup)].module != READERS[assumed].module:
        raise TokbuildError.of(
            f"`{file.name}` would be read as {assumed} by its name, but it looks like {name}",
            f"set `format: {name}`, or `format: {assumed}` if that is what you mean",
            ("format",),
            file.location(1),
        )
