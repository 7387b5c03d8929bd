"""What `verify` reports of a tokenizer that loads, beyond its checks."""

from collections.abc import Sequence

from tokbuild.corpus.sources import OpenSource
from tokbuild.count.lazy_counts import Counts
from tokbuild.schema.wrapper import Definition
from tokbuild.system.section import Section
from tokbuild.verify.measurement import Measurement, Sample, measure_sample
from tokbuild.verify.metrics import Meter
from tokbuild.verify.runtimes import runtime_section


def assess(
    definition: Definition, sources: Sequence[OpenSource], sample: Sample
) -> tuple[Measurement | None, dict[str, Section]]:
    """`sample` is that of `sources`."""
    file, sections = definition.file, {"runtimes": runtime_section(definition)}
    if not sources:
        return None, sections
    from tokbuild.learn.rare_tokens import find_rare_tokens  # loads numpy and the kernels

    sections["rare_tokens"] = find_rare_tokens(file, Counts(sources)).section()
    return measure_sample(Meter(file), sample.affordable_for(file)), sections
