"""How transformers loads a folder. This may run in the worker process, so it imports little."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from tokbuild.diagnostics import TokbuildError, library_errors

PLAIN, AUTO, COPY = "PreTrainedTokenizerFast", "AutoTokenizer", "a saved copy"


class Behaviour(NamedTuple):
    tokens: int
    ids: list[list[int]]  # of each text, and then of the first two as a pair


def load_wrapper(folder: Path, loader: str = PLAIN) -> Any:
    import transformers

    with library_errors(f"{loader} cannot load the tokenizer"):
        return getattr(transformers, loader).from_pretrained(
            folder, local_files_only=True, trust_remote_code=False
        )


def behaviours(
    folder: Path, ways: Sequence[str], texts: list[str], has_dropout: bool, empty: Path
) -> dict[str, Behaviour | TokbuildError]:
    """The result of each loader in `ways`. The copy is saved in the folder `empty`."""
    plain = cache(lambda: load_wrapper(folder))

    def copy() -> Any:
        with library_errors("transformers cannot save the tokenizer"):
            plain().save_pretrained(empty)
        return load_wrapper(empty)

    loaders: dict[str, Callable[[], Any]]
    loaders = {PLAIN: plain, AUTO: lambda: load_wrapper(folder, AUTO), COPY: copy}
    found: dict[str, Behaviour | TokbuildError] = {}
    for way in ways:
        try:
            found[way] = _behaviour(way, loaders[way](), texts, has_dropout)
        except TokbuildError as error:
            found[way] = error
    return found


def _behaviour(way: str, wrapper: Any, texts: list[str], has_dropout: bool) -> Behaviour:
    if has_dropout:
        wrapper.backend_tokenizer.model.dropout = None
    with library_errors(f"{way} cannot encode"):
        batch, pair = wrapper(texts, verbose=False), wrapper(*texts[:2], verbose=False)
    return Behaviour(len(wrapper), [*batch["input_ids"], pair["input_ids"]])
