"""The one place where special and added tokens get their ids."""

from collections.abc import Sequence

from tokbuild.schema.models import AnyModel, Unigram, by_id, ids_of
from tokbuild.schema.tokenizer_file import TokenizerFile


def around_learned(file: TokenizerFile, learned: AnyModel, specials_first: bool) -> TokenizerFile:
    """Special tokens, learned ones, added ones; or the special tokens after the rest."""
    specials = [token.content for token in file.added_tokens if token.special]
    added = [token.content for token in file.added_tokens if not token.special]
    before, after = (specials, added) if specials_first else ([], added + specials)
    return _numbered(file, with_tokens(learned, before, after))


def after_existing(file: TokenizerFile, model: AnyModel) -> TokenizerFile:
    """Keep every id of `model`; added tokens that it lacks follow in the file's order."""
    ids, unknown = ids_of(model), model.unk_token
    if unknown not in ids and any(token.content == unknown for token in file.added_tokens):
        # The model must hold its unknown token, and so every token with a lower id.
        outside = [token.content for token in file.added_tokens if token.content not in ids]
        model = with_tokens(model, [], outside)
    return _numbered(file, model)


def with_tokens(
    model: AnyModel, before: Sequence[str], after: Sequence[str], score: float = 0.0
) -> AnyModel:
    if isinstance(model, Unigram):
        head, tail = ([(token, score) for token in tokens] for tokens in (before, after))
        return model.replace(vocab=head + model.vocab + tail)
    tokens = [*before, *by_id(model.vocab), *after]
    return model.replace(vocab={token: index for index, token in enumerate(tokens)})


def _numbered(file: TokenizerFile, model: AnyModel) -> TokenizerFile:
    unknown = file.model.unk_token
    if isinstance(model, Unigram) and unknown is not None:
        model = model.replace(unk_id=ids_of(model)[unknown])
    numbered = file.with_model(model)
    return numbered.replace(added_tokens=sorted(numbered.added_tokens, key=lambda t: t.id))
