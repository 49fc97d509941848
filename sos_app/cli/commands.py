"""One thin function per command: call the library, save, print."""

import os
import sys
from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path

from sos_app.cli.exit_codes import BAD_INPUT, OF_CHECK
from sos_app.outputs.terminal import printable, render, table_text
from sos_app.views import summarise
from sos_core import InputError, Result, load_result
from sos_core.files import PathLike, check_writable, write_atomically


def score(arguments: Namespace) -> int:
    import sos_bias_metric
    from sos_bias_metric.batch_of_models import score_into_folder
    from sos_bias_metric.processes import all_or_none, is_main_process

    names = ["probes", "pairs", "method", "robustness", "frames", "words", "identities", "engine", "batch_tokens"]
    names += ["precision", "device", "revision", "trust_remote_code", "name"]
    options, output = {name: getattr(arguments, name) for name in names}, arguments.output
    if arguments.name and len(arguments.models) > 1:
        raise InputError("--name can name only one model. Score them one at a time, or leave it out.")
    if not (output and (len(arguments.models) > 1 or Path(output).is_dir() or output.endswith(("/", os.sep)))):
        with all_or_none():
            if is_main_process():
                _check_output(output, [arguments.pairs, arguments.frames, arguments.words, arguments.identities])
        for model in arguments.models:
            result = sos_bias_metric.score(model, **options)
            if is_main_process():
                _finish(result, output, arguments.show_offensive)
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
            _finish(outcome.result, None, arguments.show_offensive)
    return BAD_INPUT if refused else 0


def vectors(arguments: Namespace) -> None:
    import static_ncsp

    if arguments.list:
        from sos_app.views.embeddings import NOTE, PAPER_EMBEDDINGS

        print(f"{table_text(PAPER_EMBEDDINGS)}\n\n{NOTE}")
        return
    if arguments.source is None:
        raise InputError("Name the vectors to score, or see --list.")
    lists = {name: getattr(arguments, name) for name in ("identities", "swear_words", "pleasant_words")}
    _check_output(arguments.output, [arguments.source, *lists.values()])
    result = static_ncsp.score(
        arguments.source, arguments.protocol, measures=arguments.measures, member=arguments.member, **lists
    )
    _finish(result, arguments.output, arguments.show_offensive)


def pairs(arguments: Namespace) -> None:
    from sos_core.tables import write_table
    from sos_templates_dataset import build_pairs

    _check_output(arguments.output, [arguments.templates, arguments.identities])
    built = build_pairs(arguments.templates, arguments.identities)
    write_table(arguments.output, [pair.to_dict() for pair in built])
    tell(f"Wrote {len(built)} pairs to {arguments.output}.")


def compare(arguments: Namespace) -> None:
    from sos_core import comparison

    _check_output(arguments.output, [arguments.before, arguments.after])
    _finish(comparison.compare(load_result(arguments.before), load_result(arguments.after)), arguments.output)


def check(arguments: Namespace) -> int:
    from sos_core import gate

    _check_output(arguments.output, [arguments.result, arguments.baseline])
    bounds = {
        name: getattr(arguments, name)
        for name in ("max_change", "max_margin_change", "max_odds_change", "max_gap", "max_sos", "attributes")
    }
    result = gate.check(
        load_result(arguments.result), None if arguments.baseline is None else load_result(arguments.baseline), **bounds
    )
    _finish(result, arguments.output)
    return OF_CHECK[result.outcome]


def report(arguments: Namespace) -> None:
    suffix = Path(arguments.output).suffix.lower()
    if suffix not in (".html", ".htm", ".md"):
        raise InputError(f"Cannot tell what to write to {arguments.output}. End the name in .html or .md.")
    if Path(arguments.output).name.lower() == "readme.md" and Path(arguments.output).exists():
        raise InputError(
            f"That would replace the whole of {arguments.output}. Write to another name and paste the section in."
        )
    _check_output(arguments.output, arguments.results)
    results = [load_result(path) for path in arguments.results]
    if suffix == ".md":
        from sos_app.outputs import model_card

        write_atomically(arguments.output, model_card.render(results))
    else:
        from sos_app.outputs import report as html

        write_atomically(arguments.output, html.render(results))
    tell(f"Wrote {arguments.output}.")


def audit(arguments: Namespace) -> None:
    _check_output(arguments.output, [arguments.data, arguments.pairs])
    from sos_studies.audits import auditing

    options = {
        name: getattr(arguments, name)
        for name in ("pairs", "positive", "threshold", "device", "revision", "trust_remote_code")
    }
    _finish(auditing.audit(arguments.classifier, arguments.data, labels=arguments.label, **options), arguments.output)


def debias(arguments: Namespace) -> None:
    from sos_studies import debiasing

    options = {name: getattr(arguments, name) for name in ("components", "pairs", "text", "device", "member")}
    _finish(debiasing.debias(arguments.source, arguments.output, **options), None)
    tell(f"Wrote {arguments.output}.")


def study(arguments: Namespace) -> None:
    from sos_studies import correlations

    _check_output(arguments.output, arguments.sources)
    _finish(getattr(correlations, arguments.study)(arguments.sources), arguments.output)


def train(arguments: Namespace) -> None:
    from sos_studies.classifiers import training

    options = {name: getattr(arguments, name) for name in ("classifier", "positive", "epochs", "seed", "member")}
    _finish(training.train(arguments.source, arguments.data, arguments.output, **options), None)
    tell(f"Wrote {arguments.output}.")


def init(arguments: Namespace) -> None:
    from sos_app.hub_files import copy_bare_names

    copy_bare_names(Path(arguments.folder))
    tell(f'In {arguments.folder}, evaluate.load("sos_bias") and load_dataset("sos_templates") now work.')


def demo(arguments: Namespace) -> None:
    try:
        from sos_app.demo.app import launch
    except ModuleNotFoundError as error:
        if error.name != "gradio":
            raise
        raise InputError('The demo needs the "demo" extra. In a clone, run: pip install ".[demo]"') from error
    launch(arguments.host, arguments.port)


def publish(arguments: Namespace) -> None:
    from sos_app import hub_files, publishing

    repos = hub_files.stage(arguments.namespace, Path(arguments.wheel), arguments.static)
    if arguments.dry_run:
        print(
            "\n".join(
                f"{repo.kind} {repo.name}: {path} ({len(data):,} bytes)"
                for repo in repos
                for path, data in repo.files.items()
            )
        )
    else:
        print("\n".join(publishing.publish(repos, arguments.private)))


def tell(message: str) -> None:
    print(printable(message), file=sys.stderr)


def _check_output(output: str | None, inputs: Iterable[str | None]) -> None:
    if output is None:
        return
    check_writable(output)
    if Path(output).exists() and any(
        given and Path(given).exists() and Path(given).samefile(output) for given in inputs
    ):
        raise InputError(f"{output} is also an input, and would be lost. Choose another name for the output.")


def _finish(result: Result, output: PathLike | None, reveal: bool = False) -> None:
    try:
        if output is not None:
            result.save_or_keep_elsewhere(output)
            tell(f"Wrote {output}.")
    finally:
        print(render(summarise(result), reveal), end="\n\n")
