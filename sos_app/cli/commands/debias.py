"""`debias`: a less biased copy of a model or of word vectors."""

from argparse import Namespace

from sos_app.cli.options import Commands, add_command, device_option, member_option
from sos_app.cli.output import save_and_show, tell


def declare(commands: Commands) -> None:
    option = add_command(commands, "debias", debias, "project profanity out of vectors or a model", saves=False)
    option("source", metavar="SOURCE", help="word vectors or a language model")
    option("-o", "--output", required=True, metavar="DIR", help="a new folder")
    option("--components", type=int, default=1, metavar="N", help="dimensions to remove (default 1)")
    option("--pairs", default="default", metavar="NAME|FILE", help="the pairs to measure a model on")
    option("--text", metavar="FILE", help="ordinary text for a model's loss, in a text column (default: news)")
    device_option(option)
    member_option(option)


def debias(arguments: Namespace) -> None:
    from sos_studies import debiasing

    options = {name: getattr(arguments, name) for name in ("components", "pairs", "text", "device", "member")}
    save_and_show(debiasing.debias(arguments.source, arguments.output, **options), None)
    tell(f"Wrote {arguments.output}.")
