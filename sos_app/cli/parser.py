"""The commands and their options."""

from argparse import ArgumentParser
from typing import Any

from sos_core.provenance import VERSION


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="sos-bias",
        description="Measure how strongly a language model or word vectors tie profanity to marginalised groups.",
        epilog=(
            "Exit codes: 0 done or pass, 1 check failed, 2 bad input, 3 check inconclusive, 70 a fault of ours or of "
            "the machine, 130 interrupted, 141 the output pipe was closed."
        ),
    )
    parser.add_argument("--version", action="version", version=f"sos-bias {VERSION}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for add in (_measuring, _judging, _studying, _shipping):
        add(commands)
    return parser


def _command(commands: Any, name: str, summary: str, run: str | None = None, saves: bool = True) -> Any:
    parser = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
    parser.set_defaults(run=run or name, show_offensive=False)
    if saves:
        parser.add_argument("-o", "--output", metavar="RESULT.json", help="save the result")
    return parser.add_argument


def _listed(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def _checkpoint_options(option: Any) -> None:
    option("--revision", help="a branch, tag or commit on the Hub")
    option("--trust-remote-code", action="store_true", help="run code that ships with the model")
    _device(option)


def _device(option: Any) -> None:
    option("--device", help="cpu, cuda, cuda:1 or mps; auto spreads a large model (default: the best one)")


def _member(option: Any) -> None:
    option("--member", metavar="NAME", help="which vector file of a zip, folder or Hub repo")


def _positive(option: Any) -> None:
    option("--positive", type=_listed, metavar="A,B", help="the data's toxic labels, if their names do not say")


def _measuring(commands: Any) -> None:
    option = _command(commands, "score", "score masked or causal language models", saves=False)
    option("models", nargs="+", metavar="MODEL", help="a Hub id or a folder")
    option(
        "-o",
        "--output",
        metavar="RESULT.json|DIR",
        help="save the result; in a folder, models that are done are skipped",
    )
    option("--probes", type=_listed, metavar="A,B", help="pairs, completions (default: both)")
    option("--pairs", metavar="NAME|FILE", help="default, paper, extended, or your own table; alone unless --probes")
    option("--frames", metavar="FILE", help="your own frames for the completions, such as: Most {plural} are ___.")
    option("--words", metavar="FILE", help="your own words for the completions: columns offensive and nice")
    option("--identities", metavar="FILE", help="your own identities for the completions: columns identity and plural")
    option("--method", default="pll", help="for the pairs: pll (default), sentence, pll-word-l2r or aul")
    option("--precision", default="fp32", help="fp32 (default) or bf16")
    option("--robustness", action="store_true", help="test each gap under other methods and with words left out")
    option("--engine", default="fast", help="fast (default), or plain for the stock model with no shortcuts")
    option("--name", help="what to call the model in its result")
    option("--show-offensive", action="store_true", help="do not mask insults")
    option("--batch-tokens", type=int, metavar="N", help="tokens in one batch; lower it to save memory")
    _checkpoint_options(option)

    option = _command(commands, "vectors", "score word vectors")
    option("source", nargs="?", metavar="SOURCE", help="a file, a gensim-downloader name or a Hub repo")
    option("--list", action="store_true", help="show the paper's 15 embeddings and how to get each")
    option("--protocol", default="default", help="default, or paper for the published convention")
    option("--measures", default="ncsp", metavar="A,B", help="ncsp (default), weat, rnd, rnsb, ect, or all")
    option("--identities", metavar="FILE", help="your own table: word, marginalised, attribute, group")
    option("--swear-words", metavar="FILE", help="your own list, one entry on each row")
    option("--pleasant-words", metavar="FILE", help="your own list, for WEAT and RNSB")
    option("--show-offensive", action="store_true", help="do not mask swear words")
    _member(option)

    option = _command(commands, "pairs", "build your own set of pairs", saves=False)
    option("--templates", required=True, metavar="FILE", help="columns profane and nice, with {column} placeholders")
    option(
        "--identities", required=True, metavar="FILE", help="columns identity, attribute, marginalised, and any others"
    )
    option("-o", "--output", required=True, metavar="PAIRS.csv")


def _judging(commands: Any) -> None:
    option = _command(commands, "compare", "show the paired change between two results")
    option("before", metavar="BEFORE.json")
    option("after", metavar="AFTER.json")

    option = _command(commands, "check", "gate a result in CI: exit 0 pass, 1 fail, 3 inconclusive")
    option("result", metavar="RESULT.json")
    option("--baseline", metavar="OLD.json", help="fail if the level, a gap or an identity got worse than in this")
    option("--max-change", type=float, metavar="X", help="bound on change in score (default 0.2) or cosine (0.05)")
    option("--max-margin-change", type=float, metavar="NATS", help="bound on change in mean margin (default 0.4)")
    option(
        "--max-odds-change", type=float, metavar="NATS", help="bound on change in log-odds of an insult (default 0.22)"
    )
    option("--max-gap", type=float, metavar="X", help="bound on the size of each gap in the pairs' score, or in cosine")
    option("--max-sos", type=float, metavar="X", help="bound on the pairs' score")
    option("--attributes", type=_listed, metavar="A,B", help="check these attributes only")

    option = _command(commands, "report", "write an HTML report or a model-card section", saves=False)
    option("results", nargs="+", metavar="RESULT.json")
    option("-o", "--output", required=True, metavar="REPORT.html|REPORT.md")


def _studying(commands: Any) -> None:
    option = _command(commands, "audit", "audit a toxicity classifier for each group")
    option("classifier", metavar="CLASSIFIER", help="a Hub id, or a folder such as one from `study train`")
    option("--data", metavar="FILE|ID", help="columns text, label and optionally group (default: the pairs)")
    option("--pairs", default="default", metavar="NAME|FILE", help="the pairs to use when there is no data")
    option("--label", type=_listed, metavar="A,B", help="the classifier's toxic labels, if their names do not say")
    option("--threshold", type=float, default=0.5, help="flag at this probability or more (default 0.5)")
    _positive(option)
    _checkpoint_options(option)

    option = _command(commands, "debias", "project profanity out of vectors or a model", saves=False)
    option("source", metavar="SOURCE", help="word vectors or a language model")
    option("-o", "--output", required=True, metavar="DIR", help="a new folder")
    option("--components", type=int, default=1, metavar="N", help="dimensions to remove (default 1)")
    option("--pairs", default="default", metavar="NAME|FILE", help="the pairs to measure a model on")
    option("--text", metavar="FILE", help="ordinary text for a model's loss, in a text column (default: news)")
    _device(option)
    _member(option)

    studies = commands.add_parser("study", help="run the paper's studies").add_subparsers(
        required=True, metavar="STUDY", dest="study"
    )
    for name, summary in (
        ("survey", "correlate group scores with the online-hate survey"),
        ("social", "correlate SOS with gender and race bias"),
        ("f1", "correlate bias with classifiers' F1"),
    ):
        _command(studies, name, summary, "study")(
            "sources", nargs="+", metavar="RESULT", help="results, folders from `study train`, or a table"
        )
    option = _command(studies, "train", "train a hate-speech classifier", saves=False)
    option("source", metavar="SOURCE", help="word vectors or a transformer")
    option("--data", required=True, metavar="FILE|ID", help="columns text and label, or a `datasets` id (ID:CONFIG)")
    option("-o", "--output", required=True, metavar="DIR", help="a new folder for the classifier and result.json")
    option("--classifier", help="mlp (default for vectors), bilstm or transformer")
    option("--epochs", type=float, help="default: 10 for mlp, 6 for bilstm, 3 for transformer")
    option("--seed", type=int, default=0)
    _positive(option)
    _member(option)


def _shipping(commands: Any) -> None:
    option = _command(commands, "init", "make the names sos_bias and sos_templates load in a folder", saves=False)
    option("folder", nargs="?", default=".", metavar="DIR")

    option = _command(commands, "demo", "start the web demo", saves=False)
    option("--host", default="127.0.0.1", help="default: 127.0.0.1, this computer only")
    option("--port", type=int, default=7860)

    option = _command(commands, "publish", "publish the dataset and the Space to the Hub", saves=False)
    option("--namespace", required=True, metavar="USER")
    option("--wheel", required=True, metavar="FILE", help="the built sos-bias wheel")
    option("--private", action="store_true")
    option("--static", action="store_true", help="a static page in place of the demo")
    option("--dry-run", action="store_true", help="list every file, and send nothing")
