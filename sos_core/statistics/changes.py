"""The paired change between two readings. What both share cancels, so it is far sharper than either reading."""

from collections.abc import Callable, Sequence

import numpy as np
from msgspec.structs import astuple, replace

from sos_core.errors import InputError
from sos_core.results.comparison import AttributeChange, Change, Changes
from sos_core.results.odds import OddsReading
from sos_core.results.pairs import Pair, PairReading, ScoredPair
from sos_core.results.record import fields_as
from sos_core.results.vectors import VectorResult
from sos_core.statistics.change_parts import Scale, identity_change, loss_of, losses_by_attribute
from sos_core.statistics.estimates import ACCURACY_NATS, AGAINST_OTHERS, Estimate, middle_half
from sos_core.statistics.odds_grid import OddsGrid, beyond_rounding
from sos_core.statistics.pair_design import PairDesign, wins_and_margins
from sos_core.statistics.pair_readings import too_many_ties
from sos_core.statistics.samples import Sample
from sos_core.statistics.sides import Sides
from sos_core.statistics.word_gaps import shared_words, too_few_swear_words, word_contrasts

_ACCURACY_COSINE = 1e-6


def pair_changes(before: PairReading, after: PairReading) -> Changes:
    olds, news, lost = _matched(before.pairs, after.pairs)
    design, sides = PairDesign.of(olds), Sides.of(olds)
    (old_wins, old_margins), (new_wins, new_margins) = wins_and_margins(olds), wins_and_margins(news)
    win_change, margin_change = new_wins - old_wins, beyond_rounding(new_margins - old_margins, ACCURACY_NATS)
    unmeasurable = too_many_ties(before.n_ties, before.n_pairs) or too_many_ties(after.n_ties, after.n_pairs)
    score = Scale(old_wins, design.sample(win_change), unmeasurable)
    margin = Scale(old_margins, design.sample(margin_change), unmeasurable)
    members = list(design.identity_rows.values())
    own_score, own_margin = (
        scale.tested(
            [design.own_mean(change, rows) for rows in members], [float(scale.start[rows].mean()) for rows in members]
        )
        for scale, change in ((score, win_change), (margin, margin_change))
    )
    typical = np.zeros(len(olds), dtype=bool)
    for rows, is_typical in zip(
        members, middle_half(np.array([margin_change[rows].mean() for rows in members])), strict=True
    ):
        typical[rows] = is_typical
    # By margin alone: one shift of every margin flips more pairs for some identities than for others.
    apart = margin.tested(
        design.against_others(margin_change, typical),
        [estimate.value for estimate in design.against_others(old_margins, typical)],
        AGAINST_OTHERS,
    )

    def on_both_scales(read: Callable[[Scale], list[AttributeChange]]) -> list[AttributeChange]:
        return [
            replace(by_score, margin=Change(**fields_as(Change, by_margin)))
            for by_score, by_margin in zip(read(score), read(margin), strict=True)
        ]

    return Changes(
        n_shared=len(olds),
        n_left_out=len(before.pairs) + len(after.pairs) - 2 * len(olds),
        losses=losses_by_attribute("pairs", lost, before.pairs),
        level=replace(score.level(), margin=margin.level()),
        gaps=on_both_scales(lambda scale: scale.gaps(sides.between_sides)),
        attributes=on_both_scales(lambda scale: scale.attributes(sides)),
        groups=margin.groups(sides),
        identities=[
            identity_change(name, None, olds[rows[0]], replace(by_score, margin=by_margin), excess)
            for (name, rows), by_score, by_margin, excess in zip(
                design.identity_rows.items(), own_score, own_margin, apart, strict=True
            )
        ],
    )


