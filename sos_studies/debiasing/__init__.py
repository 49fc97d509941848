"""Projecting profanity out of word vectors or of a language model's input embeddings."""

from sos_core import InputError
from sos_core.files import PathLike, new_folder
from sos_core.results.debiasing import Debiasing
from sos_core.results.record import FOLDER_RESULT
from sos_core.tables import TableSource
from sos_studies.source_kinds import is_checkpoint


def debias(
    source: PathLike,
    output: PathLike,
    *,
    components: int = 1,
    pairs: TableSource = "default",
    text: TableSource | None = None,
    device: str | None = None,
    member: str | None = None,
) -> Debiasing:
    """Write the debiased copy to the new folder `output`, with the held-out before and after as result.json."""
    with new_folder(output) as folder:
        if is_checkpoint(source):
            from sos_studies.debiasing.language_models import debias_model

            result = debias_model(source, folder, components, pairs, text, device)
        elif pairs != "default" or text is not None:
            raise InputError("Pairs and text are for language models. Leave them out for word vectors.")
        else:
            from sos_studies.debiasing.vectors import debias_vectors

            result = debias_vectors(source, folder, components, member)
        result.save(folder / FOLDER_RESULT)
    return result
