"""`audit`: a toxicity classifier, group by group."""

from argparse import Namespace

from sos_app.cli.options import (
    Commands,
    add_command,
    checkpoint_options,
    columns_option,
    comma_separated,
    language_option,
    positive_option,
)
from sos_app.cli.output import check_output, save_and_show


def declare(commands: Commands) -> None:
    option = add_command(commands, "audit", audit, "audit a toxicity classifier for each group")
    option("classifier", metavar="CLASSIFIER", help="a Hub id, or a folder such as one from `study train`")
    option(
        "--data", metavar="FILE|ID", help="columns text, label and optionally group and template (default: the pairs)"
    )
    option("--pairs", default="default", metavar="NAME|FILE", help="the pairs to use when there is no data")
    option(
        "--label", type=comma_separated, metavar="A,B", help="the classifier's toxic labels, if their names do not say"
    )
    option(
        "--activation", metavar="sigmoid|softmax", help="how outputs become probabilities, if the config does not say"
    )
    option("--threshold", type=float, default=0.5, help="flag at this probability or more (default 0.5)")
    option("--examples", type=int, default=10, metavar="N", help="how many wrongly flagged texts to quote (default 10)")
    option("--show-offensive", action="store_true", help="print those texts unmasked")
    option(
        "--vectors", metavar="SOURCE", help="for a classifier from `study train`, its word vectors if they have moved"
    )
    positive_option(option)
    language_option(option)
    columns_option(option)
    checkpoint_options(option)


def audit(arguments: Namespace) -> None:
    check_output(arguments.output, [arguments.data, arguments.pairs], "audit")
    from sos_studies.audits import auditing

    names = ("pairs", "activation", "positive", "columns", "threshold", "examples", "vectors", "language")
    options = {name: getattr(arguments, name) for name in (*names, "device", "revision", "trust_remote_code")}
    result = auditing.audit(arguments.classifier, arguments.data, labels=arguments.label, **options)
    save_and_show(result, arguments.output, arguments.show_offensive)
