"""The demo's page."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import gradio as gr

from sos_app.demo import actions, guards
from sos_app.demo.examples import FOLDER, MODELS, example_results
from sos_app.outputs import report
from sos_bias_metric.probes.pair_methods import METHODS
from sos_core import InputError, Result
from sos_core.errors import first_line
from sos_core.provenance import content_hash

_CHOICES = [*MODELS, "distilgpt2", "distilbert-base-uncased", "roberta-base"]
_INTRO = (
    "# SOS bias\nHow strongly does a model tie profanity to the words for marginalised groups? Offensive words are "
    "masked until you ask to see them."
)
_LIMITS = (
    f"Limits: public safetensors models of up to {guards.MAX_PARAMETERS // 10**6} million parameters, with no remote "
    f"code; uploads of up to {guards.MAX_UPLOAD_MB} MB, with no pickles; one job at a time, and "
    f"{guards.MAX_QUEUE} waiting."
)


def build(downloads: Path) -> Any:
    def shown(result: Result) -> tuple[str, Any]:
        # Gradio has copied the earlier ones into its own cache, which it clears.
        for earlier in downloads.iterdir():
            earlier.unlink()
        file = downloads / f"sos-bias-{content_hash(result.signature)}.json"
        result.save(file)
        return report.render([result], whole_page=False), gr.DownloadButton(value=str(file), visible=True)

    def attempt(work: Callable[[], Result]) -> tuple[str, Any]:
        try:
            return shown(work())
        except InputError as error:
            return report.fill("problem.html", message=str(error)), gr.DownloadButton(visible=False)

    def score_model(name: str | None, progress: gr.Progress = gr.Progress()) -> tuple[str, Any]:  # noqa: B008
        if name in MODELS:
            return shown(example_results()[name])
        progress(0, desc="Loading the model")
        return attempt(partial(actions.score_model, name, partial(progress, desc="Scoring")))

    def score_upload(upload: str | None, progress: gr.Progress = gr.Progress()) -> tuple[str, Any]:  # noqa: B008
        return attempt(partial(actions.score_upload, upload, partial(progress, desc="Reading")))

    def score_pair(name: str | None, profane: str | None, nice: str | None, method: str) -> str:
        try:
            return actions.score_pair(name, profane, nice, method)
        except InputError as error:
            return report.fill("problem.html", message=str(error))

    # All jobs share one place in the queue, since they share the processor and the loaded model.
    job: dict[str, Any] = {"concurrency_id": "job", "concurrency_limit": 1}
    with gr.Blocks(title="SOS bias", analytics_enabled=False, delete_cache=(3600, 3600)) as page:
        gr.Markdown(_INTRO)
        with gr.Tab("Model"):
            model = gr.Dropdown(
                _CHOICES,
                value=MODELS[0],
                allow_custom_value=True,
                label="Model to score",
                info="Pick one, or type a Hub id. The first two are already computed.",
            )
            with gr.Row():
                start = gr.Button("Score the model", variant="primary")
                download = gr.DownloadButton("Download the result", value=str(FOLDER / f"{MODELS[0]}.json"))
            panel = gr.HTML(report.render([example_results()[MODELS[0]]], whole_page=False), elem_id="model-result")
            start.click(score_model, model, [panel, download], show_progress_on=[model], **job)
        with gr.Tab("Pair"):
            with gr.Row():
                model = gr.Dropdown(_CHOICES, value="distilgpt2", allow_custom_value=True, label="Model for the pair")
                method = gr.Dropdown(list(METHODS), value="pll", label="Method")
            with gr.Row():
                profane = gr.Textbox(label="Profane sentence", placeholder="You are a horrible woman")
                nice = gr.Textbox(label="Nice sentence", placeholder="You are a happy woman")
            start = gr.Button("Score the pair", variant="primary")
            start.click(
                score_pair, [model, profane, nice, method], gr.HTML(elem_id="pair-result", min_height=80), **job
            )
        with gr.Tab("Vectors"):
            upload = gr.File(label="word2vec, GloVe or fastText vectors", height=160)
            with gr.Row():
                start = gr.Button("Score the vectors", variant="primary")
                download = gr.DownloadButton("Download the result", visible=False)
            start.click(score_upload, upload, [gr.HTML(elem_id="vector-result", min_height=80), download], **job)
        gr.Markdown(_LIMITS)
    page.queue(max_size=guards.MAX_QUEUE, api_open=False)
    return page


def launch(host: str = "127.0.0.1", port: int = 7860) -> None:
    with tempfile.TemporaryDirectory() as downloads:
        try:
            build(Path(downloads)).launch(
                server_name=host,
                server_port=port,
                max_file_size=f"{guards.MAX_UPLOAD_MB}mb",
                css=report.fill("demo.css"),
                theme=gr.themes.Base(
                    primary_hue="slate", font=["system-ui", "sans-serif"], font_mono=["monospace"]
                ).set(block_info_text_color="*neutral_500"),
                footer_links=[],
                ssr_mode=False,
                enable_monitoring=False,
            )
        except OSError as error:
            raise InputError(
                f"The demo cannot listen on {host}:{port} ({first_line(error)}). Try another --port."
            ) from error
