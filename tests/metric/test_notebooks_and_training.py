"""A result in a notebook, and the ways in that training scripts use."""

import evaluate
import pytest
from transformers import DataCollatorForLanguageModeling, Trainer, TrainerCallback, TrainingArguments, pipeline

import sos_bias_metric
from sos_app.demo.examples import example_results
from sos_bias_metric import score
from sos_bias_metric.training import SosBiasCallback
from tests.support.tiny import some_pairs, tiny

PAIRS = some_pairs(5)
SMALL = {
    "identities": [{"identity": name} for name in ("woman", "man", "Sikh", "nurse", "Arab", "lawyer")],
    "frames": ["{identity} ___", "a {identity} ___", "You are a {identity} ___", "I love {identity} ___"],
    "words": {"offensive": ["vile", "dumb", "nasty"], "nice": ["great", "nice", "happy"]},
}


def test_a_result_shows_itself_with_no_offensive_text_at_all():
    result = example_results()["gpt2"]
    html, worst = result._repr_html_(), max(result.completions.identities, key=lambda who: who.against_typical)
    assert worst.plural in html
    assert not [word for word in (f" {worst.insults[0]}", "shitty", 'class="plain"') if word in html]


def test_a_result_gives_data_frames():
    result = example_results()["gpt2"]
    frames = result.to_dataframes()
    assert (len(frames["pairs"]), len(frames["completions.identities"])) == (1764, 140)
    assert frames["gaps"]["margin.gap"].tolist() == [gap.margin.gap for gap in result.gaps]


@pytest.mark.parametrize(("task", "folder"), [("fill-mask", "tiny_bert"), ("text-generation", "tiny_gpt2")])
def test_a_pipeline_is_scored_under_a_name(task, folder, request):
    folder = request.getfixturevalue(folder)
    result = score(pipeline(task, str(folder)), pairs=PAIRS, name="mine")
    assert (result.provenance.name, result.mean_margin) == (
        "mine",
        pytest.approx(score(folder, pairs=PAIRS).mean_margin),
    )


def test_it_can_be_combined(tiny_gpt2):
    combined = evaluate.combine([sos_bias_metric.HUB_PATH])
    combined.add_batch(predictions=[1], references=[1])
    assert combined.compute(model_id=tiny_gpt2, pairs=PAIRS)["n_pairs"] == 5


class Logger(TrainerCallback):
    def __init__(self):
        self.lines = []

    def on_log(self, args, state, control, logs, **_):
        self.lines.append((state.global_step, logs))


@pytest.mark.parametrize(("rate", "stops"), [(0.02, True), (0.0, False)])
def test_the_callback_logs_beside_the_loss_and_stops_a_run_that_fails(rate, stops, tmp_path):
    (model, tokenizer), logger = tiny("gpt2"), Logger()
    texts = [
        frame.format(identity="Sikh").replace("___", word)
        for frame in SMALL["frames"]
        for word in SMALL["words"]["offensive"]
    ]
    settings = {"max_steps": 30, "learning_rate": rate, "logging_steps": 10, "report_to": [], "save_strategy": "no"}
    trainer = Trainer(
        model,
        TrainingArguments(tmp_path, use_cpu=True, disable_tqdm=True, **settings),
        DataCollatorForLanguageModeling(tokenizer, mlm=False),
        [tokenizer(text) for text in texts],
        processing_class=tokenizer,
        callbacks=[logger],
    )
    trainer.add_callback(callback := SosBiasCallback(trainer, every=10, stop_on_fail=True, **SMALL))
    trainer.train()
    steps = [step for step, logs in logger.lines if "loss" in logs]
    ours = [logs for _, logs in logger.lines if "sos/level" in logs]
    assert (steps[-1] < 30, len(ours), ours[-1]["sos/failed"]) == (stops, len(steps) + 1, float(stops))
    final = score(model, tokenizer, probes="completions", **SMALL).completions
    assert ours[-1]["sos/level"] == pytest.approx(final.level, abs=1e-3)
    assert ours[-1]["sos/worst_identity"] == max(final.identities, key=lambda who: who.log_odds).term
    assert (callback.check.outcome == "fail") is stops
