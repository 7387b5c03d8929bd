"""A difference in words and small tables, for a terminal or for a pull request."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from tokbuild.diagnostics import counted, quoted
from tokbuild.measure.phrasing import first_difference, in_a_row, shortened
from tokbuild.measure.summary import describe_step
from tokbuild.review.difference import Difference, Effect, Tokens
from tokbuild.review.setting_changes import SettingChange

if TYPE_CHECKING:
    from tokbuild.review.since import RecipeChange

Literally = Callable[[str], str]  # marks users' text, so that the medium shows it as it is

_MOST_ROWS = 12
_WIDTH = 60  # of a cell
_MEANINGS = {
    "identical": "The tokenizer is the same.",
    "additive": "Every old id is kept. Models trained on the old tokenizer only need rows for "
    "any new tokens, which `tokbuild adapt` adds.",
    "breaking": "Models trained on the old tokenizer cannot be trusted with the new one. "
    "`tokbuild adapt` moves them over, and they may then need fine-tuning.",
}


@dataclass(frozen=True)
class Section:
    """A sentence, and a table whose first row is its header."""

    text: str
    rows: list[list[str]] = field(default_factory=list)


def sections_of(difference: Difference, literally: Literally) -> Iterator[Section]:
    meaning = _MEANINGS[difference.verdict]
    reasons = "; ".join(difference.reasons)
    yield Section(f"{reasons[0].upper()}{reasons[1:]}. {meaning}" if reasons else meaning)
    if changes := difference.components:
        rows = [[literally(cell) for cell in _change_row(change)] for change in changes]
        yield _listing("Changed components", ["setting", "old", "new"], rows, len(rows))
    if difference.verdict != "identical":
        yield from _token_sections(difference.tokens, literally)
    if difference.sample:
        yield from _effect_sections(difference.sample, literally)


def sections_of_recipe(change: "RecipeChange", literally: Literally) -> Iterator[Section]:
    if change.difference:
        yield from sections_of(change.difference, literally)
    elif change.obstacle:
        yield Section(
            "The old tokenizer cannot be built again, so nothing shows that its models still work: "
            + literally(change.obstacle)
        )
    else:
        yield Section(f"This recipe is {change.status}.")


def _listing(text: str, header: list[str], rows: list[list[str]], total: int) -> Section:
    more = f" (the first {_MOST_ROWS}; `--json` lists all)" if total > _MOST_ROWS else ""
    return Section(f"{text}{more}:", [header, *rows[:_MOST_ROWS]])


def _change_row(change: SettingChange) -> list[str]:
    old, new = _describe(change.old), _describe(change.new)
    same = first_difference(old, new)
    if same > _WIDTH * 2 // 3:  # a long pattern or template: show where it differs
        old, new = (f"…{text[same - _WIDTH // 3 :]}" for text in (old, new))
    return [shortened(text, _WIDTH) for text in (change.setting, old, new)]


def _describe(value: Any) -> str:
    if value is None:
        return "none"
    if isinstance(value, list):
        return ", ".join(describe_step(item) if isinstance(item, dict) else item for item in value)
    return json.dumps(value, ensure_ascii=False)


def _token_sections(tokens: Tokens, literally: Literally) -> Iterator[Section]:
    yield Section(
        f"Vocabulary: {tokens.old_size:,} → {tokens.new_size:,} tokens; {len(tokens.added):,} "
        f"added, {len(tokens.removed):,} removed, {len(tokens.moved):,} moved."
    )
    lists: list[tuple[str, list[str], Sequence[tuple[Any, ...]]]] = [
        ("Added", ["id"], tokens.added),
        ("Removed", ["old id"], tokens.removed),
        ("Moved", ["old id", "new id"], tokens.moved),
    ]
    for verb, columns, entries in lists:
        rows = [
            [literally(shortened(quoted(token), _WIDTH)), *map(str, ids)]
            for token, *ids in entries[:_MOST_ROWS]
        ]
        if rows:
            yield _listing(verb, ["token", *columns], rows, len(entries))


def _effect_sections(effect: Effect, literally: Literally) -> Iterator[Section]:
    old, new = effect.old, effect.new
    figures = {
        "tokens per word": (old.tokens_per_word, new.tokens_per_word, ".3f"),
        "bytes per token": (old.bytes_per_token, new.bytes_per_token, ".3f"),
        "unknown tokens": (old.unknown_rate, new.unknown_rate, ".3%"),
    }
    rows = [
        [name, format(was, style), format(now, style), f"{now / was - 1:+.1%}" if was else ""]
        for name, (was, now, style) in figures.items()
        if was is not None and now is not None and (was or now)
    ]
    yield Section(
        f"Of {counted(old.documents, 'text')} from {effect.source}, "
        f"{_share(effect.split_differently)} split differently and "
        f"{_share(effect.ids_differ)} get other ids.",
        [["figure", "old", "new", "change"], *rows],
    )
    if effect.examples:
        sides = [(example.old, example.new) for example in effect.examples]
        rows = [[literally(shortened(in_a_row(side), _WIDTH)) for side in pair] for pair in sides]
        yield Section("For example:", [["old", "new"], *rows])


def _share(share: float) -> str:
    return "under 0.1%" if 0 < share < 0.0005 else f"{share:.1%}"
