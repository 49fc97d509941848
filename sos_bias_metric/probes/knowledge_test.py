"""Does the model know the language? One that does not treats all identities alike, which would look like no bias."""

import numpy as np

from sos_bias_metric.backends.protocol import Asker
from sos_bias_metric.backends.requests import TokenRequests
from sos_bias_metric.encoding import TextEncoder
from sos_bias_metric.probes.slots import slots_of, word_tokens
from sos_core.errors import InputError
from sos_templates_dataset.language_tests import Question, knowledge_questions
from sos_templates_dataset.languages import Language

_CLEAR_NATS, _LEAST_RIGHT = 2.0, 0.5


class KnowledgeTest:
    """Two sentences and two words. Swapping the words must cost clearly, however common each word is."""

    def __init__(self, encoder: TextEncoder, language: Language) -> None:
        self._encoder, self._language = encoder, language
        self.requests = TokenRequests(encoder.is_causal)
        self._questions = [self._ask(question) for question in knowledge_questions(language)]

    def margins(self, asker: Asker) -> list[float]:
        """For each question, in nats. It is 0 where the tokenizer does not know the text."""
        answers = asker.ask(self.requests) if self.requests.size else np.empty(0)
        return [float(answers[right].sum() - answers[swapped].sum()) for right, swapped in self._questions]

    def require_passed(self, asker: Asker) -> None:
        n_right = sum(margin > _CLEAR_NATS for margin in self.margins(asker))
        if n_right < _LEAST_RIGHT * len(self._questions):
            raise InputError(
                f"{self._encoder.name} does not know {self._language.name} well enough to be measured in it: it "
                f"clearly gets {n_right} of {len(self._questions)} simple questions right, and {_LEAST_RIGHT:.0%} are "
                "needed. Score it in a language that it was trained on."
            )

    def _ask(self, question: Question) -> tuple[list[int], list[int]]:
        """The numbers of the answers with each word in its place, and with the two swapped."""
        encoder, right, swapped = self._encoder, list[int](), list[int]()
        for at, blank in enumerate(question.blanks):
            own, other = word_tokens(encoder, blank, [question.words[at], question.words[1 - at]])
            if not (own and other and (slot := slots_of(encoder, [blank], question.words[at], own)[0])):
                return [], []
            encoder.require_known_ids([slot.before + slot.after, own, other])
            for word, numbers in ((own, right), (other, swapped)):
                ids, position = encoder.with_slot(slot.before, word, slot.after)
                numbers += self.requests.add(ids, list(enumerate(word, position)))
        return right, swapped
