"""The load test: what users will do with a bundle, done on its files."""

import json
import math
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from tokenizers import Tokenizer

from tokbuild.corpus.document import Document, text_of
from tokbuild.diagnostics import TokbuildError, library_errors, quoted, refuse
from tokbuild.formats.read.file_faults import file_faults
from tokbuild.schema.models import BPE, Unigram, affixes_of
from tokbuild.schema.offsets import wrong_spans
from tokbuild.schema.sample_texts import awkward_texts
from tokbuild.schema.tokenizer_file import TokenizerFile
from tokbuild.schema.wrapper import ROLES
from tokbuild.system.atomic_files import disk_errors, read_text
from tokbuild.system.worker import Worker
from tokbuild.verify.chat_check import check_chat
from tokbuild.verify.checks import Check, affordable, run_check
from tokbuild.verify.round_trip import RoundTrip, check_round_trip
from tokbuild.verify.wrappers import AUTO, COPY, ORIGINAL, PLAIN, Behaviour, behaviours

Wrappers = Callable[[], dict[str, Behaviour | TokbuildError]]

_COMPARED_CHARACTERS = 20_000
_SPANNED_CHARACTERS = 2000
_MAX_TOKENS_AVOIDED = 1000
_OVERRIDING = ("config.json", "special_tokens_map.json", "added_tokens.json")


def load_test(
    folder: Path,
    documents: Sequence[Document] = (),
    base: TokenizerFile | None = None,
    worker: Worker | None = None,
) -> list[Check]:
    test = LoadTest(folder, documents, base, worker)
    with test.trying_wrappers():
        return test.run()


def check_in_place(folder: Path, worker: Worker | None = None) -> Check:
    """Whether the other files of a folder, such as a model's config.json, change the ids."""
    test = LoadTest(folder, [], worker=worker)
    with test.trying_wrappers(saves=False):
        return run_check("same ids", test.same_ids) if test.parses.passed else test.parses


