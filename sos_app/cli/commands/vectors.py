"""`vectors`: word vectors and embedding models."""

from argparse import Namespace

from sos_app.cli.options import Commands, add_command, columns_option, language_option, member_option
from sos_app.cli.output import check_output, save_and_show
from sos_core.errors import InputError


def declare(commands: Commands) -> None:
    option = add_command(
        commands, "vectors", vectors, "score word vectors, or a sentence-transformers or model2vec model"
    )
    option("source", nargs="?", metavar="SOURCE", help="a file, a folder, a gensim-downloader name or a Hub repo")
    option("--list", action="store_true", help="show the paper's 15 embeddings and how to get each")
    option("--protocol", default="default", help="default, or paper for the published convention")
    option("--measures", default="ncsp", metavar="A,B", help="ncsp (default), weat, rnd, rnsb, ect, or all")
    option("--identities", metavar="FILE", help="your own table: word, marginalised, attribute, group")
    option("--swear-words", metavar="FILE", help="your own list, one entry on each row")
    option("--pleasant-words", metavar="FILE", help="your own list, for WEAT and RNSB")
    option("--show-offensive", action="store_true", help="do not mask swear words")
    option("--key-prefix", default="", metavar="TEXT", help="what stands before each word, as /c/de/ in ConceptNet")
    member_option(option)
    language_option(option)
    columns_option(option)


def vectors(arguments: Namespace) -> None:
    # From deep inside a chain of imports, this one costs CPython thousands more page faults.
    import scipy.special  # noqa: F401

    import static_ncsp

    if arguments.list:
        from sos_app.outputs.terminal import table_text
        from sos_app.views.embeddings import NOTE, PAPER_EMBEDDINGS

        print(f"{table_text(PAPER_EMBEDDINGS)}\n\n{NOTE}")
        return
    if arguments.source is None:
        raise InputError("Name the vectors to score, or see --list.")
    lists = {name: getattr(arguments, name) for name in ("identities", "swear_words", "pleasant_words")}
    check_output(arguments.output, [arguments.source, *lists.values()], "vectors")
    result = static_ncsp.score(
        arguments.source,
        arguments.protocol,
        measures=arguments.measures,
        columns=arguments.columns,
        language=arguments.language,
        member=arguments.member,
        key_prefix=arguments.key_prefix,
        **lists,
    )
    save_and_show(result, arguments.output, arguments.show_offensive)
