"""A recipe: everything that decides what a tokenizer will be."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import Annotated, Any, Self

from pydantic import Field, PrivateAttr, ValidationError, field_validator

from tokbuild.corpus.source_section import Sources
from tokbuild.diagnostics import Diagnostic, Location, TokbuildError
from tokbuild.formats.export.registry import RuntimeName
from tokbuild.recipe import steps
from tokbuild.recipe.balance_section import Balance
from tokbuild.recipe.base_section import Base
from tokbuild.recipe.card_section import Card
from tokbuild.recipe.expect_section import Expect
from tokbuild.recipe.sections import SpecialTokens, Tokens, WrapperSection
from tokbuild.recipe.training import Extend, MethodSection, Prune, Trainer
from tokbuild.recipe.yaml_document import MAX_DEPTH, Document
from tokbuild.schema.component import Strict, listed
from tokbuild.schema.lengths import Padding, Truncation
from tokbuild.system.atomic_files import read_text

MAX_RECIPE_BYTES = 32 << 20


class InvalidRecipe(TokbuildError):
    """A recipe that does not fit the schema. `rest` holds those of its sections that do."""

    rest: "Recipe | None" = None


class Recipe(Strict):
    """A tokenizer, described. Paths are relative to the recipe's file."""

    name: str = Field("tokenizer", description="The bundle's folder. Default: the file's stem.")
    description: str | None = Field(None, description="One or two sentences for the model card.")
    base: Base | None = Field(None, description="An existing tokenizer to start from.")
    corpus: Sources = Field(default_factory=list, description="The text to learn from.")
    normalizer: steps.Normalizers | None = Field(None, description="Rewrites the text first.")
    pre_tokenizer: steps.PreTokenizers | None = Field(
        None, description="Cuts the text into words, which no token crosses."
    )
    model: steps.Model | None = Field(None, description="Cuts each word into tokens.")
    trainer: Trainer | None = Field(None, description="Learn a new vocabulary.")
    extend: Extend | None = Field(None, description="Add tokens to `base`.")
    prune: Prune | None = Field(None, description="Remove tokens from `base`.")
    balance: Balance | bool = Field(
        False,
        description="Find the weights under which `parallel` text costs the same in each language.",
    )
    special_tokens: SpecialTokens = Field(
        default_factory=SpecialTokens, description="Control tokens and their roles."
    )
    added_tokens: Tokens = Field(
        default_factory=list, description="Whole tokens that are not special; after learned ones."
    )
    post_processor: steps.PostProcessors | None = Field(
        None, description="Adds special tokens around a text."
    )
    decoder: steps.Decoders | None = Field(
        None, description="Turns tokens back into text. Derived unless given."
    )
    truncation: Truncation | None = Field(None, description="Cut every text; none unless given.")
    padding: Padding | None = Field(None, description="Pad every text; none unless given.")
    wrapper: WrapperSection = Field(
        default_factory=WrapperSection, description="Settings of the transformers wrapper."
    )
    runtimes: Annotated[list[RuntimeName], listed(RuntimeName)] = Field(
        default_factory=list,
        description="Other runtimes that must give the same ids. Their files go into the bundle.",
    )
    evaluation: Sources = Field(
        default_factory=list, description="Held-out text for the figures and for `expect`."
    )
    expect: Expect = Field(default_factory=Expect, description="The recipe's own tests.")
    card: Card = Field(
        default_factory=Card, description="Your own text and licence for the model card."
    )

    _document: Document | None = PrivateAttr(None)
    _path: Path | None = PrivateAttr(None)

    @field_validator("name")
    @classmethod
    def _is_plain(cls, name: str) -> str:
        is_plain = name.isprintable() and not set(name) & set('/\\:*?"<>|')
        if not is_plain or not 0 < len(name.encode()) <= 200 or name[0] in ". ":
            raise ValueError("`name` is a plain folder name, such as `greek_bpe`, and not a path")
        return name

    @classmethod
    def from_file(cls, path: str | Path) -> Self:
        """Read a YAML recipe. Raises TokbuildError with every fault and its line."""
        path = Path(path)
        document = Document(read_text(path, MAX_RECIPE_BYTES), str(path))
        if not isinstance(document.data, dict):
            raise TokbuildError.of(
                "this is not a recipe: expected keys such as `corpus`, `model` and `trainer`",
                "start from `tokbuild init NAME --corpus FILE`",
                location=Location(str(path)),
            )
        return cls._checked({"name": path.stem, **document.data}, document, path)

    @classmethod
    def model_validate(cls, obj: Any, **options: Any) -> Self:
        """Check a mapping, whose paths are relative to the working folder."""
        return obj if isinstance(obj, cls) else cls._checked(_as_data(obj), None, None)

    @classmethod
    def _checked(cls, data: Any, document: Document | None, path: Path | None) -> Self:
        faults = list(document.faults) if document else []
        try:
            recipe = super().model_validate(data)
        except ValidationError as error:
            from tokbuild.recipe.explain import explain

            known = {fault.key for fault in faults}
            for fault, at_name in explain(error, cls, data, document.typed if document else None):
                if known.isdisjoint((fault.key, fault.key[:-1])):
                    faults.append(document.locate(fault, at_name) if document else fault)
        if not faults:
            recipe._document, recipe._path = document, path
            return recipe
        refusal = InvalidRecipe(*faults)
        if document and all(fault.key for fault in faults):
            broken = {fault.key[0] for fault in faults}
            refusal.rest = super().model_validate({k: data[k] for k in data if k not in broken})
            refusal.rest._document, refusal.rest._path = document, path
        raise refusal from None

    @property
    def methods(self) -> dict[str, MethodSection]:
        """The sections that say where the vocabulary comes from, such as `trainer`."""
        return {name: section for name, section in self if isinstance(section, MethodSection)}

    @property
    def needs_corpus(self) -> bool:
        return any(section.needs_corpus for section in self.methods.values())

    @property
    def path(self) -> Path | None:
        return self._path

    @property
    def lock_path(self) -> Path | None:
        return self._path.with_suffix(".lock") if self._path else None

    @property
    def root(self) -> Path:
        """The folder that the recipe's paths start from."""
        return self._path.parent if self._path else Path()

    def locate(self, fault: Diagnostic) -> Diagnostic:
        return self._document.locate(fault) if self._document and fault.key else fault

    def refusal(self, faults: list[Diagnostic]) -> TokbuildError:
        """The faults as one error, located and in the order of their lines."""

        def place(fault: Diagnostic) -> tuple[str, int, int]:
            where = fault.location
            return (where.path, where.line or 0, where.column or 0) if where else ("", 0, 0)

        return TokbuildError(*sorted(dict.fromkeys(map(self.locate, faults)), key=place))

    @contextmanager
    def locating(self) -> Iterator[None]:
        """Give each fault raised inside its line in the recipe's file."""
        try:
            yield
        except TokbuildError as error:
            error.diagnostics = [self.locate(fault) for fault in error.diagnostics]
            raise


def _as_data(value: Any, depth: int = 0) -> Any:
    """Python's paths, tuples and other mappings as the text, lists and dicts of YAML."""
    if depth > MAX_DEPTH:
        raise TokbuildError.of(f"the recipe is nested more than {MAX_DEPTH} deep", "flatten it")
    if isinstance(value, Mapping):
        return {key: _as_data(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_data(item, depth + 1) for item in value]
    return str(value) if isinstance(value, PurePath) else value
