"""The paper's correlation studies."""

from sos_studies.correlations.studies import f1, social, survey

__all__ = ["f1", "social", "survey"]
