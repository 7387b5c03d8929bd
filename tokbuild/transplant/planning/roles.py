"""Which token has each role (bos, eos, pad and so on), in a model and in a tokenizer."""

from tokbuild.formats.read.wrapper_config import wrapper_of
from tokbuild.schema.wrapper import Definition, Role
from tokbuild.transplant.planning.model_config import ModelConfig
from tokbuild.transplant.planning.vocabulary_index import VocabularyIndex


def role_ids(definition: Definition, vocabulary: VocabularyIndex) -> dict[Role, int]:
    roles = definition.wrapper.roles
    return {role: vocabulary.ids[token] for role, token in roles.items() if token in vocabulary.ids}


def model_roles(
    old: Definition, vocabulary: VocabularyIndex, settings: ModelConfig
) -> dict[Role, list[int]]:
    """The candidates for each role, best first.

    The model's config counts too: a BART with a BERT vocabulary ends its texts with `[SEP]`,
    which its tokenizer does not call `eos`.
    """
    stated, roles = role_ids(old, vocabulary), dict[Role, list[int]]()
    for setting in settings.all:
        if setting.role and (ids := [i for i in setting.ids if i in vocabulary.special]):
            roles.setdefault(setting.role, []).extend(ids)
    for role, index in stated.items():
        named = roles.get(role, [])
        roles[role] = [index, *named] if index in named else [*named, index]
    return roles


def with_roles(new: Definition, old: Definition) -> Definition:
    """A bare tokenizer.json names no roles: it takes the old ones, or else goes by spelling."""
    if new.wrapper.roles:
        return new
    special = {token.content for token in new.file.added_tokens if token.special}
    kept = {role: token for role, token in old.wrapper.roles.items() if token in special}
    roles = wrapper_of(new.file, {}, {}).roles | kept
    return Definition(new.file, new.wrapper.replace(roles=roles))
