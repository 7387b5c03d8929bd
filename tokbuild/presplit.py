"""Encode text that is already split into words, with a space only where a word has one.

The library treats each word as a text of its own, so whatever a pipeline does to the start of a
text happens to every word. The work is done by a copy of the caller's tokenizer that lacks those
steps and shares its vocabulary.
"""

import re
import reprlib
import threading
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from tokenizers import Tokenizer, models

from tokbuild.diagnostics import TokbuildError, library_errors
from tokbuild.schema import normalizers, post_processors, pre_tokenizers
from tokbuild.schema.component import Component, RegexPattern, Trait, steps_of
from tokbuild.schema.tokenizer_file import TokenizerFile

if TYPE_CHECKING:
    from transformers import BatchEncoding

_SHAPE = "pass a list of strings, or a list of such lists; a second text goes in `text_pair`"


def encode_words(
    tokenizer: Any, words: Iterable[str] | Iterable[Iterable[str]], **options: Any
) -> "BatchEncoding":
    """Encode one list of words, or a batch of such lists. No token crosses a word boundary.

    `["Hello", ",", " world"]` decodes to `Hello, world`. `tokenizer` is a fast tokenizer of
    transformers or a `tokenizers.Tokenizer`, and is not changed. `options` are those of a call
    to a tokenizer, such as `padding`, `truncation`, `text_pair` and `return_tensors`.
    """
    if isinstance(words, str | bytes | dict):
        message = f"`words` is of type {type(words).__name__}, not a list of words"
        raise TokbuildError.of(message, _SHAPE)
    is_bare = isinstance(tokenizer, Tokenizer)
    backend = tokenizer if is_bare else getattr(tokenizer, "backend_tokenizer", None)
    if not isinstance(backend, Tokenizer):
        raise TokbuildError.of(
            f"`{type(tokenizer).__name__}` is not a fast tokenizer, so it cannot track words",
            "pass what `tokbuild.load` or `AutoTokenizer.from_pretrained` returns",
        )
    copy = _local.copies.get(backend)
    if copy is None or copy.made_from != _settings(backend):
        copy = _local.copies[backend] = _PresplitCopy(backend)
    copy.runtime.model = backend.model  # shared by reference

    # A shallow clone of the wrapper keeps its settings, but sets padding on our copy only.
    wrapper = copy.wrapper_for(backend) if is_bare else tokenizer
    view = object.__new__(type(wrapper))
    vars(view).update(vars(wrapper), _tokenizer=copy.runtime)
    words = _as_lists(words)
    try:
        return view(words, **options | {"is_split_into_words": True})
    except (TypeError, ValueError) as error:
        # The library names no position, and looking for one beforehand would slow every call.
        if fault := next(_faults(words), None):
            raise TokbuildError.of(fault, _SHAPE) from error
        if is_bare and options.get("padding") and not backend.padding:
            help = "call its `enable_padding`, or pass what `tokbuild.load` returns"
            raise TokbuildError.of("this tokenizer has no padding token", help) from error
        raise


def for_split_words(file: TokenizerFile) -> TokenizerFile:
    """The same tokenizer without the steps that add or drop a space at the edge of a word."""
    encodes_spaces = file.has(Trait.RESPELLS_SPACE)
    unwanted = (normalizers.Prepend, normalizers.Strip) if encodes_spaces else normalizers.Prepend
    normalizing = [step for step in steps_of(file.normalizer) if not isinstance(step, unwanted)]
    splitting = [_without_prefix(step) for step in steps_of(file.pre_tokenizer)]
    if encodes_spaces and any(isinstance(step, pre_tokenizers.SpaceSplit) for step in splitting):
        # T5 drops all white space and prefixes every word with `▁`; here only real spaces get one.
        normalizing.append(normalizers.Replace(pattern=RegexPattern(Regex=r"[^\S ]"), content=" "))
        splitting = [kept for step in splitting for kept in _keeping_spaces(step)]
    processing = [_without_prefix(step) for step in steps_of(file.post_processor)]
    return file.replace(
        normalizer=normalizers.Sequence.of(normalizing),
        pre_tokenizer=pre_tokenizers.Sequence.of(splitting),
        post_processor=post_processors.Sequence.of(processing),
    )


