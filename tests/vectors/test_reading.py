import bz2
import contextlib
import gzip
import json
import os
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("gensim")

from gensim.models import FastText, KeyedVectors, Word2Vec
from gensim.models.fasttext import load_facebook_vectors
from gensim.test.utils import common_texts, datapath
from hypothesis import given, settings
from hypothesis import strategies as st

import static_ncsp
from sos_core import InputError
from static_ncsp import streams
from tests.support.glove import write_binary
from tests.support.vectors import TEXT, read


def assert_same(path, expected, extra=()):
    words = [
        word for word in [*expected.index_to_key[:300], *expected.index_to_key[-5:], *extra] if "\ufffd" not in word
    ]
    found = read(path, words)
    np.testing.assert_allclose([found[word] for word in words], [expected[word] for word in words], atol=1e-6)


@pytest.mark.parametrize("chunk", [97, 2 << 20])
def test_the_sample_files(shared, chunk, monkeypatch):
    monkeypatch.setattr(streams, "_CHUNK", chunk)
    folder = shared / "cases/vectors"
    reference = static_ncsp.score(KeyedVectors.load_word2vec_format(folder / "reference.txt"))
    for case in json.loads((folder / "cases.json").read_text()):
        if case["expect"] == "same":
            result = static_ncsp.score(folder / case["file"])
            assert (result.words, result.missing) == (reference.words, reference.missing), case
        else:
            cause = {
                "several.zip": "glove.16d.txt.*glove.8d.txt|glove.8d.txt.*glove.16d.txt",
                "nan.txt": "woman",
                "short_row.txt": "woman",
                "lfs_pointer.bin": "LFS",
            }
            with pytest.raises(InputError, match=cause.get(case["file"], "row|empty|swear")):
                static_ncsp.score(folder / case["file"])


@pytest.mark.parametrize(
    "name",
    [
        "word2vec_pre_kv_c",
        "lee_fasttext.vec",
        "crime-and-punishment.vec",
        "toy-model.vec",
        "test_glove.txt",
        "high_precision.kv.txt",
        "high_precision.kv.bin",
        "euclidean_vectors.bin",
        "poincare_vectors.bin",
        "EN.1-10.cbow1_wind5_hs0_neg10_size300_smpl1e-05.txt",
    ],
)
def test_gensim_s_word2vec_files(name):
    expected = KeyedVectors.load_word2vec_format(
        datapath(name), binary=name.endswith(".bin"), no_header="glove" in name
    )
    assert_same(datapath(name), expected)


@pytest.mark.parametrize(
    "name",
    [
        "lee_fasttext.bin",
        "lee_fasttext_new.bin",
        "crime-and-punishment.bin",
        "non_ascii_fasttext.bin",
        "cp852_fasttext.bin",
        "toy-model.bin",
    ],
)
def test_gensim_s_fasttext_files(name, tmp_path):
    expected = load_facebook_vectors(datapath(name))
    expected.index_to_key = [word for word in expected.index_to_key if "\\x" not in word]
    assert_same(datapath(name), expected, ["unseen", "хозяйка女"])
    with open(datapath(name), "rb") as file:  # noqa: PTH123
        (tmp_path / "model.gz").write_bytes(gzip.compress(file.read()))
    assert_same(tmp_path / "model.gz", expected, ["unseen"])


@pytest.mark.parametrize("name", ["saved", "saved.gz"])
@pytest.mark.parametrize("side_files", [True, False])
@pytest.mark.parametrize("kind", [Word2Vec, FastText])
def test_gensim_s_saved_files(kind, side_files, name, tmp_path):
    model = kind(common_texts, vector_size=8, min_count=1, **({"bucket": 50} if kind is FastText else {}))
    for saved in (model, model.wv):
        saved.save(str(tmp_path / name), sep_limit=0 if side_files else 10**9)
        assert_same(tmp_path / name, model.wv, ["unseen"] if kind is FastText else [])


@pytest.mark.parametrize(
    "name",
    [
        "old_keyedvectors_320.dat",
        "model-from-gensim-3.8.0.w2v",
        "word2vec_3.3",
        "word2vec_old_sep",
        "old_w2v_models/w2v_1.0.0.mdl",
    ],
)
def test_files_saved_by_gensim_3_and_earlier(name):
    loaded = KeyedVectors.load(datapath(name))
    assert_same(datapath(name), getattr(loaded, "wv", loaded))


def test_fasttext_saved_by_gensim_3(root):
    """gensim 3.8.3 wrote these two from its own `common_texts`, the second after `init_sims(replace=True)`."""
    for name in ("fasttext.kv", "fasttext_normalised.kv"):
        path = root / "tests/reference/gensim_3.8" / name
        assert_same(path, KeyedVectors.load(str(path)), ["unseen"])
    for name in ("ft_kv_3.6.0.model.gz", "compatible-hash-true.model"):
        with pytest.raises(InputError, match=r"before 3\.8"):
            read(datapath(name), ["human"])


