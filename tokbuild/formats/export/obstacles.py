"""What keeps a format from holding a tokenizer: the rules that several formats share.

A tokenizer that is not trained yet has an empty vocabulary, and is judged by its pipeline alone.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from tokbuild.diagnostics import Key, quoted
from tokbuild.schema.component import Component
from tokbuild.schema.models import BPE, BYTE_TOKENS, affixes_of
from tokbuild.schema.placeholders import is_placeholder
from tokbuild.schema.spelling import Spelling
from tokbuild.schema.tokenizer_file import TokenizerFile

_MATCH_OPTIONS = dict.fromkeys(["lstrip", "rstrip", "single_word"], False)


@dataclass(frozen=True)
class Obstacle:
    """One reason, with the nearest recipe that is free of it."""

    reason: str  # "it" is the runtime, and "this" the tokenizer
    nearest: str | None = None
    key: Key = ()
    left_out: str | None = None  # set if `--partial` can leave this part to the user's code


@dataclass(frozen=True)
class Limit:
    """Rare texts that may get other ids. They are stated with the export, and do not stop it."""

    texts: str


def no_place_for(part: str, nearest: str, key: Key) -> Obstacle:
    return Obstacle(f"it has no place for {part}", nearest, key, left_out=part)


def normalizer_obstacles(steps: Iterable[Component]) -> Iterator[Obstacle]:
    for step in steps:
        nearest = f"remove {step.type} from `normalizer`"
        yield no_place_for(f"the normalizer {step.type}", nearest, ("normalizer",))


def affix_obstacles(file: TokenizerFile) -> Iterator[Obstacle]:
    if any(affixes_of(file.model)):
        reason = "it has no `continuing_subword_prefix` or `end_of_word_suffix`"
        yield Obstacle(reason, "remove them from `model`", ("model",))


def match_option_obstacles(file: TokenizerFile) -> Iterator[Obstacle]:
    for token in file.added_tokens:
        if any(getattr(token, option) for option in _MATCH_OPTIONS):
            part = f"the `lstrip`, `rstrip` or `single_word` of {quoted(token.content)}"
            section = "special_tokens" if token.special else "added_tokens"
            yield no_place_for(part, "remove those options", (section,))


def without_match_options(file: TokenizerFile) -> TokenizerFile:
    return file.replace(added_tokens=[t.replace(**_MATCH_OPTIONS) for t in file.added_tokens])


def _unmerged_tokens(file: TokenizerFile, apart: Iterable[str]) -> list[str]:
    """A BPE's tokens of several characters that no merge makes, added tokens aside."""
    model = file.model
    assert isinstance(model, BPE)
    made = set(model.merge_ids().products)
    known = {*apart, *BYTE_TOKENS, model.unk_token, *(token.content for token in file.added_tokens)}
    rest = (token for token, id_ in model.vocab.items() if id_ not in made and len(token) > 1)
    return [token for token in rest if token not in known and not is_placeholder(token)]


def merge_obstacles(
    file: TokenizerFile, takes_whole_words: bool, joins_any_pair: bool, apart: Iterable[str] = ()
) -> Iterator[Obstacle]:
    """A token that no merge makes is where the runtimes' kinds of BPE differ.

    Some look a word up before merging, as `ignore_merges` does. Some have no list of merges, and
    join any two neighbours whose text is a token. `apart` are tokens that are found before that.
    """
    model, spelling = file.model, Spelling.of(file)
    assert isinstance(model, BPE)
    differs_on_words = takes_whole_words != model.ignore_merges
    for token in _unmerged_tokens(file, apart) if differs_on_words or joins_any_pair else ():
        text, cuts = spelling.readable(token), range(1, len(token))
        if joins_any_pair and any(
            token[:i] in model.vocab and token[i:] in model.vocab for i in cuts
        ):
            reason = f"it would join two tokens into {quoted(text)}, which no merge here makes"
            yield Obstacle(reason, key=("model",))
            return
        if differs_on_words and (token in file.words(text) or not spelling.byte_level):
            does = "takes" if takes_whole_words else "cannot take"
            reason = f"it {does} a word such as {quoted(text)} whole, which no merge here makes"
            nearest = f"set the model's `ignore_merges: {str(takes_whole_words).lower()}`"
            yield Obstacle(reason, nearest, ("model",))
            return
