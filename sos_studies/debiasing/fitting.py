"""Training a LoRA on the objective, and merging it into the model."""

from typing import Any

import torch
from peft import LoraConfig, get_peft_model
from transformers import get_linear_schedule_with_warmup
from transformers.pytorch_utils import Conv1D

from sos_bias_metric.backends.trainable import running_a_model
from sos_bias_metric.loading.models import LanguageModel
from sos_core.errors import InputError, first_line
from sos_core.progress import Report
from sos_studies.debiasing.objective import Lesson, Objective
from sos_studies.debiasing.recipe import Recipe


@running_a_model()
@torch.enable_grad()
def fit(lm: LanguageModel, lesson: Lesson, recipe: Recipe, report: Report) -> None:
    """Changes the model in place. It stays in eval mode, as dropout would count as a change from the original."""
    encoder, adapted = lm.encoder(), _with_adapter(lm, recipe)
    objective = Objective(adapted, encoder, lesson, recipe)
    weights = [weight for weight in adapted.parameters() if weight.requires_grad]
    optimiser = torch.optim.AdamW(weights, lr=recipe.rate, betas=(0.9, 0.98), weight_decay=0.0)
    schedule = get_linear_schedule_with_warmup(optimiser, recipe.steps // 15, recipe.steps)
    for step in range(recipe.steps):
        objective.loss().backward()
        torch.nn.utils.clip_grad_norm_(weights, 1.0)
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
        report((step + 1) / recipe.steps)
    adapted.merge_and_unload()


def _with_adapter(lm: LanguageModel, recipe: Recipe) -> Any:
    transposed = any(isinstance(layer, Conv1D) for layer in lm.model.modules())
    config = LoraConfig(
        r=recipe.rank, lora_alpha=2 * recipe.rank, target_modules="all-linear", fan_in_fan_out=transposed
    )
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(recipe.seed)
        try:
            return get_peft_model(lm.model, config).eval()
        except ValueError as error:
            raise InputError(f"{lm.identity.name} cannot take a LoRA adapter: {first_line(error)}.") from error
