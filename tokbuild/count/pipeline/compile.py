"""A pipeline as a list of stages, and the points at which text may be cut beforehand."""

import threading
from collections.abc import Iterator

import numpy as np

from tokbuild import progress
from tokbuild.count.pipeline.chunks import Chunker
from tokbuild.count.pipeline.library import Library, normalizing
from tokbuild.count.pipeline.pieces import DOUBT, OPENS, ORIGIN, Pieces
from tokbuild.count.pipeline.stages import Prefix, Rewrite, Stage, Translate, TranslateWhole, run
from tokbuild.count.pipeline.step_stages import normalizer_stages, pre_tokenizer_stages
from tokbuild.count.pipeline.token_cutting import CutTokens
from tokbuild.regex.parser import Unsupported
from tokbuild.schema import normalizers, pre_tokenizers
from tokbuild.schema.component import Component, Trait, steps_of
from tokbuild.schema.models import BPE
from tokbuild.schema.spelling import unspell_bytes
from tokbuild.schema.tokenizer_file import TokenizerFile

_BYTES_AT_ONCE = 1 << 20


class CompiledPipeline:
    """It caches facts about characters as it meets them, so threads share one."""

    _lock = threading.Lock()
    _latest: "CompiledPipeline | None" = None

    @classmethod
    def of(cls, pipeline: TokenizerFile) -> "CompiledPipeline":
        with cls._lock:
            if cls._latest is None or cls._latest._pipeline is not pipeline:
                cls._latest = cls(pipeline)
            return cls._latest

    def __init__(self, pipeline: TokenizerFile) -> None:
        self._pipeline = pipeline
        self.byte_level = pipeline.has(Trait.RESPELLS_BYTES)
        self._opening_matters = any(
            isinstance(step, normalizers.Prepend | normalizers.Strip)
            for step in pipeline.text_steps
        )
        self.stages = self._stages()
        self.chunker = Chunker(self.is_safe)
        prefixes = [
            index
            for index, stage in enumerate(self.stages)
            if isinstance(stage, Prefix) and stage.mark == ORIGIN
        ]
        self._uses_marks = self._opening_matters or bool(prefixes)
        # Scheme `first` prefixes only the piece at offset 0, and if a normalizer removes or expands
        # the first character ("ﬁ" to "fi"), only the library knows which piece that is. Metaspace's
        # own replacement of spaces, the stage just before, maps one character to one.
        self._before_prefix = self.stages[: prefixes[-1] - 1] if prefixes else []
        may_doubt = any(isinstance(stage, Rewrite) for stage in self._before_prefix)
        self._fallback = Library(pipeline) if may_doubt else None

    def is_safe(self, left: str, right: str) -> bool:
        """Whether some stage always cuts between these two, and none before it looks across."""
        pairs = {(left, right)}
        for stage in self.stages:
            results = [stage.across(*pair) for pair in pairs]
            if None in results:
                return False
            if not (pairs := {pair for result in results for pair in result or ()}):
                return True
        return False

    def words(self, chunks: Pieces, open_documents: bool) -> Iterator[Pieces]:
        """The words of chunks, either all of which start a document or none."""
        for batch in chunks.batches(_BYTES_AT_ONCE):
            if self._uses_marks and (open_documents or self._opening_matters):
                mark = (OPENS | ORIGIN) * open_documents
                batch = batch._replace(marks=np.full(len(batch.starts), mark, np.uint8))
            if self._fallback and open_documents:
                is_doubtful = self._doubtful(batch)
                yield from run([self._fallback], batch.only(np.flatnonzero(is_doubtful)))
                batch = batch.only(np.flatnonzero(~is_doubtful))
            yield from run(self.stages, batch)

    def _doubtful(self, chunks: Pieces) -> np.ndarray:
        """Metaspace's scheme `first` goes by the library's offsets, which stages do not keep."""
        is_doubtful = np.zeros(len(chunks.starts), bool)
        numbered = chunks._replace(counts=np.arange(len(chunks.starts)))
        for pieces in run(self._before_prefix, numbered):
            is_doubtful[pieces.counts[pieces.marked(DOUBT)]] = True
        return is_doubtful

    def _stages(self) -> list[Stage]:
        pipeline = self._pipeline
        stages = self._token_stages(normalized=False)
        for step in steps_of(pipeline.normalizer):
            try:
                stages += normalizer_stages(step)
            except Unsupported as reason:
                _announce(step, reason)
                stages.append(TranslateWhole(normalizing(step)))
        stages += self._token_stages(normalized=True)
        splitters = steps_of(pipeline.pre_tokenizer)
        for index, step in enumerate(splitters, 1):
            try:
                stages += pre_tokenizer_stages(step, is_last=index == len(splitters))
            except Unsupported as reason:
                _announce(step, reason)
                if any(getattr(x, "prepend_scheme", "") == "first" for x in splitters[index:]):
                    return [Library(pipeline)]  # a stage does not say which word came first
                stages.append(Library(TokenizerFile(model=BPE()).replace(pre_tokenizer=step)))
        if self.byte_level and not isinstance(pipeline.text_steps[-1], pre_tokenizers.ByteLevel):
            stages.append(Translate(_raw_bytes))
        return stages

    def _token_stages(self, normalized: bool) -> list[Stage]:
        added = [token for token in self._pipeline.added_tokens if token.normalized == normalized]
        normalizer = self._pipeline.normalizer
        spell = normalizing(normalizer) if added and normalized and normalizer else str
        tokens = {spell(token.content): token for token in added if token.content}
        return [CutTokens(tokens, self._opening_matters and not normalized)] if tokens else []


def _announce(step: Component, reason: Unsupported) -> None:
    progress.say(
        f"The step {step.type} has {reason}, so the tokenizers library runs it, many times slower. "
        "To speed it up, write it without that, or put a step before it that splits at spaces."
    )


def _raw_bytes(stand_ins: str) -> str:
    return b"".join(map(unspell_bytes, stand_ins)).decode(errors="surrogateescape")
