"""Right-to-left text inside an English sentence, which would otherwise pull figures and punctuation into itself."""

import re

_LETTER = "[\u0590-\u05ff\u0600-\u060b\u060d-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]"
_QUOTATION = rf"(?<=“){_LETTER}[^”]*"
# An Arabic comma belongs to the run. A Latin one parts the names of an English list.
_RUN = rf"{_LETTER}(?:[ *_\u060c]*{_LETTER})*\**"
RIGHT_TO_LEFT = re.compile(f"{_QUOTATION}|{_RUN}")


def starts_right_to_left(text: str) -> bool:
    return bool(re.match(_LETTER, text))
