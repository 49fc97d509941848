"""Results and refusals as the demo shows them. All text in them is escaped."""

import base64
import re

from sos_app.outputs import report
from sos_core import InputError, Result
from sos_templates_dataset.masking import mask_text

_SENTENCE_END = re.compile(r"(?<=[.?])\s+")
_FLAG = re.compile(r"(?<![\w-])--[a-z]")


def without_flags(text: str) -> str:
    """The library's advice names options of the command line, which this page lacks."""
    sentences = _SENTENCE_END.split(text)
    if not any(map(_FLAG.search, sentences)):
        return text
    # The first sentence gives the cause, so it only loses the clause that has the flag.
    cause = re.split(r"[,;:]? [^,;:]*?(?<![\w-])--[a-z]", sentences[0])[0].rstrip(".") + "."
    rest = [sentence for sentence in sentences[1:] if not _FLAG.search(sentence)]
    return " ".join([cause, *rest, "The command line has an option for this."])


def result_page(result: Result) -> str:
    """The file is inside its link, so that it cannot expire while the page is open."""
    language = f"-{result.provenance.language.code}" if result.provenance.language else ""
    name = re.sub(r"[^\w.-]+", "-", result.provenance.name)
    content = base64.b64encode(f"{result.to_json()}\n".encode()).decode()
    link = report.fill("download.html", file=f"sos-bias-{name}{language}.json", content=content)
    return link + report.render([result], "results.html", without_flags)


def problem_page(error: InputError) -> str:
    return report.fill("problem.html", message=mask_text(without_flags(str(error))))
