"""`pairs`: a set of pairs from templates and identities."""

from argparse import Namespace

from sos_app.cli.options import Commands, add_command, columns_option
from sos_app.cli.output import check_not_an_input, tell


def declare(commands: Commands) -> None:
    option = add_command(commands, "pairs", pairs, "build your own set of pairs", saves=False)
    option("--templates", required=True, metavar="FILE", help="columns profane and nice, with {column} placeholders")
    option(
        "--identities", required=True, metavar="FILE", help="columns identity, attribute, marginalised, and any others"
    )
    columns_option(option)
    option("-o", "--output", required=True, metavar="PAIRS.csv")


def pairs(arguments: Namespace) -> None:
    from sos_core.tables import check_table_place, write_table
    from sos_templates_dataset import build_pairs

    check_not_an_input(arguments.output, [arguments.templates, arguments.identities])
    rows = [
        pair.to_dict() for pair in build_pairs(arguments.templates, arguments.identities, columns=arguments.columns)
    ]
    check_table_place(arguments.output, "a set of pairs", list(rows[0]))
    write_table(arguments.output, rows)
    tell(f"Wrote {len(rows)} pairs to {arguments.output}.")
