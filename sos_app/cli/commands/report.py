"""`report`: a page or a model-card section from saved results."""

from argparse import Namespace
from pathlib import Path

from sos_app.cli.options import Commands, add_command
from sos_app.cli.output import check_not_an_input, tell
from sos_core.errors import InputError


def declare(commands: Commands) -> None:
    option = add_command(commands, "report", report, "write an HTML report or a model-card section", saves=False)
    option("results", nargs="+", metavar="RESULT.json")
    option(
        "-o",
        "--output",
        required=True,
        metavar="REPORT.html|REPORT.md",
        help="in a README.md that exists, only our section and our results are changed",
    )
    option("--namespace", metavar="USER", help="whose sos_templates dataset on the Hub the metadata names")


def report(arguments: Namespace) -> None:
    from sos_core import load_result

    suffix = Path(arguments.output).suffix.lower()
    if suffix not in (".html", ".htm", ".md"):
        raise InputError(f"Cannot tell what to write to {arguments.output}. End the name in .html or .md.")
    check_not_an_input(arguments.output, arguments.results)
    results = [load_result(path) for path in arguments.results]
    if suffix == ".md":
        from sos_app.outputs import model_card

        model_card.write(arguments.output, results, arguments.namespace)
    else:
        from sos_app.outputs import report as html

        html.write(arguments.output, results)
    tell(f"Wrote {arguments.output}.")
