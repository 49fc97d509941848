"""Text as token ids, by the server's own tokenizer."""

from collections.abc import Sequence
from dataclasses import dataclass

from sos_bias_metric.backends.requests import Input
from sos_bias_metric.backends.server.dialect import Dialect
from sos_bias_metric.encoding import TextEncoder


@dataclass(frozen=True)
class ServedEncoder(TextEncoder):
    tokenizer: Dialect
    is_served: bool = True

    @property
    def unknown_token(self) -> None:
        """The models that servers run fall back on bytes."""

    def pieces(self, texts: Sequence[str]) -> list[Input]:
        return self.tokenizer.pieces(texts)

    def _added_start(self) -> Input:
        [own], whole = self.pieces(["a"]), self.tokenizer.with_special_tokens("a", added=True)
        return whole[: whole.index(own[0])] if own[0] in whole else ()

    def _declared_starts(self) -> list[int]:
        return [token for text in self.tokenizer.declared_starts() if (token := self._token_named(text)) is not None]

    def _token_named(self, text: str) -> int | None:
        ids = self.tokenizer.with_special_tokens(text, added=False)
        return ids[0] if len(ids) == 1 else None

    def _text_of(self, ids: Input) -> str:
        return self.tokenizer.text_of(ids)

    def _vocabulary_size(self) -> int:
        return self.n_embeddings or 0
