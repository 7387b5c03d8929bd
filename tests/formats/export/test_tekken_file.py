import pytest
from mistral_common.tokens.tokenizers.mistral import MistralTokenizer

from tests.formats.export.pipelines import TEXTS, byte_level, ids_of, trained


@pytest.fixture
def out(tmp_path):
    return tmp_path / "tekken.json"


@pytest.mark.parametrize("preset", ["qwen35", "multilingual", "superbpe"])
def test_mistral_common_loads_the_file_and_gives_the_same_ids(export, out, preset):
    definition = trained(byte_level(preset))
    assert "special tokens" in export(definition, "tekken").stdout
    loaded = MistralTokenizer.from_file(out).instruct_tokenizer.tokenizer
    for text, ids in zip(TEXTS, ids_of(definition, TEXTS), strict=True):
        assert loaded.encode(text, bos=True, eos=True) == [0, *ids, 1]
        assert loaded.decode(ids) == text
