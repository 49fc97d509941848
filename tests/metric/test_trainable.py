import random

import pytest
import torch

from sos_bias_metric.backends.trainable import log_probabilities
from tests.support.tiny import CAUSAL, tiny


@pytest.mark.parametrize("architecture", ["gpt2", "gemma2", "bloom", "bert", "fnet", "mobilebert"])
def test_values_and_gradients_are_those_of_one_input_at_a_time(architecture):
    model, draw = tiny(architecture)[0], random.Random(0)
    inputs = [(0, *draw.choices(range(5, 9), k=draw.choice([2, 3, 4, 8, 20]))) for _ in range(30)]
    places = [(ids, draw.randrange(len(ids))) for ids in inputs * 2]
    table, row_of = log_probabilities(model, architecture in CAUSAL, places)
    found = table[[row_of[place] for place in places]]
    expected = torch.stack([model(torch.tensor([ids]))[0][0, at] for ids, at in places]).log_softmax(-1)
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)
    weight = model.get_input_embeddings().weight
    gradients = [torch.autograd.grad(rows[:, 7].mean(), weight)[0] for rows in (found, expected)]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-3)
