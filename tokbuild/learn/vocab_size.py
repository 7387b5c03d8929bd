"""`trainer.vocab_size` is exact: refusing one that is too small or that the corpus cannot fill."""

from collections.abc import Collection

from tokbuild.diagnostics import TokbuildError
from tokbuild.recipe.training import Trainer

_KEY = ("trainer", "vocab_size")
_LIMITS = ("min_frequency", "min_word_count", "max_token_length", "exclude")


def model_size(
    trainer: Trainer, reserved: Collection[str], needed: int, what: str, advice: str = ""
) -> int:
    """How many tokens the model may have, which must be at least `needed`."""
    smallest = needed + len(reserved)
    if trainer.vocab_size < smallest:
        also = f" and {len(reserved)} special or added" if reserved else ""
        raise TokbuildError.of(
            f"`vocab_size` is {trainer.vocab_size}, but the smallest possible is {smallest}: "
            f"{what}{also}",
            f"set it to {smallest} or more{advice}",
            _KEY,
        )
    return trainer.vocab_size - len(reserved)


def require_filled(trainer: Trainer, reached: int, feasible: int | None = None) -> None:
    """`feasible` is the size to advise, if asking for `reached` tokens would fall short again."""
    if reached < trainer.vocab_size and not trainer.allow_smaller:
        relax = "".join(f"relax `{name}`, " for name in _LIMITS if getattr(trainer, name))
        raise TokbuildError.of(
            f"the corpus fills only {reached} of the {trainer.vocab_size} tokens of `vocab_size`",
            f"set it to {feasible or reached} or less, add text, {relax}"
            "or set `allow_smaller: true`",
            _KEY,
        )
