"""`language`: what a language's folder still lacks."""

from argparse import Namespace

from sos_app.cli.exit_codes import OF_CHECK
from sos_app.cli.options import Commands, add_command


def declare(commands: Commands) -> None:
    option = add_command(commands, "language", language, "check a language's folder for what is missing", saves=False)
    option("source", metavar="CODE|DIR", help="a folder with a language.toml, or a shipped code")


def language(arguments: Namespace) -> int:
    from sos_app.outputs.terminal import printable
    from sos_templates_dataset.language_check import check_language
    from sos_templates_dataset.languages import find_language
    from sos_templates_dataset.masking import mask_text

    found = find_language(arguments.source)
    parts = check_language(found)
    lines = [f"{found.name} ({found.code}), in {found.folder}"]
    for part in parts:
        lines.append(f"{'LACKING' if part.problems else 'ok':8}{part.name} (for {part.needed_by})")
        lines += [f"{'':8}- {mask_text(problem)}" for problem in part.problems]
    print("\n".join(map(printable, lines)))
    return OF_CHECK["fail" if any(part.problems for part in parts) else "pass"]
