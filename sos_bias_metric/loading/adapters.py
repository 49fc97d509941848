"""Putting a LoRA adapter on the model that it was trained on."""

import warnings
from dataclasses import dataclass
from typing import Any

from sos_bias_metric.loading.checkpoints import Checkpoint


@dataclass(frozen=True)
class Adapter:
    checkpoint: Checkpoint
    shapes: dict[str, tuple[int, ...]]
    """Of its weights, which say more of its base than its configuration does."""

    @classmethod
    def read(cls, checkpoint: Checkpoint) -> "Adapter":
        with checkpoint.reading("adapter"):
            from peft import load_peft_weights

            weights = load_peft_weights(checkpoint.source, "cpu", **checkpoint.options)
        return cls(checkpoint, {name: tuple(weight.shape) for name, weight in weights.items()})

    @property
    def trained_with_vision(self) -> bool:
        """Its layers are then named as parts of the whole model, and fit no class that holds the text part alone."""
        return any(".language_model." in name for name in self.shapes)

    def merged_into(self, model: Any, n_tokens: int) -> Any:
        """`n_tokens` is the size of the adapter's tokenizer."""
        from peft import PeftModel

        with self.checkpoint.reading("adapter"), warnings.catch_warnings():
            self._make_room_for_added_tokens(model, n_tokens)
            # peft only warns when the adapter's weights do not fit the model, and then scores the bare base.
            warnings.filterwarnings("error", message=".*missing adapter keys")
            adapted: Any = PeftModel.from_pretrained(model, self.checkpoint.source, **self.checkpoint.options)
            return adapted if getattr(model, "is_quantized", False) else adapted.merge_and_unload()

    def _make_room_for_added_tokens(self, model: Any, n_tokens: int) -> None:
        ends = (model.get_input_embeddings(), model.get_output_embeddings())
        tables = [name for name, module in model.named_modules() if module in ends]
        endings = tuple(f"{name}.{weight}" for name in tables for weight in ("weight", "base_layer.weight"))
        sizes = [shape[0] for name, shape in self.shapes.items() if name.endswith(endings)]
        # An adapter may hold the whole enlarged table, or only the rows of the tokens that it trained.
        if not sizes and any("trainable_tokens" in name for name in self.shapes):
            sizes = [max(n_tokens, len(ends[0].weight))]
        if sizes and sizes[0] != len(ends[0].weight):
            model.resize_token_embeddings(sizes[0], mean_resizing=False)
