"""Models that read meaning into the order of ids, and so need their end token after all text.

Whisper takes the ids below its end token for text, and those past its last control token for
timestamps. CLIP and its relatives pool the hidden state at the highest id, as the end of the text.
"""

from typing import Any

from tokbuild.diagnostics import TokbuildError, counted, quoted
from tokbuild.schema.models import Unigram
from tokbuild.schema.wrapper import Definition

_MODEL_TYPES = {"whisper"} | {
    family + part
    for family in ("clip", "clipseg", "groupvit", "owlvit", "owlv2", "xclip")
    for part in ("", "_text_model")
}
# In CLIP's older configs this `eos_token_id` is no token, but asks for pooling at the highest id.
HIGHEST_ID_MARKER = 2


def final_tokens(old: Definition, config: dict[str, Any]) -> list[str]:
    """The tokens that must stay last, in their order; none, for most models."""
    if config.get("model_type") not in _MODEL_TYPES or "eos" not in old.wrapper.roles:
        return []
    tokens = _in_order(old)
    return tokens[tokens.index(old.wrapper.roles["eos"]) :]


def ends_with(new: Definition, final: list[str]) -> bool:
    return not final or _in_order(new)[-len(final) :] == final


def reordered(new: Definition, final: list[str]) -> Definition:
    """The same tokenizer with `final` last: a, <end>, ab becomes a, ab, <end>."""
    ids, model = new.file.token_ids(), new.file.model
    if missing := [token for token in final if token not in ids]:
        raise TokbuildError.of(
            f"this model finds {counted(len(final), 'token')} by their place at the end of the "
            f"vocabulary, and the new tokenizer lacks {quoted(missing[0])}",
            "make the tokenizer with `base:` naming the model, so that it keeps them",
        )
    if isinstance(model, Unigram):
        raise misplaced(final, "use a BPE model: make the tokenizer with `base:` naming the model")
    last = set(final)
    tokens = [token for token in _in_order(new) if token not in last] + final
    file = new.file.with_model(model.replace(vocab={token: i for i, token in enumerate(tokens)}))
    added = sorted(file.added_tokens, key=lambda token: token.id)
    return Definition(file.replace(added_tokens=added), new.wrapper)


def misplaced(final: list[str], help: str) -> TokbuildError:
    return TokbuildError.of(
        f"this model needs every text token before {quoted(final[0])}, and the ids from there on "
        "in their old order",
        help,
    )


def _in_order(definition: Definition) -> list[str]:
    ids = definition.file.token_ids()
    return sorted(ids, key=ids.__getitem__)