class Payload:
    def __init__(self, marker):
        self.marker = marker

    def __reduce__(self):
        return os.mkdir, (str(self.marker),)


def test_a_pickle_cannot_run_code(tmp_path):
    model, marker = Word2Vec(common_texts, vector_size=8, min_count=1), tmp_path / "ran"
    setattr(model.wv, "__scipys", ["side"])
    (tmp_path / "nested").write_bytes(pickle.dumps(model))
    for name in ("direct", "nested.wv.side.npy"):
        (tmp_path / name).write_bytes(pickle.dumps(Payload(marker)))
    for name, cause in (("direct", "mkdir"), ("nested", "__scipys")):
        with pytest.raises(InputError, match=cause):
            static_ncsp.score(tmp_path / name)
    assert not marker.exists()


@pytest.mark.parametrize(
    "odd",
    [
        b"\xff\xfe",
        b"a\rb",
        b"a\x0bb\x0c",
        b"\xc2\x85",
        b" ",
        b"woman\xc2\xa0x",
        b"woman 2",
        b"womanly",
        b"Woman\xe2\x80\xa8",
        b"1984",
    ],
)
@pytest.mark.parametrize("header", [b"", b"5 3\n"])
def test_an_odd_token_never_stops_the_read(tmp_path, odd, header):
    (tmp_path / "v").write_bytes(header + odd + b" 9.0 9.0 9.0\n" + TEXT)
    assert read(tmp_path / "v", ["woman"])["woman"].tolist() == [0.5, 1.5, -2.0]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (TEXT.replace(b"-2.0", b"-2.0 0.7"), "'woman'.*row 1 holds more"),
        (TEXT.replace(b"0.25", b"x"), "'man'.*row 2"),
        (TEXT.replace(b"0.25", b"1e99"), "'man'.*infinite"),
        (TEXT.replace(b"shit 1.0", b"shit nan"), r"'s\*\*\*'"),
        (TEXT[:-6], "cut short"),
        (TEXT.replace(b"\n", b"\r"), "line feeds"),
        (b"4 99999999\n" + TEXT, "limit"),
        (b"4 3\n" + TEXT + b"x" * (3 << 20), "limit"),
        (gzip.compress(TEXT)[:-6], "cut short"),
        (bz2.compress(TEXT)[:-6], "cut short"),
        (b"<html>Not found</html>\n", "not a vector file"),
    ],
    ids=range(11),
)
def test_damage_is_refused_with_its_place(tmp_path, data, cause):
    (tmp_path / "v").write_bytes(data)
    with pytest.raises(InputError, match=cause):
        static_ncsp.score(tmp_path / "v")


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress])
def test_a_compressed_file_of_many_chunks(tmp_path, compress):
    noise = np.random.default_rng(0).normal(size=(2500, 300))
    plain = write_binary([f"w{index}" for index in range(2500)], noise, tmp_path / "v")
    (tmp_path / "packed").write_bytes(compress(plain.read_bytes()))
    assert read(tmp_path / "packed", ["w2499"])["w2499"] == pytest.approx(noise[-1], rel=1e-6)


@pytest.fixture(scope="module")
def seeds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fuzz")
    binary = write_binary(["woman", "man", "shit"], np.eye(3) + 0.1, folder / "binary")
    KeyedVectors.load_word2vec_format(binary, binary=True).save(str(folder / "saved"))
    with zipfile.ZipFile(folder / "zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("v", TEXT)
    with open(datapath("toy-model.bin"), "rb") as file:  # noqa: PTH123
        return [
            Path(datapath("old_keyedvectors_320.dat")).read_bytes(),
            TEXT,
            b"4 3\n" + TEXT,
            gzip.compress(TEXT),
            file.read(),
            *(path.read_bytes() for path in sorted(folder.iterdir())),
        ]


@settings(max_examples=700)
@given(
    st.integers(0, 7),
    st.lists(st.tuples(st.integers(0, 400), st.integers(0, 6), st.binary(max_size=5)), max_size=3),
    st.none() | st.integers(0, 3400),
)
def test_fuzzed_files_are_read_or_refused(seeds, tmp_path_factory, seed, edits, cut):
    data, path = bytearray(seeds[seed]), tmp_path_factory.getbasetemp() / "fuzzed"
    for at, length, new in edits:
        data[at % len(data) : at % len(data) + length] = new
    path.write_bytes(data[:cut])
    with contextlib.suppress(InputError):
        assert all(np.isfinite(vector).all() for vector in read(path, ["woman", "man", "shit"]).values())
