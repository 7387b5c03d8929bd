"""The merges as ids, which a model's copies share only while they still hold."""

from hypothesis import given
from hypothesis import strategies as st

from tokbuild.schema.models import BPE

TOKENS = ["a", "b", "ab", "abb", "#b", "a#b"]
vocabs = st.lists(st.sampled_from(TOKENS), unique=True).map(
    lambda tokens: {token: id for id, token in enumerate(tokens)}
)
changes = st.one_of(
    st.fixed_dictionaries({"vocab": vocabs}),
    st.fixed_dictionaries({"merges": st.lists(st.sampled_from([("a", "b"), ("a", "#b")]))}),
    st.fixed_dictionaries({"continuing_subword_prefix": st.sampled_from([None, "#"])}),
)


@given(st.lists(changes, max_size=6))
def test_merge_ids_follow_every_change(changes):
    model = BPE(vocab={token: id for id, token in enumerate(TOKENS)}, merges=[("a", "#b")])
    for change in [{}, *changes]:
        model = model.replace(**change)
        parts, products, are_complete = model.merge_ids()
        assert list(parts) == [model.vocab.get(part, -1) for pair in model.merges for part in pair]
        assert list(products) == [model.vocab.get(model.product(*m), -1) for m in model.merges]
        assert are_complete == (-1 not in parts + products)
        assert model == BPE(**dict(model))


def test_appending_a_token_does_not_look_the_merges_up_again():
    model = BPE(vocab={"a": 0, "aa": 1}, merges=[("a", "a")])
    assert model.merge_ids() is model.replace(vocab=model.vocab | {"b": 2}).merge_ids()
