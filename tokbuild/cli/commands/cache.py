"""`tokbuild cache`"""

from typing import Annotated

import typer

from tokbuild.cli.output import AsJson, print_json, print_rows
from tokbuild.diagnostics import printable


def cache(
    clear: Annotated[bool, typer.Option("--clear", help="Remove every entry.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show or clear the cache of word counts."""
    from rich.filesize import decimal

    from tokbuild.system import disk_cache

    cap, folder = disk_cache.size_cap(), disk_cache.folder()
    removed = sum(entry.size for entry in disk_cache.clear()) if clear else 0
    entries = disk_cache.entries()
    size = sum(entry.size for entry in entries)
    counts = [
        header | {"size": entry.size}
        for entry in entries
        if entry.kind == "counts" and (header := entry.header())
    ]
    if as_json:
        print_json(
            {"folder": folder, "size": size, "cap": cap, "removed": removed, "counts": counts}
        )
        return
    limit = f"of at most {decimal(cap)}" if cap else "and turned off by TOKBUILD_CACHE_SIZE"
    if clear:
        typer.echo(printable(f"Removed {decimal(removed)} from {folder}"))
    else:
        typer.echo(printable(f"{folder}: {decimal(size)} {limit}"))
    rows = [
        (
            one["source"],
            decimal(one["text_bytes"]),
            f"{one['words']:,}",
            decimal(one["size"]),
            "" if one["parts_counted"] == one["parts"] else "interrupted; the next build resumes",
        )
        for one in counts
    ]
    if rows:
        print_rows([("source", "text", "distinct words", "on disk", ""), *rows], indent=2)
