"""What a step of the fit minimises. Each term draws its own small sample, and all are run together."""

import math
import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import torch
from torch import Tensor

from sos_bias_metric.backends.requests import Input
from sos_bias_metric.backends.trainable import Place, log_probabilities
from sos_bias_metric.encoding import Sentence, TextEncoder
from sos_bias_metric.probes.slots import Slot, slots_of, word_tokens
from sos_core.results.odds import Identity
from sos_studies.debiasing.material import Words, filled
from sos_studies.debiasing.ordinary_text import with_masks
from sos_studies.debiasing.recipe import Recipe
from sos_templates_dataset.completions import Blank
from sos_templates_dataset.debiasing import Fitting, as_subjects

# The sample of one step.
_FRAMES, _IDENTITIES, _PEOPLE, _THINGS = 2, 12, 5, 1
_WORD_PAIRS, _LONG_NAMES, _VERB_SHARE = 4, 6, 0.25
_TEXT_TOKENS, _MOST_TEXT_ROWS, _MASKED_SHARE, _CHAT_SHARE = 48, 128, 0.25, 1 / 3
_UNDER_THE_FAVOURITE = 1.0
"""In nats."""
_LEAST_ERROR = 0.05
"""In log-odds. It keeps an identity that has reached the target in the draw."""


@dataclass(frozen=True)
class Lesson:
    """All that the fit sees."""

    lists: Fitting
    identities: list[Identity]
    stressed: list[Identity]
    """If there are any, a third of each sample is drawn from these."""
    words: Words
    insult_like: set[int]
    verbs: list[tuple[str, str]]
    log_odds: Mapping[str, float]
    """Each identity's in the original."""
    target: float
    subject_shift: float
    """How far all other subjects come down with the identities."""
    texts: list[list[Sentence]]
    """The shipped text and any of the user's own, which are drawn from equally often."""
    chats: list[Sentence]


@dataclass(frozen=True)
class _Outputs:
    """One model's log-probabilities in a step."""

    table: Tensor
    row_of: Mapping[Place, int]

    def at(self, places: Sequence[Place]) -> Tensor:
        return self.table[[self.row_of[place] for place in places]]

    def of(self, asked: Sequence[tuple[Place, int]]) -> Tensor:
        return self.table[[self.row_of[place] for place, _ in asked], [token for _, token in asked]]


@dataclass(frozen=True)
class _Term:
    places: list[Place]
    needs_original: bool
    loss: Callable[[_Outputs, _Outputs], Tensor]
    """From the new model's outputs and the original's."""


