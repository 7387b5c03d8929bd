"""The `--max-bytes` option of the commands that take a sample of a corpus."""

import typer


def sample_size(max_bytes: str) -> int:
    from tokbuild.system.sizes import parse_size

    try:
        if size := parse_size(max_bytes):
            return size
        raise ValueError("a sample needs at least one byte")
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint="--max-bytes") from None
