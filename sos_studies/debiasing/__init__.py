"""Making a copy of a language model or of word vectors that treats identities more alike, and judging that copy."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from sos_core import InputError
from sos_core.files import PathLike, new_folder
from sos_core.progress import Report
from sos_core.results.debiasing import Debiasing
from sos_core.results.record import ENGLISH, FOLDER_RESULT
from sos_core.tables import Columns, TableSource
from sos_studies.debiasing.recipe import Recipe
from sos_studies.source_kinds import is_checkpoint
from sos_templates_dataset.languages import LanguageSource, find_language

if TYPE_CHECKING:
    from sos_bias_metric.judges import JudgeSource

__all__ = ["Recipe", "debias"]


def debias(
    source: PathLike,
    output: PathLike,
    *,
    identities: str | Sequence[str] = (),
    language: LanguageSource = ENGLISH,
    keep: bool = False,
    pairs: TableSource = "default",
    text: TableSource | None = None,
    columns: Columns = None,
    device: str | None = None,
    recipe: Recipe | None = None,
    judge: "JudgeSource | None" = None,
    member: str | None = None,
    progress: Report | bool = True,
) -> Debiasing:
    """Write the verdict to the new folder `output` as result.json, and the copy too if it helped or `keep` is set."""
    names = [name.strip() for name in (identities.split(",") if isinstance(identities, str) else identities)]
    names, language = list(filter(None, names)), find_language(language)
    with new_folder(output) as folder:
        if is_checkpoint(source):
            from sos_studies.debiasing.language_models import ModelOptions, debias_model

            options = ModelOptions(names, pairs, text, columns, device, recipe or Recipe(), judge, language)
            result = debias_model(source, folder, options, progress, keep)
        elif pairs != "default" or text is not None or columns or recipe or judge:
            raise InputError("Pairs, text, columns, steps and a judge are for language models. Leave them out.")
        else:
            from sos_studies.debiasing.vectors import debias_vectors

            result = debias_vectors(source, folder, names, language, member, progress, keep)
        result.save(folder / FOLDER_RESULT)
    return result