def _without_prefix(step: Component) -> Component:
    if isinstance(step, pre_tokenizers.Metaspace):
        return step.replace(prepend_scheme="never")
    if isinstance(step, pre_tokenizers.ByteLevel | post_processors.RobertaProcessing):
        return step.replace(add_prefix_space=False)
    return step


def _keeping_spaces(step: Component) -> Iterator[Component]:
    if isinstance(step, pre_tokenizers.Metaspace):
        yield step.replace(split=True)
    elif not isinstance(step, pre_tokenizers.SpaceSplit):
        yield step
    elif step.type == "Whitespace":
        yield pre_tokenizers.Split(pattern=RegexPattern(Regex=r" ?\w+| ?[^\w ]+"))
    elif step.type == "BertPreTokenizer":
        yield pre_tokenizers.Split(pattern=RegexPattern(Regex=r" ?[\p{P}!-/:-@\[-`{-~]"))


def _as_lists(words: Iterable[Any]) -> list[Any]:
    """Plain lists for the wrapper, which takes no arrays, columns or generators."""
    items = list(words)
    if items and not isinstance(items[0], str | list | tuple) and isinstance(items[0], Iterable):
        return [list(sentence) for sentence in items]
    return items


def _faults(words: list[Any]) -> Iterator[str]:
    is_batch = bool(words) and isinstance(words[0], list | tuple)
    for number, sentence in enumerate(words if is_batch else [words], 1):
        if not isinstance(sentence, list | tuple):
            found = "one string" if isinstance(sentence, str) else reprlib.repr(sentence)
            yield f"sentence {number} is {found}, not a list of words"
            continue
        for place, word in enumerate(sentence, 1):
            if not isinstance(word, str) or re.search("[\ud800-\udfff]", word):
                yield f"word {place} of sentence {number} is {reprlib.repr(word)}, not valid text"


class _PresplitCopy:
    """A tokenizer for split words, and what the original looked like when it was made."""

    def __init__(self, original: Tokenizer) -> None:
        self.made_from = _settings(original)
        self._wrapper: Any = None

        pipeline = Tokenizer(models.BPE())
        pipeline.normalizer = original.normalizer
        pipeline.pre_tokenizer = original.pre_tokenizer
        pipeline.post_processor = original.post_processor
        with library_errors("cannot read this tokenizer's pipeline"):
            file = TokenizerFile.model_validate_json(pipeline.to_str())
        self.runtime = for_split_words(file).runtime()
        self.runtime.model = original.model
        added = original.get_added_tokens_decoder()
        self.runtime.add_tokens([added[token_id] for token_id in sorted(added)])

    def wrapper_for(self, bare: Tokenizer) -> Any:
        """A wrapper with no vocabulary of its own, which pads as the bare tokenizer would."""
        if self._wrapper is None:
            from transformers import PreTrainedTokenizerFast

            self._wrapper = PreTrainedTokenizerFast(tokenizer_object=Tokenizer(models.BPE()))
        padding = bare.padding or {}
        self._wrapper.pad_token = padding.get("pad_token")
        self._wrapper.padding_side = padding.get("direction", "right")
        self._wrapper.split_special_tokens = bare.encode_special_tokens
        return self._wrapper


def _settings(tokenizer: Tokenizer) -> tuple[object, ...]:
    """All that the copy does not share with the tokenizer, to tell when it is stale."""
    steps = tokenizer.normalizer, tokenizer.pre_tokenizer, tokenizer.post_processor
    return tokenizer.get_added_tokens_decoder(), *map(_state, steps)


def _state(component: Any) -> bytes:
    try:
        return b"" if component is None else bytes(component.__getstate__())
    except Exception as error:  # the library raises nothing narrower
        raise TokbuildError.of(
            "this tokenizer has a step written in Python, which may insert spaces",
            "take the step out, and pass the words that it would make",
        ) from error


class _PerThread(threading.local):
    """A call sets padding and truncation on its copy, so threads cannot share one."""

    def __init__(self) -> None:
        self.copies: WeakKeyDictionary[Tokenizer, _PresplitCopy] = WeakKeyDictionary()


_local = _PerThread()
