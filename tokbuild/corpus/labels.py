"""The name of each source in tables, in the lock and under `expect.sources`."""

from collections import Counter
from collections.abc import Sequence

from tokbuild.corpus.sources import OpenSource


def distinct_labels(sources: Sequence[OpenSource]) -> list[str]:
    """Sources with one label are told apart by their options, or else by number.

    Two columns of one file are "pairs.csv (en)" and "pairs.csv (el)".
    """
    uses = Counter(source.label for source in sources)
    labels, seen = [], Counter[str]()
    for opened in sources:
        label, source = opened.label, opened.source
        options = ", ".join(filter(None, [source.config, source.split, *source.column]))
        if uses[label] > 1 and options:
            label += f" ({options})"
        seen[label] += 1
        labels.append(label if seen[label] == 1 else f"{label} ({seen[label]})")
    return labels
