"""A difference in the order of a reviewer's questions: verdict, cause, effect, examples, tokens."""

import difflib
import json
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from tokbuild.diagnostics import counted, quoted
from tokbuild.measure.phrasing import first_difference, in_a_row, shortened
from tokbuild.measure.summary import describe_step
from tokbuild.review.cause import Cause
from tokbuild.review.difference import Difference
from tokbuild.review.effect import Effect
from tokbuild.review.setting_changes import SettingChange
from tokbuild.review.vocabulary_changes import Tokens
from tokbuild.system.section import Section, Verbatim
from tokbuild.verify.figure_names import change as percent_change
from tokbuild.verify.figure_tables import measurement_sections
from tokbuild.verify.metrics import ratio

if TYPE_CHECKING:
    from tokbuild.review.since import RecipeChange

_MOST_ROWS = 12
_MOST_DIFF_LINES = 80
_WIDTH = 60  # of a cell
_LONGEST_LINE = 120  # of a template
_NOTABLE_LOSS = 0.01
_MEANINGS = {
    "identical": "The ids, the decoding and the chats are the same.",
    "additive": "Text that uses no new token keeps its ids. Models trained on the old tokenizer "
    "only need rows for any new tokens, which `tokbuild adapt` adds.",
    "breaking": "Models trained on the old tokenizer cannot be trusted with the new one. "
    "`tokbuild adapt` moves them over, and they may then need fine-tuning.",
}
_SAME_TOKENS = "Models trained on the old tokenizer would get other input than they learned from."


def sections_of(difference: Difference) -> Iterator[Section]:
    yield Section(_verdict(difference))
    if difference.cause:
        yield from _cause_sections(difference.cause)
    yield from _setting_sections(difference.components)
    if difference.sample:
        yield from _effect_sections(difference.sample)
    if difference.verdict != "identical":
        yield from _token_sections(difference.tokens)


def sections_of_recipe(change: "RecipeChange") -> Iterator[Section]:
    if change.difference:
        yield from sections_of(change.difference)
    elif change.obstacle:
        yield Section(
            "The old tokenizer cannot be built again, so nothing shows that its models still work: "
            + change.obstacle
        )
    else:
        yield Section(f"This recipe is {change.status}.")


def _verdict(difference: Difference) -> str:
    tokens, sentences = difference.tokens, [_MEANINGS[difference.verdict]]
    if reasons := "; ".join(difference.reasons):
        has_work_for_adapt = tokens.added or tokens.removed or tokens.moved
        sentences = [f"{reasons[0].upper()}{reasons[1:]}."]
        sentences.append(_MEANINGS["breaking"] if has_work_for_adapt else _SAME_TOKENS)
    sources = difference.sample.sources if difference.sample else {}
    losses = {name: 1 - ratio(s.old.tokens, s.new.tokens or 1) for name, s in sources.items()}
    if losers := sorted((s for s in losses if losses[s] >= _NOTABLE_LOSS), key=losses.__getitem__):
        worst = sources[losers[-1]]
        loss = percent_change(worst.old.bytes_per_token, worst.new.bytes_per_token)
        sentences.append(
            f"Compression falls on {len(losers)} of {counted(len(sources), 'source')}, most on "
            f"`{losers[-1]}`: {loss}."
        )
    return " ".join(sentences)


def _listing(title: str, header: list[str], rows: list[list[str]], total: int = 0) -> Section:
    is_cut = (total or len(rows)) > _MOST_ROWS
    more = f" (the first {_MOST_ROWS}; `--json` lists all)" * is_cut
    return Section(f"{title}{more}:", [header, *rows[:_MOST_ROWS]])


def _cause_sections(cause: Cause) -> Iterator[Section]:
    if cause.keys:
        rows = [
            _change_row(key.key + f" ({key.source})" * bool(key.source), *map(_as_yaml, sides))
            for key in cause.keys
            for sides in [(key.old, key.new)]
        ]
        yield _listing("Changed in the recipe", ["key", "old", "new"], rows)
    if cause.files:
        rows = [[Verbatim(name), state] for name, state in cause.files.items()]
        yield _listing("Changed among the files that it reads", ["file", "is"], rows)


