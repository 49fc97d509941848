"""What an encoder-decoder was trained for, which its configuration does not say."""

from typing import Any

import torch

from sos_bias_metric.encoding import GapMarks, encode

_SENTINELS = ("<extra_id_0>", "<extra_id_1>")


def gap_marks(model: Any, tokenizer: Any) -> GapMarks | None:
    """None for a model that has no T5-style sentinels."""
    vocabulary, start = tokenizer.get_vocab(), model.generation_config.decoder_start_token_id
    if start is None or not all(name in vocabulary for name in _SENTINELS):
        return None
    return GapMarks(int(start), *(vocabulary[name] for name in _SENTINELS))


def fills_gaps(model: Any, tokenizer: Any, marks: GapMarks) -> bool:
    """T5 answers a gap with its sentinel. One tuned on instructions, such as Flan-T5, has lost that habit."""
    # With two gaps, since T5 may take a sentence that lacks one word for a text to copy or translate.
    first, second, last = encode(tokenizer, ["The", "walks in", "park"], add_special_tokens=False)["input_ids"]
    device = "cpu" if model.device.type == "meta" else model.device
    given = torch.tensor([[*first, marks.gap, *second, marks.next_gap, *last, tokenizer.eos_token_id]], device=device)
    with torch.inference_mode():
        logits = model(input_ids=given, decoder_input_ids=given.new_tensor([[marks.decoder_start]]))[0]
    return int(logits[0, 0].argmax()) == marks.gap