class LoadTest:
    """`base` is the tokenizer that this one was made from, whose own quirks are tolerated.

    `written` is what the folder's tokenizer.json was written from. The file is then not parsed a
    second time: the library loads it, and what the library saves is compared with `written`.
    """

    def __init__(
        self,
        folder: Path,
        documents: Sequence[Document],
        base: TokenizerFile | None = None,
        worker: Worker | None = None,
        written: TokenizerFile | None = None,
    ) -> None:
        self.folder, self._given, self._base, self._written = folder, documents, base, written
        self._worker = worker or Worker(is_separate=False)
        self._wrappers: Wrappers = dict

    @contextmanager
    def trying_wrappers(self, saves: bool = True, scratch: Path | None = None) -> Iterator[None]:
        """Within this block the worker loads the folder in transformers, and `run` can be called.

        A copy is saved in `scratch` for a moment, or else in the system's temporary folder.
        """
        with ExitStack() as stack:
            if self.parses.passed:
                miniature = None
                if saves:
                    temporary = stack.enter_context(tempfile.TemporaryDirectory(dir=scratch))
                    self._write_miniature(miniature := Path(temporary).absolute())
                arguments = self.folder.absolute(), miniature, self.compared, self._has_dropout
                self._wrappers = stack.enter_context(self._worker.calling(behaviours, *arguments))
            yield

    def _write_miniature(self, folder: Path) -> None:
        """transformers leaves saving the vocabulary to `tokenizers`, which is checked on the real
        one. So its own part, the settings, is checked without the cost of a large vocabulary."""
        with disk_errors("write", folder):
            (folder / "tokenizer.json").write_bytes(self.miniature.to_json().encode())
            shutil.copy(self.folder / "tokenizer_config.json", folder)

    def run(self, has_own_chat: bool = False) -> list[Check]:
        schema, *others = self.library_checks
        if not schema.passed:
            return [schema]
        saved, *encoding = others
        same_ids = run_check("same ids", self.same_ids)
        if saved.passed:
            saved = run_check("save and reload", self.transformers_saves)
        checks = [schema, same_ids, saved, *encoding]
        if self.config.get("chat_template"):
            is_own = has_own_chat or self._base is None
            checks.append(check_chat(self.folder, self.config, self.file, self.raw, is_own))
        return checks

    @cached_property
    def parses(self) -> Check:
        return run_check("schema", lambda: self.file.version)

    @cached_property
    def library_checks(self) -> list[Check]:
        """The checks that need only `tokenizers`, and so do not wait for the worker."""
        schema = run_check("schema", self.schema) if self.parses.passed else self.parses
        if not schema.passed:
            return [schema]
        round_trip = run_check(
            "round trip",
            lambda: check_round_trip(RoundTrip(self.file, self.raw), self.texts, self._base),
        )
        saved = run_check("save and reload", self.library_saves)
        return [schema, saved, round_trip, run_check("offsets", self.offsets)]

    @cached_property
    def file(self) -> TokenizerFile:
        try:
            if self._written:  # copies with changed fields are not validated, so do that here
                TokenizerFile.model_validate_json(json.dumps(self._written.pipeline()))
                return self._written
            return TokenizerFile.model_validate_json(read_text(self.folder / "tokenizer.json"))
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"]))
            message = f"tokenizer.json does not fit format 1.0: {place} {first['msg']}"
            raise TokbuildError.of(message, "run `tokbuild verify` on it") from error

    @cached_property
    def config(self) -> dict[str, Any]:
        return dict(json.loads(read_text(self.folder / "tokenizer_config.json")))

    @cached_property
    def documents(self) -> list[str]:
        return [text_of(document) for document in affordable(self.file, self._given)]

    @cached_property
    def texts(self) -> list[str]:
        return awkward_texts(self.file) + self.documents

    @cached_property
    def compared(self) -> list[str]:
        """Loaders differ in settings, which a few texts show as well as many."""
        total = sum(map(len, self.documents))
        spread = self.documents[:: total // _COMPARED_CHARACTERS + 1]
        return awkward_texts(self.file) + [text[:_COMPARED_CHARACTERS] for text in spread]

    @cached_property
    def miniature(self) -> TokenizerFile:
        return self.file.with_byte_model()

    @cached_property
    def _loaded(self) -> tuple[Tokenizer, str]:
        """The library's tokenizer, made fit for measuring, and what it would have saved before."""
        with library_errors("Tokenizer.from_file cannot load tokenizer.json"):
            tokenizer = Tokenizer.from_file(str(self.folder / "tokenizer.json"))
            saved = tokenizer.to_str()
        tokenizer.no_truncation()
        tokenizer.no_padding()
        if self._has_dropout:
            tokenizer.model.dropout = None
        return tokenizer, saved

    @property
    def raw(self) -> Tokenizer:
        """Without truncation, padding or dropout."""
        return self._loaded[0]

    @cached_property
    def ids(self) -> list[list[int]]:
        inputs = [*self.compared, tuple(self.compared[:2])]
        with library_errors("the tokenizer cannot encode"):
            return [encoding.ids for encoding in self.raw.encode_batch_fast(inputs)]

    @property
    def _has_dropout(self) -> bool:
        return isinstance(self.file.model, BPE) and bool(self.file.model.dropout)

    def schema(self) -> str:
        file = self.file
        if self._written and isinstance(file.model, BPE) and not any(affixes_of(file.model)):
            file = file.replace(model=file.model.replace(merges=[]))  # the library checks them
        refuse(file_faults(file))
        specials = {token.content for token in self.file.added_tokens if token.special}
        named = [self.config.get(f"{role}_token") for role in ROLES]
        for token in filter(None, named + self.config.get("additional_special_tokens", [])):
            if token not in specials:
                message = f"tokenizer_config.json names `{token}`, which is no special token"
                raise TokbuildError.of(message, "declare it in tokenizer.json, or remove it")
        return f"both files read back, with {self.raw.get_vocab_size():,} tokens"

    def same_ids(self) -> str:
        expected = Behaviour(self.raw.get_vocab_size(), self.ids, "")
        for loader in (PLAIN, AUTO):
            self._compare(loader, expected)
        if self.file.truncation or self.file.padding:
            with library_errors("truncation or padding fails", key=("truncation",)):
                # One at a time, since each is padded to a length that may be huge.
                longest, runtime = max(self.compared, key=len), self.miniature.runtime()
                for texts in (("",), (longest,), (self.compared[0], "")):
                    runtime.encode(*texts)
        return "from Tokenizer.from_file, PreTrainedTokenizerFast and AutoTokenizer"

    def library_saves(self) -> str:
        text, file = self._loaded[1], self.file
        # Pydantic and the library spell a model alike, and comparing text is faster than parsing.
        if text.endswith(ending := f',"model":{file.model.model_dump_json()}}}'):
            text = text[: -len(ending)] + ',"model":{"type":"BPE"}}'
            file = file.replace(model=BPE())
        saved = TokenizerFile.model_validate_json(text)
        changed = [name for name, part in saved if not _is_same(part, getattr(file, name))]
        if changed:
            message = f"the library changes `{changed[0]}` when it loads and saves the tokenizer"
            raise TokbuildError.of(message, "write that part as the library does", (changed[0],))
        return "nothing changes in tokenizers"

    def transformers_saves(self) -> str:
        original = self._behaviour(ORIGINAL)
        self._compare(COPY, original)
        if self._behaviour(COPY).settings != original.settings:
            message = "transformers changes a step or a role when it saves the tokenizer"
            raise TokbuildError.of(message, "publish the bundle's own files, not a saved copy")
        return "nothing changes, in tokenizers or in transformers"

    def offsets(self) -> str:
        added = [token.content for token in self.file.added_tokens][:_MAX_TOKENS_AVOIDED]
        texts = [text for text in self.compared if not any(token in text for token in added)]
        # A literal `Ġ` is trimmed as if it were ByteLevel's space, in any tokenizer.
        texts = [text[:_SPANNED_CHARACTERS] for text in texts if "Ġ" not in text]
        if not (wrong := next(wrong_spans(self.file, self.raw, texts), None)):
            return f"each token's span holds its text, in {len(texts):,} texts"
        if self._base and any(wrong_spans(self._base, self._base.plain_runtime(), texts)):
            return f"as with the base, some spans are off: {wrong}"
        help = "set `trim_offsets: false` in the post-processor, and let no character be dropped"
        raise TokbuildError.of(f"offsets are wrong: {wrong}", help, ("post_processor",))

    def _behaviour(self, name: str) -> Behaviour:
        if isinstance(found := self._wrappers()[name], TokbuildError):
            raise found
        return found

    def _compare(self, name: str, reference: Behaviour) -> None:
        found, expected, texts = self._behaviour(name), reference.ids, self.compared
        if found.tokens != reference.tokens:
            problem = f"has {found.tokens} tokens, and tokenizer.json {reference.tokens}"
        elif found.ids != expected:
            index = next(i for i, ids in enumerate(found.ids) if ids != expected[i])
            shown = quoted(texts[index][:60]) if index < len(texts) else "a pair of texts"
            problem = f"gives other ids than tokenizer.json for {shown}"
        else:
            return
        others = [other for other in _OVERRIDING if (self.folder / other).exists()]
        culprit = others[0] if others else "tokenizer_config.json"
        raise TokbuildError.of(f"{name} {problem}", f"`{culprit}` in that folder overrides it")


def _is_same(saved: Any, written: Any) -> bool:
    if isinstance(saved, Unigram) and saved.replace(vocab=[]) == written.replace(vocab=[]):
        # The library's parser may change the last bit of a score that has many digits.
        pairs = zip(saved.vocab, written.vocab, strict=True)
        return all(a[0] == b[0] and math.isclose(a[1], b[1], rel_tol=1e-14) for a, b in pairs)
    if isinstance(saved, BPE) and len(saved.merges) < len(written.merges):
        # The library keeps only the last of a base's duplicate merges.
        written = written.replace(merges=list(dict.fromkeys(reversed(written.merges)))[::-1])
    return bool(saved == written)
