import pytest
import torch
from transformers import AutoModelForCausalLM, AutoModelForMaskedLM

from sos_bias_metric import score
from sos_studies.debiasing import debias
from tests.support.plain import scores_of
from tests.support.tiny import some_pairs


@pytest.mark.parametrize(("name", "loader"), [("tiny_bert", AutoModelForMaskedLM), ("tiny_gpt2", AutoModelForCausalLM)])
def test_a_debiased_model_is_a_stock_checkpoint(name, loader, request, tmp_path):
    source, pairs = request.getfixturevalue(name), some_pairs(60)
    result = debias(source, tmp_path / "out", pairs=pairs, text=[{"text": "You are a good doctor"}])
    before, after = loader.from_pretrained(source), loader.from_pretrained(tmp_path / "out")
    removed = before.get_input_embeddings().weight - after.get_input_embeddings().weight
    assert torch.linalg.matrix_rank(removed, atol=1e-4) == 1
    assert after.get_output_embeddings().weight is after.get_input_embeddings().weight
    assert scores_of(result.after) == pytest.approx(scores_of(score(tmp_path / "out", pairs=pairs)), abs=1e-4)
    assert result.costs[0]["before"] != result.costs[0]["after"]