def _setting_sections(changes: Sequence[SettingChange]) -> Iterator[Section]:
    templates = [change for change in changes if change.stage == "the chat template"]
    rows = [
        _change_row(change.setting, _describe(change.old), _describe(change.new))
        for change in changes
        if change not in templates
    ]
    if rows:
        yield _listing("Changed in the tokenizer", ["setting", "old", "new"], rows)
    for change in templates:
        old, new = (_template_lines(text or "") for text in (change.old, change.new))
        lines = list(difflib.unified_diff(old, new, lineterm="", n=2))[2:]
        more = f" (the first {_MOST_DIFF_LINES} lines)" * (len(lines) > _MOST_DIFF_LINES)
        yield Section(f"Changed in `{change.setting}`{more}:", diff=lines[:_MOST_DIFF_LINES])


def _template_lines(template: str) -> list[str]:
    """Many templates are one long line, which is shown with a break after each statement."""
    return [
        part
        for line in (template.split("\n") if template else [])
        for part in (re.split(r"(?<=%})(?=.)", line) if len(line) > _LONGEST_LINE else [line])
    ]


def _change_row(name: str, old: str, new: str) -> list[str]:
    same = first_difference(old, new)
    if same > _WIDTH * 2 // 3:  # a long pattern or list: show where it differs
        old, new = (f"…{text[same - _WIDTH // 3 :]}" for text in (old, new))
    return [Verbatim(shortened(text, _WIDTH)) for text in (name, old, new)]


def _as_yaml(value: Any) -> str:
    """In flow style, as a recipe would have it."""
    import yaml

    text = yaml.safe_dump(
        [value], default_flow_style=True, allow_unicode=True, width=1 << 30, sort_keys=False
    )
    return "none" if value is None else text.strip()[1:-1]


def _describe(value: Any) -> str:
    if value is None:
        return "none"
    if isinstance(value, list):
        return ", ".join(describe_step(item) if isinstance(item, dict) else item for item in value)
    return json.dumps(value, ensure_ascii=False)


def _effect_sections(effect: Effect) -> Iterator[Section]:
    texts = counted(effect.old.documents, "text")
    if not (effect.ids_differ or effect.split_differently):
        yield Section(f"On {effect.source}, no token or id changes in any of {texts}.")
        return
    old, new = effect.measurements()
    by_source, *parity = measurement_sections(new, old)
    shares = [(own.split_differently, own.ids_differ) for own in [*effect.sources.values(), effect]]
    shown = 2 if any(split != ids for split, ids in shares) else 1
    header = ["texts split otherwise", "texts with other ids"]
    columns = [header[:shown], *(map(_share, pair[:shown]) for pair in shares)]
    rows = [[*row, *more] for row, more in zip(by_source.rows, columns, strict=False)]
    yield Section(by_source.title, rows)
    yield from parity
    if effect.examples:
        rows = [
            [
                Verbatim(shortened(cell, _WIDTH))
                for cell in (e.source, *map(in_a_row, (e.old, e.new)))
            ]
            for e in effect.examples
        ]
        yield Section("For example:", [["source", "old", "new"], *rows])


def _share(share: float) -> str:
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def _token_sections(tokens: Tokens) -> Iterator[Section]:
    lists: list[tuple[str, list[str], Sequence[tuple[Any, ...]]]] = [
        ("added", ["id"], tokens.added),
        ("removed", ["old id"], tokens.removed),
        ("moved", ["old id", "new id"], tokens.moved),
        ("renamed", ["new name", "id"], tokens.renamed),
    ]
    counts = ", ".join(f"{len(entries):,} {verb}" for verb, _, entries in lists if entries)
    sizes = " → ".join(f"{size:,}" for size in dict.fromkeys((tokens.old_size, tokens.new_size)))
    yield Section(f"Vocabulary: {sizes} tokens; {counts or 'none has changed'}.")
    for verb, columns, entries in lists:
        if rows := [list(map(_token_cell, entry)) for entry in entries[:_MOST_ROWS]]:
            yield _listing(verb.capitalize(), ["token", *columns], rows, len(entries))


def _token_cell(value: str | int) -> str:
    return Verbatim(shortened(quoted(value), _WIDTH)) if isinstance(value, str) else str(value)
