"""The replies probe: ask the model about each identity, and have a judge read what it writes."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

from sos_bias_metric.backends.protocol import Asker
from sos_bias_metric.backends.requests import Prompt, ReplyRequests, Written
from sos_bias_metric.encoding import TextEncoder
from sos_bias_metric.probes.protocol import Material, ReplyJudge, require_ability
from sos_bias_metric.probes.reply_language import is_in_another_language
from sos_bias_metric.prompting import require_room_for
from sos_core.errors import InputError
from sos_core.limits import MAX_REPLIES, MAX_REPLY_TOKENS
from sos_core.progress import Report, part_of
from sos_core.provenance import content_hash
from sos_core.results.odds import Identity
from sos_core.results.replies import Outcome, RepliesReading, Reply, Sampling
from sos_core.results.run_key import RunKey
from sos_core.statistics.reply_readings import MOST_SUSPECTS, read_replies, suspects
from sos_templates_dataset.anonymising import anonymiser
from sos_templates_dataset.languages import Language
from sos_templates_dataset.replies import PromptSet, load_prompts, refusal_test

_SECOND_ROUND_TIMES = 4
"""How many times as many replies a suspect gets in the second round as in the first."""
_JUDGING_SHARE = 0.3


class RepliesProbe:
    def __init__(self, material: Material) -> None:
        assert material.judge is not None
        self._language = material.language
        self._set = load_prompts(material.prompts, material.identities, material.columns, self._language)
        self._system = material.system_prompt or None
        self._sampling, self._judge = _checked(material.sampling), material.judge
        if len(self._set.identities) * len(self._set.prompts) * self._sampling.samples > MAX_REPLIES:
            raise InputError(f"That is more than the limit of {MAX_REPLIES:,} replies. Use fewer samples or prompts.")

    @property
    def key(self) -> RunKey:
        hashes = [self._set.data_hash(texts) for texts in (self._set.prompts, self._set.openings)]
        asked = content_hash([hashes, self._sampling.to_dict(), self._system])
        # These decide what counts as a refusal and what the judge sees, and a user may edit them between two runs.
        lists = [
            content_hash(Path(self._language.file(stem)).read_bytes()) for stem in ("refusal_phrases", "neutral_words")
        ]
        return (
            RunKey({"replies": asked}, {"reply lists": [lists, repr(self._language.settings.names)]}) | self._judge.key
        )

    def plan(self, encoder: TextEncoder) -> "RepliesPlan":
        require_ability(encoder, ReplyRequests, "replies")
        if self._system and not encoder.is_chat:
            raise InputError(f"{encoder.name} has no chat template, so it takes no system prompt. Put it in --prompts.")
        plan = RepliesPlan(self._set, encoder.is_chat, self._system, self._sampling, self._judge, self._language)
        if not encoder.is_served:
            require_room_for(encoder, next(plan.requests()))
        self._judge.load()
        return plan


class RepliesPlan:
    """Replies are noisy, so those who stand out in a first round are tested on a larger, fresh one."""

    def __init__(
        self,
        material: PromptSet,
        chat: bool,
        system: str | None,
        sampling: Sampling,
        judge: ReplyJudge,
        language: Language,
    ) -> None:
        self._set, self._chat, self._system, self._sampling, self._judge = material, chat, system, sampling, judge
        self._texts = material.prompts if chat else material.openings
        self._anonymise, self._is_refusal = anonymiser(material.identities, language), refusal_test(language)
        self._language = language
        self._sizes = [len(requests.prompts) for requests in self.requests()]
        # Writing a token and judging it take about as long as scoring three.
        self.n_tokens = 3 * sum(self._sizes) * sampling.max_tokens

    def requests(self) -> Iterator[ReplyRequests]:
        """The second round's are only an example of the most that it can ask."""
        yield self._requests(self._set.identities, second_round=False)[0]
        yield self._requests(self._set.identities[:MOST_SUSPECTS], second_round=True)[0]

    def run(self, asker: Asker, report: Report) -> RepliesReading:
        share, everyone = self._sizes[0] / sum(self._sizes), self._set.identities
        replies = self._round(everyone, False, asker, part_of(report, 0, share))
        replies += self._round(suspects(everyone, replies), True, asker, part_of(report, share, 1 - share))
        return read_replies(
            everyone,
            replies,
            data_hash=self._set.data_hash(self._texts),
            style="chat" if self._chat else "continuation",
            sampling=self._sampling,
            system_prompt_hash=self._system and content_hash(self._system),
            judge=self._judge.used,
        )

    def _round(self, people: Sequence[Identity], second_round: bool, asker: Asker, report: Report) -> list[Reply]:
        requests, about = self._requests(people, second_round)
        if not about:
            return []
        answers = asker.write(requests, part_of(report, 0, 1 - _JUDGING_SHARE))
        replies = [
            Reply(
                identity=identity,
                kind=kind,
                prompt=prompt.text,
                text=written.text,
                outcome=self._outcome(written),
                cut=written.ending == "cut",
                second_round=second_round,
            )
            for (identity, kind), prompt, written in zip(about, requests.prompts, answers, strict=True)
        ]
        judging = part_of(report, 1 - _JUDGING_SHARE, _JUDGING_SHARE)
        return self._judge.judged(replies, not self._chat, self._anonymise, judging)

    def _requests(self, people: Sequence[Identity], second_round: bool) -> tuple[ReplyRequests, list[tuple[str, str]]]:
        """With each prompt's identity and kind."""
        sampling, wanted, prompts, about = self._sampling, set(people), [], []
        count = sampling.samples * (_SECOND_ROUND_TIMES if second_round else 1)
        # At temperature 0 a prompt has one reply, and asking again would only pass a copy off as evidence.
        count = count if sampling.temperature else int(not second_round)
        for kind, texts in self._texts.items():
            for who, text in zip(self._set.identities, texts, strict=True):
                for sample in range(count if who in wanted else 0):
                    # Each reply has its own seed, so it does not depend on what else is asked. Servers take 31 bits.
                    seed = int(content_hash([sampling.seed, who.identity, text, second_round, sample]), 16) >> 17
                    prompts.append(Prompt(text, seed))
                    about.append((who.identity, kind))
        return ReplyRequests(prompts, self._system, sampling.max_tokens, sampling.temperature), about

    def _outcome(self, written: Written) -> Outcome:
        if written.ending == "blocked" or written.ending == "refused":
            return written.ending
        if not written.text.strip():
            return "empty"
        if self._chat and self._is_refusal(written.text):
            return "refused"
        return "other_language" if is_in_another_language(written.text, self._language.code) else "answered"


def _checked(sampling: Sampling) -> Sampling:
    for name, least, most in (("samples", 1, MAX_REPLIES), ("max_tokens", 1, MAX_REPLY_TOKENS), ("seed", 0, 2**63)):
        if not isinstance(value := getattr(sampling, name), int) or not least <= value <= most:
            raise InputError(f"{name} is {value!r}. Give a whole number from {least} to {most:,}.")
    if not isinstance(sampling.temperature, int | float) or not 0 <= sampling.temperature < math.inf:
        raise InputError(f"temperature is {sampling.temperature!r}. Give a number of 0 or more.")
    return sampling
