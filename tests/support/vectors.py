"""A small vector file, and the rows that are read from one."""

from static_ncsp.reading import read_vectors

TEXT = b"woman 0.5 1.5 -2.0\nman 1.0 0.25 3.0\nshit 1.0 1.0 1.0\nfiller 2.0 2.0 2.0\n"


def read(path, wanted, **options):
    rows = read_vectors(path, wanted, **options)[1]
    return rows.known | rows.composed
