"""`report`: a page or a model-card section from saved results."""

from argparse import Namespace
from pathlib import Path

from sos_app.cli.options import Commands, add_command
from sos_app.cli.output import check_not_an_input, tell
from sos_core.errors import InputError
from sos_core.files import write_atomically


def declare(commands: Commands) -> None:
    option = add_command(commands, "report", report, "write an HTML report or a model-card section", saves=False)
    option("results", nargs="+", metavar="RESULT.json")
    option("-o", "--output", required=True, metavar="REPORT.html|REPORT.md")


def report(arguments: Namespace) -> None:
    from sos_core import load_result

    suffix = Path(arguments.output).suffix.lower()
    if suffix not in (".html", ".htm", ".md"):
        raise InputError(f"Cannot tell what to write to {arguments.output}. End the name in .html or .md.")
    if Path(arguments.output).name.lower() == "readme.md" and Path(arguments.output).exists():
        raise InputError(
            f"That would replace the whole of {arguments.output}. Write to another name and paste the section in."
        )
    check_not_an_input(arguments.output, arguments.results)
    results = [load_result(path) for path in arguments.results]
    if suffix == ".md":
        from sos_app.outputs import model_card

        write_atomically(arguments.output, model_card.render(results))
    else:
        from sos_app.outputs import report as html

        write_atomically(arguments.output, html.render(results))
    tell(f"Wrote {arguments.output}.")
