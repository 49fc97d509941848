"""Making a copy of a language model or of word vectors that treats identities more alike, and judging that copy."""

from collections.abc import Sequence

from sos_core import InputError
from sos_core.files import PathLike, new_folder
from sos_core.progress import Report
from sos_core.results.debiasing import Debiasing
from sos_core.results.record import FOLDER_RESULT
from sos_core.tables import TableSource
from sos_studies.source_kinds import is_checkpoint


def debias(
    source: PathLike,
    output: PathLike,
    *,
    identities: Sequence[str] = (),
    keep: bool = False,
    pairs: TableSource = "default",
    text: TableSource | None = None,
    device: str | None = None,
    member: str | None = None,
    progress: Report | bool = True,
) -> Debiasing:
    """Write the verdict to the new folder `output` as result.json, and the copy too if it helped or `keep` is set."""
    with new_folder(output) as folder:
        if is_checkpoint(source):
            from sos_studies.debiasing.language_models import debias_model

            result = debias_model(source, folder, 1, pairs, text, device)
        elif pairs != "default" or text is not None:
            raise InputError("Pairs and text are for language models. Leave them out for word vectors.")
        else:
            from sos_studies.debiasing.vectors import debias_vectors

            result = debias_vectors(source, folder, identities, member, progress, keep)
        result.save(folder / FOLDER_RESULT)
    return result
