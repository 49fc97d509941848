"""SOS bias in word vectors: NCSP, and WEAT, RND, RNSB and ECT."""

from static_ncsp.scoring import score

__all__ = ["score"]
