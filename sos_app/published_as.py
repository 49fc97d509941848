"""The names on the Hub, which start with the user or organisation that published them."""

import re

from sos_core.errors import InputError

# `publish` fills this in, in the wheel that it sends. A clone has not been published under any name.
NAMESPACE: str | None = None


def dataset_id(namespace: str | None = None) -> str:
    """With no namespace known, this is the bare name that `init` makes load."""
    namespace = NAMESPACE if namespace is None else namespace
    if namespace is None:
        return "sos_templates"
    if not re.fullmatch(r"\w[\w.-]*", namespace, re.ASCII):
        raise InputError(f"{namespace!r} is not a Hub user or organisation. Give the name alone, with no slash.")
    return f"{namespace}/sos_templates"
