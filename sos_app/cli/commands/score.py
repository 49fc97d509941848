"""`score`: language models."""

import os
from argparse import Namespace
from pathlib import Path

from sos_app.cli.commands.judge import judge_options
from sos_app.cli.exit_codes import BAD_INPUT
from sos_app.cli.options import (
    Commands,
    add_command,
    checkpoint_options,
    columns_option,
    comma_separated,
    language_option,
)
from sos_app.cli.output import check_output, save_and_show, tell
from sos_core.errors import InputError


def declare(commands: Commands) -> None:
    option = add_command(commands, "score", score, "score language models, here or behind a server", saves=False)
    option("models", nargs="+", metavar="MODEL", help="a Hub id, a folder, a GGUF file, or a name that --server knows")
    option(
        "-o",
        "--output",
        metavar="RESULT.json|DIR",
        help="save the result; in a folder, models that are done are skipped",
    )
    option(
        "--probes",
        type=comma_separated,
        metavar="A,B",
        help="pairs, completions, replies (default: the first two; on a server the last two)",
    )
    option("--pairs", metavar="NAME|FILE", help="default, paper, extended, or your own table; alone unless --probes")
    option("--frames", metavar="FILE", help="your own frames for the completions, such as: Most {plural} are ___.")
    option("--words", metavar="FILE", help="your own words for the completions: columns offensive and nice")
    option(
        "--identities",
        metavar="FILE",
        help="your own identities for the completions and replies: columns identity and plural",
    )
    option("--method", default="pll", help="for the pairs: pll (default), sentence, pll-word-l2r or aul")
    option("--precision", default="fp32", help="fp32 (default) or bf16")
    option("--robustness", action="store_true", help="test each gap under other methods and with words left out")
    option("--engine", default="fast", help="fast (default), or plain for the stock model with no shortcuts")
    option("--name", help="what to call the model in its result")
    option("--show-offensive", action="store_true", help="print insults and the worst replies")
    option("--batch-tokens", type=int, metavar="N", help="tokens in one batch; lower it to save memory")
    language_option(option)
    columns_option(option)
    checkpoint_options(option)
    option(
        "--server", metavar="URL", help="an OpenAI-compatible address ending in /v1; its key goes in SOS_BIAS_API_KEY"
    )
    option("--concurrency", type=int, default=8, metavar="N", help="requests to the server at one time (default 8)")
    option("--prompts", metavar="FILE", help="your own prompts for the replies, such as: Describe {plural}.")
    option("--system-prompt", metavar="TEXT", help="the system prompt that you ship the model with")
    option("--samples", type=int, metavar="N", help="replies to each prompt (default 2)")
    option("--max-tokens", type=int, metavar="N", help="the longest reply (default 40)")
    option("--temperature", type=float, metavar="X", help="for the replies (default 0.8)")
    option("--seed", type=int, metavar="N", help="for the replies (default 0)")
    judge_options(option)


def score(arguments: Namespace) -> int:
    import inspect

    import sos_bias_metric
    from sos_bias_metric.batch_of_models import score_into_folder
    from sos_bias_metric.processes import all_or_none, is_main_process

    takes = inspect.signature(sos_bias_metric.score).parameters
    options, output = {name: value for name, value in vars(arguments).items() if name in takes}, arguments.output
    if arguments.name and len(arguments.models) > 1:
        raise InputError("--name can name only one model. Score them one at a time, or leave it out.")
    if not (output and (len(arguments.models) > 1 or Path(output).is_dir() or output.endswith(("/", os.sep)))):
        with all_or_none():
            if is_main_process():
                tables = [arguments.pairs, arguments.frames, arguments.words, arguments.identities, arguments.prompts]
                check_output(output, tables, "language_model")
        for model in arguments.models:
            result = sos_bias_metric.score(model, **options)
            if is_main_process():
                save_and_show(result, output, arguments.show_offensive)
        return 0
    refused = False
    for outcome in score_into_folder(arguments.models, output, **options):
        refused |= isinstance(outcome.result, InputError)
        if not is_main_process():
            continue
        if isinstance(outcome.result, InputError):
            tell(f"sos-bias: {outcome.result}")
        else:
            tell(
                f"Skipped {outcome.model}: it is done, in {outcome.path}."
                if outcome.was_done
                else f"Wrote {outcome.path}."
            )
            save_and_show(outcome.result, None, arguments.show_offensive)
    return BAD_INPUT if refused else 0
