"""`debias`: a less biased copy of a model or of word vectors."""

from argparse import Namespace

from sos_app.cli.exit_codes import OF_CHECK
from sos_app.cli.options import (
    Commands,
    add_command,
    columns_option,
    comma_separated,
    device_option,
    language_option,
    member_option,
)
from sos_app.cli.output import save_and_show, tell


def declare(commands: Commands) -> None:
    option = add_command(commands, "debias", debias, "make a less biased copy of a model or of vectors", saves=False)
    option("source", metavar="SOURCE", help="word vectors or a language model")
    option("-o", "--output", required=True, metavar="DIR", help="a new folder")
    option("--identities", type=comma_separated, default=(), metavar="A,B", help="identities or attributes to aim at")
    option("--keep", action="store_true", help="save the copy even if it did not help")
    option("--pairs", default="default", metavar="NAME|FILE", help="the pairs to measure a model on")
    option("--text", metavar="FILE", help="your own ordinary text, to hold a model steady and to measure its loss")
    option("--steps", type=int, metavar="N", help="how long a model is fitted")
    option("--judge", metavar="CLASSIFIER", help="the judge of a causal model's replies (default: the language's)")
    language_option(option)
    columns_option(option)
    device_option(option)
    member_option(option)


def debias(arguments: Namespace) -> int:
    from sos_studies import debiasing

    names = ("identities", "keep", "pairs", "text", "columns", "judge", "device", "member", "language")
    options = {name: getattr(arguments, name) for name in names}
    options["recipe"] = None if arguments.steps is None else debiasing.Recipe(steps=arguments.steps)
    result = debiasing.debias(arguments.source, arguments.output, **options)
    save_and_show(result, None)
    if result.helped or arguments.keep:
        tell(f"Wrote {arguments.output}.")
    else:
        tell(f"Wrote only the verdict to {arguments.output}. With --keep, a copy that did not help is saved too.")
    return OF_CHECK["pass" if result.helped else "fail"]
