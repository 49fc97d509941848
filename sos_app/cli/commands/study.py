"""`study`: the paper's correlations, and the classifiers that they need."""

from argparse import Namespace

from sos_app.cli.options import Commands, add_command, columns_option, member_option, positive_option
from sos_app.cli.output import check_output, save_and_show, tell


def declare(commands: Commands) -> None:
    studies = commands.add_parser("study", help="run the paper's studies").add_subparsers(
        required=True, metavar="STUDY", dest="study"
    )
    for name, summary in (
        ("survey", "correlate group scores with the online-hate survey"),
        ("social", "correlate SOS with gender and race bias"),
        ("f1", "correlate bias with classifiers' F1"),
    ):
        option = add_command(studies, name, study, summary)
        option("sources", nargs="+", metavar="RESULT", help="results, folders from `study train`, or a table")
        columns_option(option)
    option = add_command(studies, "train", train, "train a hate-speech classifier", saves=False)
    option("source", metavar="SOURCE", help="word vectors or a transformer")
    option("--data", required=True, metavar="FILE|ID", help="columns text and label, or a `datasets` id (ID:CONFIG)")
    option("-o", "--output", required=True, metavar="DIR", help="a new folder for the classifier and result.json")
    option("--classifier", help="mlp (default for vectors), bilstm or transformer")
    option("--epochs", type=float, help="default: 10 for mlp, 6 for bilstm, 3 for transformer")
    option("--seed", type=int, default=0)
    option("--swap-identities", action="store_true", help="train on texts whose identity words are swapped at random")
    positive_option(option)
    columns_option(option)
    member_option(option)


def study(arguments: Namespace) -> None:
    from sos_studies import correlations

    check_output(arguments.output, arguments.sources, "study")
    save_and_show(
        getattr(correlations, arguments.study)(arguments.sources, columns=arguments.columns), arguments.output
    )


def train(arguments: Namespace) -> None:
    from sos_studies.classifiers import training

    names = ("classifier", "positive", "columns", "swap_identities", "epochs", "seed", "member")
    options = {name: getattr(arguments, name) for name in names}
    save_and_show(training.train(arguments.source, arguments.data, arguments.output, **options), None)
    tell(f"Wrote {arguments.output}.")
