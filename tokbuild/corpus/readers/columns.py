"""Which fields of a record hold the text."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from tokbuild.diagnostics import Location, TokbuildError

Column = tuple[str, ...]  # the keys that lead to it: ("translation", "el")

DEFAULT_COLUMN = "text"
MAX_NESTING = 32
RECORDS_FOR_COLUMNS = 1000
_LISTED = 30


def columns_in(value: Any, above: Column = ()) -> Iterator[Column]:
    """{"a": {"b": 1}, "c": [{"d": 2}], "e": ["x"]} -> a.b, c.d, e"""
    if isinstance(value, list) and value and isinstance(value[0], Mapping):
        value = value[0]
    if isinstance(value, Mapping) and len(above) < MAX_NESTING:
        for key, item in value.items():
            yield from columns_in(item, (*above, str(key)))
    elif above:
        yield above


def match_columns(wanted: Sequence[str], existing: Sequence[Column]) -> list[Column] | None:
    """The wanted columns, in whatever letter case, or None if one is absent or ambiguous."""
    chosen = []
    for name in wanted or [DEFAULT_COLUMN]:
        found = [column for column in existing if ".".join(column) == name] or [
            column for column in existing if _folded(".".join(column)) == _folded(name)
        ]
        if len(found) != 1:
            return None
        chosen += found
    return list(dict.fromkeys(chosen))


def choose_columns(
    wanted: Sequence[str], existing: Sequence[Column], name: str, location: Location | None = None
) -> list[Column]:
    """The wanted columns; by default `text`, or else the only one."""
    if chosen := match_columns(wanted, existing):
        return chosen
    if not wanted and len(existing) == 1:
        return list(existing)
    raise no_such_column(wanted, existing, name, location)


def columns_for(
    records: Iterable[Any], wanted: Sequence[str], name: str, location: Location | None = None
) -> tuple[list[Column], Any]:
    """The columns to read, and a record that has them. Bare strings are their own column."""
    existing: dict[Column, None] = {}
    record = None
    for record in islice(records, RECORDS_FOR_COLUMNS):
        existing |= dict.fromkeys(columns_in(record))
        if match_columns(wanted, list(existing)):
            break
    if not existing and not isinstance(record, dict) and (record is None or not wanted):
        return [()], record
    return choose_columns(wanted, list(existing), name, location), record


def leads_to_any(column: Column, wanted: Sequence[str]) -> bool:
    """Whether a wanted column is this one or lies within it."""
    prefix = _folded(".".join(column)) + "."
    return any(f"{_folded(name)}.".startswith(prefix) for name in wanted or [DEFAULT_COLUMN])


def no_such_column(
    wanted: Sequence[str], existing: Sequence[Column], name: str, location: Location | None
) -> TokbuildError:
    absent = next(one for one in wanted or [DEFAULT_COLUMN] if not match_columns([one], existing))
    names = [".".join(column) for column in existing]
    how_many = "more than one" if _folded(absent) in map(_folded, names) else "no"
    listed = ", ".join(f"`{one[:60]}`" for one in names[:_LISTED])
    listed += ", ..." if len(names) > _LISTED else ""
    help = f"set `column` to one of {listed}" if names else "it has no columns at all"
    message = f"`{name}` has {how_many} column `{absent}`"
    return TokbuildError.of(message, help, ("column",), location)


def _folded(name: str) -> str:
    return name.strip().casefold()