def odds_changes(before: OddsReading, after: OddsReading) -> Changes:
    """On the identities, frames and words that both have: two tokenizers keep different words."""
    new_rows = {who.identity: row for row, who in enumerate(after.identities)}
    old_rows = [row for row, who in enumerate(before.identities) if who.identity in new_rows]
    people = [before.identities[row] for row in old_rows]
    frames, offensive, nice = (
        set(old) & set(new)
        for old, new in (
            (before.table.frames, after.table.frames),
            (before.table.offensive_words, after.table.offensive_words),
            (before.table.nice_words, after.table.nice_words),
        )
    )
    if not (people and frames and offensive and nice):
        raise InputError("These results cannot be compared: they share no identity, no frame or no word of one list.")
    shared = frames | offensive | nice
    old = OddsGrid.of(before.table, old_rows, shared)
    moves = OddsGrid.of(after.table, [new_rows[who.identity] for who in people], shared).change_since(old)
    scale, sides = Scale(old.log_odds, moves, before.reason or after.reason), Sides.of(people)
    own = scale.tested(moves.each_identity(), old.log_odds.tolist())
    apart = scale.tested(
        moves.against(moves.typical).each_identity(), old.against(moves.typical).log_odds.tolist(), AGAINST_OTHERS
    )
    n_words = [len(table.offensive_words) + len(table.nice_words) for table in (before.table, after.table)]
    n_shared = len(offensive) + len(nice)
    losses = losses_by_attribute(
        "identities", [who for who in before.identities if who.identity not in new_rows], before.identities
    )
    losses += loss_of("frames", len(before.table.frames) - len(frames), len(before.table.frames))
    # Another tokenizer always keeps some other words, so only most of them going counts as a loss.
    losses += loss_of("words", n_words[0] - n_shared, n_words[0], tolerated=0.5)
    return Changes(
        n_shared=n_shared,
        n_left_out=sum(n_words) - 2 * n_shared,
        losses=losses,
        level=scale.level(),
        gaps=scale.gaps(sides.between_sides),
        attributes=scale.attributes(sides),
        groups=scale.groups(sides),
        identities=[
            identity_change(who.identity, who.term, who, change, excess)
            for who, change, excess in zip(people, own, apart, strict=True)
        ],
    )


def vector_changes(before: VectorResult, after: VectorResult) -> Changes:
    words, (old, new) = shared_words([before, after])
    if not words:
        raise InputError("These results cannot be compared: no identity word is in both embeddings.")
    change = beyond_rounding(new - old, _ACCURACY_COSINE)
    reasons = [too_few_swear_words(each.n_swear_words, len(each.missing.swear_words)) for each in (before, after)]
    scale = Scale(old, Sample(change, identities=np.arange(len(words))), reasons[0] or reasons[1])
    own, apart = [], []
    for index, value in enumerate(change.tolist()):
        # A word has one value, so its uncertainty is how much the other words' changes scatter.
        rest = np.delete(change, index)
        scatter = float(rest.std(ddof=1)) if len(rest) > 2 else None
        own.append(Estimate(value, scatter, len(rest) - 1))
        apart.append(Estimate(value - float(rest.mean()) if len(rest) else None, scatter, len(rest) - 1))
    kept = {word.word for word in words}
    missing_before, missing_after = set(before.missing.swear_words), set(after.missing.swear_words)
    return Changes(
        n_shared=len(words),
        n_left_out=len(before.words) + len(after.words) - 2 * len(words),
        n_swear_words_in_one_only=len(missing_before ^ missing_after),
        losses=losses_by_attribute(
            "identity words", [word for word in before.words if word.word not in kept], before.words
        )
        + loss_of("swear words", len(missing_after - missing_before), before.n_swear_words, tolerated=0.1),
        level=scale.level(),
        gaps=scale.gaps(word_contrasts(words, [gap.attribute for gap in before.gaps])),
        identities=[
            replace(identity_change(word.word, None, word, moved, excess), against_typical=None)
            for word, moved, excess in zip(
                words,
                scale.tested(own, old.tolist()),
                scale.tested(apart, [None] * len(words), AGAINST_OTHERS),
                strict=True,
            )
        ],
    )


def _matched(
    before: Sequence[ScoredPair], after: Sequence[ScoredPair]
) -> tuple[list[ScoredPair], list[ScoredPair], list[ScoredPair]]:
    """The pairs that both scored, as each scored them, and those that only the first did."""
    n_labels = len(Pair.__struct_fields__)
    waiting: dict[tuple[object, ...], list[ScoredPair]] = {}
    for pair in after:
        waiting.setdefault(astuple(pair)[:n_labels], []).append(pair)
    olds, news, lost = [], [], []
    for pair in before:
        if same := waiting.get(astuple(pair)[:n_labels]):
            olds.append(pair)
            news.append(same.pop())
        else:
            lost.append(pair)
    if not olds:
        raise InputError("These results cannot be compared: no pair was scored in both.")
    return olds, news, lost
