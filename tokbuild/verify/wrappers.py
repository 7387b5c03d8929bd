"""How transformers loads a folder. This may run in the worker process, so it imports little."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from tokbuild.diagnostics import TokbuildError, library_errors

PLAIN, AUTO = "PreTrainedTokenizerFast", "AutoTokenizer"
ORIGINAL, COPY = "the tokenizer before saving", "a saved copy"


class Behaviour(NamedTuple):
    tokens: int
    ids: list[list[int]]  # of each text, and then of the first two as a pair
    settings: str  # the steps and the roles, which ids alone may not show


def load_wrapper(folder: Path, loader: str = PLAIN) -> Any:
    import transformers

    with library_errors(f"{loader} cannot load the tokenizer"):
        return getattr(transformers, loader).from_pretrained(
            folder, local_files_only=True, trust_remote_code=False
        )


def behaviours(
    folder: Path, miniature: Path | None, texts: list[str], has_dropout: bool
) -> dict[str, Behaviour | TokbuildError]:
    """How each loader encodes `texts`, and how the tokenizer in `miniature` does before and after
    transformers saves it."""

    def attempt(name: str, load: Callable[[], Any]) -> Any:
        try:
            wrapper = load()
            found[name] = _behaviour(name, wrapper, texts, has_dropout)
            return wrapper
        except TokbuildError as error:
            found[name] = error

    from transformers import PreTrainedTokenizerFast

    found: dict[str, Behaviour | TokbuildError] = {}
    if type(attempt(AUTO, lambda: load_wrapper(folder, AUTO))) is PreTrainedTokenizerFast:
        found[PLAIN] = found[AUTO]  # AutoTokenizer has just made that very call
    else:
        attempt(PLAIN, lambda: load_wrapper(folder))
    if miniature:
        attempt(ORIGINAL, lambda: load_wrapper(miniature))
        attempt(COPY, lambda: _saved_copy(miniature))
    return found


def _saved_copy(folder: Path) -> Any:
    wrapper = load_wrapper(folder)
    with library_errors("transformers cannot save the tokenizer"):
        wrapper.save_pretrained(folder / "copy")
    return load_wrapper(folder / "copy")


def _behaviour(name: str, wrapper: Any, texts: list[str], has_dropout: bool) -> Behaviour:
    if has_dropout:
        wrapper.backend_tokenizer.model.dropout = None
    wrapper.split_special_tokens = False  # tokenizer.json alone cannot say otherwise
    with library_errors(f"{name} cannot encode"):
        batch, pair = wrapper(texts, verbose=False), wrapper(*texts[:2], verbose=False)
    backend = wrapper.backend_tokenizer
    steps = backend.normalizer, backend.pre_tokenizer, backend.decoder
    ids = [*batch["input_ids"], pair["input_ids"]]
    return Behaviour(len(wrapper), ids, repr([*steps, wrapper.special_tokens_map]))
