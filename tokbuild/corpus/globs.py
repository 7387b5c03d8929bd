"""Globs matched against names, for `exclude` and for the patterns that define a data set."""

import fnmatch
import os
import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

_TOKEN = re.compile(r"\*\*/|\*\*|\[!?\]?[^\]]*\]|.", re.S)
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def glob_regex(pattern: str) -> str:
    """Only `**` crosses a slash."""
    return "".join(map(_token_regex, _TOKEN.findall(pattern)))


def _token_regex(token: str) -> str:
    # `translate` ends its regex with an anchor of two characters.
    return _WILDCARDS.get(token) or fnmatch.translate(token)[:-2]


class Exclusions:
    """A source's `exclude`. As in .gitignore, a pattern matches at any depth, and takes a folder
    with all that is in it. One that starts with `./` or `/` matches only there."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self._regexes = {pattern: self._compile(pattern) for pattern in patterns}
        self._used: set[str] = set()

    def __call__(self, path: str, name: str) -> bool:
        matching = [
            pattern
            for pattern, regex in self._regexes.items()
            if regex.match(path if pattern.startswith(("/", "~/")) else name)
        ]
        self._used.update(matching)
        return bool(matching)

    def unmatched(self, root: Path) -> list[str]:
        """Names of nothing: typos, or files that only some clones have. Wildcards aside."""
        names = (pattern for pattern in self._regexes if not re.search(r"[*?\[]", pattern))
        return [
            name for name in names if name not in self._used and not os.path.lexists(root / name)
        ]

    @staticmethod
    def _compile(pattern: str) -> re.Pattern[str]:
        path = str(PurePosixPath(os.path.expanduser(pattern)))
        above = "" if pattern.startswith(("./", "/", "~/")) else "(?:.*/)?"
        return re.compile(rf"{above}(?:{glob_regex(path)}|{re.escape(path)})(?:/|\Z)", re.S)
