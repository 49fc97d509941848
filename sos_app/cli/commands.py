"""One thin function per command: call the library, save, print."""

import os
import sys
import tempfile
from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path

from sos_app.outputs.terminal import printable, render, table_text
from sos_app.views import summarise
from sos_core import InputError, Result, load_result
from sos_core.files import PathLike, check_writable, write_atomically

_CHECK_CODES = {"pass": 0, "fail": 1, "inconclusive": 3}


def score(arguments: Namespace) -> int:
    import sos_bias_metric
    from sos_bias_metric.devices import is_main_process

    names = ("pairs", "method", "precision", "device", "revision", "trust_remote_code", "batch_tokens", "robustness")
    options, output = {name: getattr(arguments, name) for name in names}, arguments.output
    into_folder = output and (len(arguments.models) > 1 or Path(output).is_dir() or output.endswith(("/", os.sep)))
    if into_folder:
        from sos_bias_metric.many import score_into_folder

        outcomes = score_into_folder(arguments.models, output, **options)
    else:
        _check_output(output, [arguments.pairs])
        outcomes = ((model, sos_bias_metric.score(model, **options), False) for model in arguments.models)
    code = 0
    for model, outcome, was_done in outcomes:
        if isinstance(outcome, InputError):
            tell(f"sos-bias: {outcome}")
            code = 2
        elif is_main_process():
            if was_done:
                tell(f"Skipped {model}: it is already done.")
            _finish(outcome, None if into_folder else output)
    return code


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
        for name in ("max_change", "max_margin_change", "max_gap", "max_sos", "attributes")
    }
    result = gate.check(
        load_result(arguments.result), None if arguments.baseline is None else load_result(arguments.baseline), **bounds
    )
    _finish(result, arguments.output)
    return _CHECK_CODES[result.outcome]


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
    from sos_studies import auditing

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
    from sos_studies import training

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
            _save(result, output)
    finally:
        print(render(summarise(result), reveal), end="\n\n")


def _save(result: Result, output: PathLike) -> None:
    """If the place has failed since it was checked, the long work is kept somewhere else."""
    try:
        result.save(output)
    except InputError as error:
        try:
            result.save(spare := Path(tempfile.mkdtemp(prefix="sos-bias-")) / Path(output).name)
        except (InputError, OSError):
            raise error from None
        raise InputError(f"{error} The result is kept in {spare}.") from error
