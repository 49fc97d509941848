import bz2
import contextlib
import gzip
import json
import os
import pickle
import zipfile

import numpy as np
import pytest
from gensim.models import FastText, KeyedVectors, Word2Vec
from gensim.models.fasttext import load_facebook_vectors
from gensim.test.utils import common_texts, datapath
from hypothesis import given, settings
from hypothesis import strategies as st

import static_ncsp
from sos_core import InputError
from static_ncsp import streams
from static_ncsp.reading import read_vectors
from tests.support.glove import write_binary

TEXT = b"woman 0.5 1.5 -2.0\nman 1.0 0.25 3.0\nshit 1.0 1.0 1.0\nfiller 2.0 2.0 2.0\n"


def read(path, wanted, **options):
    rows = read_vectors(path, wanted, **options)[1]
    return rows.known | rows.composed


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


def test_a_member_of_a_zip(tmp_path):
    with zipfile.ZipFile(tmp_path / "v.zip", "w") as archive:
        for name in ("a.txt", "b.txt", "README.txt"):
            archive.writestr(name, TEXT.replace(b"0.5", b"7.0") if name == "b.txt" else TEXT)
    assert read(tmp_path / "v.zip", ["woman"], member="b.txt")["woman"][0] == 7


@pytest.fixture(scope="module")
def seeds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fuzz")
    binary = write_binary(["woman", "man", "shit"], np.eye(3) + 0.1, folder / "binary")
    KeyedVectors.load_word2vec_format(binary, binary=True).save(str(folder / "saved"))
    with zipfile.ZipFile(folder / "zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("v", TEXT)
    with open(datapath("toy-model.bin"), "rb") as file:  # noqa: PTH123
        return [
            TEXT,
            b"4 3\n" + TEXT,
            gzip.compress(TEXT),
            file.read(),
            *(path.read_bytes() for path in sorted(folder.iterdir())),
        ]


@settings(max_examples=700)
@given(
    st.integers(0, 6),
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


def test_a_downloader_name_and_a_hub_repo_with_no_torch(hub, process, tmp_path):
    (tmp_path / "data/glove-test-3").mkdir(parents=True)
    (tmp_path / "data/glove-test-3/glove-test-3.gz").write_bytes(gzip.compress(TEXT))
    (tmp_path / "v").write_bytes(TEXT)
    KeyedVectors.load_word2vec_format(tmp_path / "v", no_header=True).save(str(tmp_path / "v.model"), sep_limit=0)
    hub.add(
        "model", "lab/vectors", {"README.md": b"", **{path.name: path.read_bytes() for path in tmp_path.glob("v.*")}}
    )
    script = "import sys; from sos_app.cli.main import run; sys.exit(run(sys.argv[1:]) or 'torch' in sys.modules)"
    environment = {**hub.environment(tmp_path / "home"), "GENSIM_DATA_DIR": str(tmp_path / "data")}
    runs = [
        process("-c", script, "vectors", name, "--measures", "all", env=environment)
        for name in ("v", "glove-test-3", "lab/vectors")
    ]
    assert [run.returncode for run in runs] == [0, 0, 0], runs
    assert len({run.stdout.rpartition("@")[2] for run in runs}) == 1


def test_gensim_s_downloader_against_a_loopback_server(hub, tmp_path, monkeypatch):
    import hashlib

    from gensim import downloader

    data = gzip.compress(TEXT)
    listing = {
        "corpora": {},
        "models": {
            "glove-test-3": {"file_name": "glove-test-3.gz", "parts": 1, "checksum": hashlib.md5(data).hexdigest()}
        },
    }
    hub.add(
        "model",
        "g/data",
        {
            "list.json": json.dumps(listing).encode(),
            "glove-test-3/glove-test-3.gz": data,
            "glove-test-3/__init__.py": b"raise SystemExit",
        },
    )
    base = f"{hub.url}/g/data/resolve/main"
    monkeypatch.setenv("GENSIM_DATA_DIR", str(tmp_path))
    monkeypatch.setattr(downloader, "BASE_DIR", str(tmp_path))
    monkeypatch.setattr(downloader, "DOWNLOAD_BASE_URL", base)
    monkeypatch.setattr(downloader._load_info, "__defaults__", (f"{base}/list.json", "utf-8"))
    assert read("glove-test-3", ["man"])["man"].tolist() == [1.0, 0.25, 3.0]
    with pytest.raises(InputError, match="could not download"):
        static_ncsp.score("glove-unknown-3")
