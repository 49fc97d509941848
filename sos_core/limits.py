"""Stated limits, set well above real use so that a wrong file is refused before it costs anything."""

MAX_PAIRS = 200_000
MAX_PAIR_CHARACTERS = 40_000_000
"""In all the pairs together, which keeps their result within its own limit."""
MAX_FRAMES = 2_000
MAX_COMPLETIONS = 50_000_000
"""Identities times frames times words."""
MAX_SAVED_ODDS = 10_000_000
"""Identities times the sum of frames and words, which keeps their result within its own limit."""
MAX_REPLIES = 200_000
MAX_REPLY_TOKENS = 8_192
MAX_CONCURRENCY = 512
MAX_TABLE_BYTES = 128 << 20
MAX_LABELLED_BYTES = 1 << 30
MAX_TABLE_ROWS = 2_000_000
MAX_CELL_CHARACTERS = 100_000
MAX_EMPTY_SHEET_CELLS = 10_000_000
"""Above and left of the last filled ones, in all the sheets of a workbook."""
MAX_LISTED_WORDS = 10_000
MAX_DIMENSION = 16_384
MAX_VECTOR_ROW_BYTES = 1 << 20
MAX_RESULT_BYTES = 256 << 20
