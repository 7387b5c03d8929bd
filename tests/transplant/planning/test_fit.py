import pytest
from tokenizers import normalizers

from tests.transplant import tiny
from tests.transplant.tiny import BART, model_for, save, tokenizer_for, trained
from tokbuild.diagnostics import TokbuildError
from tokbuild.transplant.planning.definitions import definition_of
from tokbuild.transplant.planning.fit import check_fit


def faults(tokenizer, folder, severity="error"):
    found = check_fit(definition_of(tokenizer), folder)
    return "\n".join(str(fault) for fault in found if fault.severity == severity)


@pytest.fixture
def bart(tmp_path):
    return save(tmp_path, model_for("bart").config, tokenizer_for("bart"))


@pytest.mark.parametrize("family", ["gpt2", "llama", "bart", "t5", "bert"])
def test_a_models_own_tokenizer_fits_and_a_shuffled_one_does_not(tmp_path, family):
    own = tokenizer_for(family)
    folder = save(tmp_path, model_for(family).config, own)
    assert check_fit(definition_of(own), folder) == []
    found = faults(tiny.shuffled(own)[0], folder)
    assert "stand for other text" in found
    assert "tokbuild adapt" in found


def test_tokens_without_rows(bart):
    assert "10 of the tokens have none" in faults(trained(*tiny.STYLES["bart"], size=70), bart)


def test_tokens_on_rows_that_only_pad_the_size(tmp_path):
    folder = save(tmp_path, model_for("t5").config, tokenizer_for("t5"))
    assert "never trained" in faults(trained(*tiny.STYLES["t5"], size=62), folder)


def test_a_missing_template(bart):
    assert 'trained on "<s> $A </s>"' in faults(trained("bytes", BART), bart)


def test_another_normalizer_is_a_warning(bart):
    tokenizer = trained(*tiny.STYLES["bart"])
    tokenizer.backend_tokenizer.normalizer = normalizers.Lowercase()
    assert not faults(tokenizer, bart)
    assert "is cut into" in faults(tokenizer, bart, "warning")


def test_a_tokenizer_that_was_swapped_into_the_models_folder(bart):
    new = trained("bytes", dict(reversed(BART.items())), tiny.BART_TEMPLATE)
    assert "`config.bos_token_id` is 0" in faults(new, save(bart, new))


def test_without_a_tokenizer_to_compare_the_limit_is_stated(tmp_path):
    folder = save(tmp_path, model_for("bart").config)
    assert not faults(tokenizer_for("bart"), folder)
    assert "only its size and special ids" in faults(tokenizer_for("bart"), folder, "warning")
    assert "but the tokenizer only" in faults(trained(*tiny.STYLES["bart"], size=10), folder)


def test_a_folder_that_is_no_model(tmp_path):
    with pytest.raises(TokbuildError, match=r"no config\.json"):
        faults(tokenizer_for("bart"), save(tmp_path, tokenizer_for("bart")))


def test_verify_reports_the_misfit(cli, bart, tmp_path_factory):
    other = save(tmp_path_factory.mktemp("other"), tiny.shuffled(tokenizer_for("bart"))[0])
    assert cli("verify", bart, "--model", bart).exit_code == 0
    result = cli("verify", other, "--model", bart)
    assert result.exit_code == 1
    assert "tokbuild adapt" in result.stdout + result.stderr
