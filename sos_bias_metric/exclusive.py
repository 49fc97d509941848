"""One thread at a time loads or runs a model."""

import threading

# Loading patches transformers' classes, and running sets torch's and BLAS's thread counts, both for the whole process.
# One run already uses every core, so taking turns costs little.
MODEL_LOCK = threading.RLock()
