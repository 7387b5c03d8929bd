"""Digests of files' content, cached for as long as the files are unchanged."""

import os
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import xxhash

from tokbuild import progress
from tokbuild.corpus.decoding import unreadable
from tokbuild.corpus.files import File
from tokbuild.diagnostics import TokbuildError
from tokbuild.system import disk_cache

_SEGMENT = 32 << 20  # hashed separately, so that threads can share one file
_READ = 512 << 10
_CLOCK_TICK = 2 * 10**9  # the coarsest file system cannot tell two edits this close apart
_OPEN_COST = 64 << 10  # opening a file takes as long as hashing this many bytes
_WORTH_CACHING = 1 << 20
_WORTH_A_BAR = 100 << 20


def digest_files(files: Sequence[File], key: str) -> list[str]:
    """XXH3-128 of each file; above 32 MiB, of its segments' digests. `key` names the list."""
    cached = disk_cache.load("digests", key)
    known = cached[0] if cached else {}
    stamps = [f"{file.path} {file.size} {file.stamp}" for file in files]
    unknown = {stamp: file for file, stamp in zip(files, stamps, strict=True) if stamp not in known}
    cost = sum(file.size + _OPEN_COST for file in unknown.values())
    settled_before = time.time_ns() - _CLOCK_TICK
    stage = progress.stage if cost > _WORTH_A_BAR else progress.Listener().stage
    with stage("Digesting", sum(file.size for file in unknown.values()), "bytes") as advance:
        for stamp, digest in zip(unknown, _read_digests(list(unknown.values())), strict=True):
            known[stamp] = digest
            advance(unknown[stamp].size)
    if cost > _WORTH_CACHING:
        rows = zip(files, stamps, strict=True)
        settled = {stamp: known[stamp] for file, stamp in rows if file.stamp[1] < settled_before}
        disk_cache.save("digests", key, settled)
    return [known[stamp] for stamp in stamps]


def check_unchanged(files: Sequence[File]) -> None:
    """What was counted must be what was digested."""
    for file in files:
        with suppress(OSError):
            if File.at(file.path, file.name) == file:
                continue
        message = f"`{file.name}` changed while it was being read"
        raise TokbuildError.of(message, "build again once it is complete")


def _read_digests(files: Sequence[File]) -> Iterator[str]:
    """Threads take the large files. With small ones they would only contend for the GIL."""
    pool = ThreadPoolExecutor(min(8, os.cpu_count() or 1))
    try:
        jobs = {
            file: [pool.submit(_segment, file, start) for start in range(0, file.size, _SEGMENT)]
            for file in files
            if file.size > _READ
        }
        for file in files:
            if file.size <= _READ:
                yield xxhash.xxh3_128_hexdigest(file.read())
                continue
            segments = [job.result() for job in jobs[file]]
            joined = b"".join(segments)
            yield xxhash.xxh3_128_hexdigest(joined) if segments[1:] else joined.hex()
    except OSError as error:
        raise unreadable(file, error) from error
    finally:
        pool.shutdown(cancel_futures=True)


def _segment(file: File, start: int) -> bytes:
    digest = xxhash.xxh3_128()
    buffer = memoryview(bytearray(_READ))
    left = min(_SEGMENT, file.size - start)
    with open(file.path, "rb", buffering=0) as stream:
        stream.seek(start)
        while left and (got := stream.readinto(buffer[:left])):
            digest.update(buffer[:got])
            left -= got
    return digest.digest()
