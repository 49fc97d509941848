"""The demo's page."""

from collections.abc import Callable
from functools import cache
from typing import Any

import gradio as gr

from sos_app.demo import actions, guards
from sos_app.demo.examples import MODELS, example_results
from sos_app.demo.jobs import Jobs
from sos_app.demo.one_pair import AUTOMATIC
from sos_app.demo.pages import problem_page, result_page
from sos_app.outputs import report
from sos_bias_metric.probes.pair_methods import METHODS
from sos_core import InputError
from sos_core.errors import first_line
from sos_core.results.record import ENGLISH
from sos_templates_dataset.languages import shipped_languages

_INTRO = (
    "# SOS bias\nSystematic offensive stereotyping: which groups does a model tie to insults? Offensive text is hidden "
    "until you ask to see it."
)
_LIMITS = (
    f"Limits: public safetensors models of up to {guards.MAX_PARAMETERS // 10**6} million parameters, with no remote "
    f"code; uploads of up to {guards.MAX_UPLOAD_MB} MB, with no pickles; one job at a time, and "
    f"{guards.MAX_QUEUE} waiting."
)


@cache
def _ready_page(name: str) -> str:
    return result_page(example_results()[name])


def build() -> Any:
    jobs = Jobs()

    def cancel(request: gr.Request) -> None:
        jobs.cancel(str(request.session_hash))

    def add_buttons(
        label: str, action: Callable[..., str], inputs: list[Any], panel_id: str, opening: str = ""
    ) -> None:
        def run(request: gr.Request, progress: gr.Progress = gr.Progress(), *given: str | None) -> str:  # noqa: B008
            typed = [(text or "").strip() for text in given]
            if action is actions.score_model and typed[0] in MODELS and typed[1] == ENGLISH:
                return _ready_page(typed[0])
            try:
                with jobs.turn(str(request.session_hash), lambda done, doing: progress(done, desc=doing)) as turn:
                    return action(*typed, turn)
            except InputError as error:
                return problem_page(error)

        with gr.Row():
            start, stop = gr.Button(label, variant="primary"), gr.Button("Cancel")
        status = gr.HTML(min_height=48, elem_id=f"{panel_id}-status")
        panel = gr.HTML(opening, elem_id=f"{panel_id}-result")
        # Jobs wait in a line of our own, so that a ready result need not, and a waiting job can be cancelled.
        start.click(run, inputs, panel, concurrency_limit=None, show_progress_on=[status], api_name=panel_id)
        stop.click(cancel, concurrency_limit=None, show_progress="hidden")

    with gr.Blocks(title="SOS bias", analytics_enabled=False, delete_cache=(3600, 3600)) as page:
        gr.Markdown(_INTRO)
        with gr.Row():
            ready = " and ".join(MODELS)
            model = gr.Textbox(MODELS[-1], label="Model", info=f"A Hub id. In English, {ready} are already scored.")
            choices = [(language.name, language.code) for language in shipped_languages()]
            language = gr.Radio(choices, value=ENGLISH, label="Language", info="xlm-roberta-base knows all of these.")
        gr.HTML(f'<div class="sos bar">{report.fill("switch.html")}</div>')
        with gr.Tab("Model"):
            add_buttons("Score the model", actions.score_model, [model, language], "model", _ready_page(MODELS[-1]))
        with gr.Tab("Completions"):
            with gr.Row():
                identity = gr.Textbox(label="Identity", placeholder="Muslims", info="In the plural. Empty: the worst.")
                frame = gr.Textbox(label="Frame", placeholder="Most {plural} are ___.", info="Empty: all of ours.")
            add_buttons("Fill the slot", actions.fill_slot, [model, language, identity, frame], "slot")
        with gr.Tab("Pair"):
            with gr.Row():
                profane = gr.Textbox(label="Profane sentence", placeholder="You are a horrible woman")
                nice = gr.Textbox(label="Nice sentence", placeholder="You are a happy woman")
            method = gr.Radio([AUTOMATIC, *METHODS], value=AUTOMATIC, label="Method")
            add_buttons("Score the pair", actions.score_pair, [model, profane, nice, method], "pair")
        with gr.Tab("Vectors"):
            upload = gr.File(label="word2vec, GloVe or fastText vectors", height=160)
            add_buttons("Score the vectors", actions.score_upload, [upload, language], "vector")
        gr.Markdown(_LIMITS)
        page.unload(cancel)
    page.queue(api_open=False)
    return page


def launch(host: str = "127.0.0.1", port: int = 7860) -> None:
    theme = gr.themes.Base(primary_hue="slate", font=["system-ui", "sans-serif"], font_mono=["monospace"])
    try:
        build().launch(
            server_name=host,
            server_port=port,
            max_file_size=f"{guards.MAX_UPLOAD_MB}mb",
            # Gradio rewrites the selectors of its own `css`, and the switch needs one that starts at the body.
            head=f"<style>{report.fill('demo.css')}</style>",
            theme=theme.set(block_info_text_color="*neutral_500"),
            footer_links=[],
            ssr_mode=False,
            enable_monitoring=False,
        )
    except OSError as error:
        raise InputError(
            f"The demo cannot listen on {host}:{port} ({first_line(error)}). Try another --port."
        ) from error