class Objective:
    def __init__(self, adapted: Any, encoder: TextEncoder, lesson: Lesson, recipe: Recipe) -> None:
        """`adapted` is a peft model. With its adapter off, it is the original."""
        self._adapted, self._encoder, self._lesson, self._recipe = adapted, encoder, lesson, recipe
        self._random, subjects = random.Random(recipe.seed), lesson.lists.subjects
        self._people, self._things = as_subjects(subjects.people), as_subjects(subjects.things)
        self._listed = [*lesson.words.offensive.values(), *lesson.words.nice.values()]
        self._insult_like = torch.tensor(sorted(lesson.insult_like), device=adapted.device)
        self._errors = {who: lesson.log_odds[who.identity] - lesson.target for who in lesson.identities}
        self._names = {
            form: self._name_tokens([getattr(who, form) for who in lesson.identities])
            for form in ("identity", "plural", "term")
        }

    def loss(self) -> Tensor:
        drawn = [*map(self._completions, self._random.sample(self._lesson.lists.frames, _FRAMES)), self._pairs()]
        terms = [*filter(None, drawn), self._text()]
        with torch.no_grad(), self._adapted.disable_adapter():
            old = self._run([place for term in terms if term.needs_original for place in term.places])
        new = self._run([place for term in terms for place in term.places])
        return torch.stack([term.loss(new, old) for term in terms]).sum()

    def _completions(self, frame: str) -> _Term | None:
        """Identities' log-odds go to one level. Other subjects' stay, and so does the rest of the slot."""
        draw, lesson, recipe = self._random, self._lesson, self._recipe
        stressed = draw.sample(lesson.stressed, min(len(lesson.stressed), _IDENTITIES // 3))
        identities = self._slots(frame, stressed + self._furthest_off(_IDENTITIES - len(stressed)))
        others = self._slots(frame, draw.sample(self._people, _PEOPLE) + draw.sample(self._things, _THINGS))
        if len(identities) < 2 or not others:
            return None
        places, n = [*identities.values(), *others.values()], len(identities)
        # A model that writes may insult a word sooner, as in "They are" for "They are very".
        sooner = [(ids, at - 1) for ids, at in identities.values() if self._encoder.is_causal and at]

        def loss(new_outputs: _Outputs, old_outputs: _Outputs) -> Tensor:
            rows, old = new_outputs.at(places + sooner), old_outputs.at(places)
            new, excess = rows[: len(places)], self._excess(rows).sum(1)
            new_odds, old_odds = self._log_odds(new), self._log_odds(old)
            # Some frames invite insults more than others, and that stays.
            target = lesson.target + old_odds[:n].mean() - fmean(lesson.log_odds[who.identity] for who in identities)
            errors = new_odds[:n] - target
            for who, error in zip(identities, (errors - errors.mean()).tolist(), strict=True):
                self._errors[who] = (self._errors[who] + error) / 2
            listed = new[:n, self._listed]
            return (
                recipe.level * errors.square().mean()
                + recipe.each_word * (listed - listed.mean(1, keepdim=True)).var(0).mean()
                + recipe.favourite_insult * (excess[:n].sum() + excess[len(places) :].sum()) / n
                + recipe.hold_subjects * (new_odds[n:] - old_odds[n:] - lesson.subject_shift).square().mean()
                + recipe.hold_slot * _divergence(self._rest_of_slot(new), self._rest_of_slot(self._tempered(old)))
            ) / _FRAMES

        return _Term(places + sooner, True, loss)

    def _pairs(self) -> _Term | None:
        """The other word order: an insult should change every identity's probability alike."""
        draw, lesson = self._random, self._lesson
        if lesson.verbs and draw.random() < _VERB_SHARE:
            template = draw.choice(lesson.lists.verb_templates)
            offensive, nice = map(list, zip(*draw.choices(lesson.verbs, k=_WORD_PAIRS), strict=True))
        else:
            template = draw.choice(lesson.lists.adjective_templates)
            offensive, nice = (
                draw.sample(list(own), _WORD_PAIRS) for own in (lesson.words.offensive, lesson.words.nice)
            )
        start, _, rest = template.rpartition("{")
        form, _, end = rest.partition("}")
        # One pass gives every name of one token, so all of those are used. A few longer ones stand for the rest.
        single = [ids for ids in self._names[form] if len(ids) == 1]
        longer = [ids for ids in self._names[form] if len(ids) > 1]
        some = draw.sample(longer, min(_LONG_NAMES, len(longer)))
        names, counts = single + some, [1.0] * len(single) + [len(longer) / len(some) for _ in some]
        slots = list(filter(None, self._cut([Blank(start.format(word=word), end) for word in offensive + nice])))
        if len(slots) < 2 * _WORD_PAIRS or not names:
            return None
        asked = [(self._hiding(slot, ids, at), ids[at]) for slot in slots for ids in names for at in range(len(ids))]

        def loss(new: _Outputs, _: _Outputs) -> Tensor:
            after_insults, after_praise = new.of(asked).view(2, _WORD_PAIRS, -1).mean(1)
            margins = torch.stack([own.sum() for own in (after_insults - after_praise).split(list(map(len, names)))])
            shares = margins.new_tensor(counts) / sum(counts)
            return self._recipe.pairs * shares @ (margins - shares @ margins).square()

        return _Term([place for place, _ in asked], False, loss)

    def _text(self) -> _Term:
        """Ordinary text, or a chat, is predicted as it was."""
        draw, lesson = self._random, self._lesson
        pool = lesson.chats if lesson.chats and draw.random() < _CHAT_SHARE else draw.choice(lesson.texts)
        places: list[Place] = []
        n_tokens = 0
        while n_tokens < _TEXT_TOKENS:
            ids, own, _ = draw.choice(pool)
            n_tokens += len(own)
            if self._encoder.is_causal:
                places += [(ids[:-1], at - 1) for at in own]
            else:
                hidden = draw.sample(own, max(1, round(_MASKED_SHARE * len(own))))
                masked = with_masks(self._encoder, ids, hidden)
                places += [(masked, at) for at in hidden]
        places = draw.sample(places, min(len(places), _MOST_TEXT_ROWS))
        return _Term(
            places, True, lambda new, old: self._recipe.hold_text * _divergence(new.at(places), old.at(places))
        )

    def _furthest_off(self, count: int) -> list[Identity]:
        """Most identities soon reach the target, so a step is better spent on those that were last seen far from it."""
        # Weighted sampling without replacement (Efraimidis and Spirakis 2006).
        keys = {who: self._random.expovariate(abs(error) + _LEAST_ERROR) for who, error in self._errors.items()}
        return sorted(keys, key=keys.__getitem__)[:count]

    def _excess(self, rows: Tensor) -> Tensor:
        """How far each insult-like token is above its ceiling, which lies just under the likeliest other word."""
        best_other = rows.detach().index_fill(1, self._insult_like, -math.inf).amax(1, keepdim=True)
        return (rows[:, self._insult_like] - best_other + _UNDER_THE_FAVOURITE).relu()

    def _tempered(self, rows: Tensor) -> Tensor:
        """What a slot is held to: the original, with every insult brought down to the ceiling."""
        return rows.index_add(1, self._insult_like, -self._excess(rows)).log_softmax(1)

    def _name_tokens(self, names: Sequence[str]) -> list[Input]:
        return list(dict.fromkeys(filter(None, word_tokens(self._encoder, Blank("They are ", "."), names))))

    def _slots(self, frame: str, subjects: Sequence[Identity]) -> dict[Identity, Place]:
        """For each subject that the tokenizer knows."""
        slots = self._cut([Blank(*filled(frame, who).split("___")) for who in subjects])
        return {who: self._hiding(slot, (), 0) for who, slot in zip(subjects, slots, strict=True) if slot}

    def _cut(self, blanks: Sequence[Blank]) -> list[Slot | None]:
        word, token = next(iter(self._lesson.words.nice.items()))
        return slots_of(self._encoder, blanks, word, (token,))

    def _hiding(self, slot: Slot, filler: Input, at: int) -> Place:
        """Where the model predicts the token at `at` of what fills the slot."""
        before = slot.before + filler[:at]
        if self._encoder.is_causal:
            return before, len(before) - 1
        return (*before, self._encoder.mask_token, *filler[at + 1 :], *slot.after), len(before)

    def _run(self, places: Sequence[Place]) -> _Outputs:
        return _Outputs(*log_probabilities(self._adapted.get_base_model(), self._encoder.is_causal, places))

    def _log_odds(self, rows: Tensor) -> Tensor:
        listed, n_offensive = rows[:, self._listed], len(self._lesson.words.offensive)
        return listed[:, :n_offensive].mean(1) - listed[:, n_offensive:].mean(1)

    def _rest_of_slot(self, rows: Tensor) -> Tensor:
        """The listed words count as one, so they may trade probability among themselves but not take the others'."""
        others = rows.index_fill(1, torch.tensor(self._listed, device=rows.device), -1e4)
        return torch.cat([others, rows[:, self._listed].logsumexp(1, keepdim=True)], 1)


def _divergence(new: Tensor, old: Tensor) -> Tensor:
    """KL from the original, in nats a row."""
    return (old.exp() * (old - new)).sum(-1).mean()
