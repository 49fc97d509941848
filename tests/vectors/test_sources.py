"""From a name, a folder or a repo to the right file."""

import gzip
import hashlib
import json
import sys
import zipfile

import pytest

pytest.importorskip("gensim")

from gensim.models import KeyedVectors

import static_ncsp
from sos_core import InputError
from tests.support.vectors import TEXT, read


def test_a_member_of_a_zip(tmp_path):
    with zipfile.ZipFile(tmp_path / "v.zip", "w") as archive:
        for name in ("a.txt", "b.txt", "README.txt"):
            archive.writestr(name, TEXT.replace(b"0.5", b"7.0") if name == "b.txt" else TEXT)
    assert read(tmp_path / "v.zip", ["woman"], member="b.txt")["woman"][0] == 7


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


@pytest.fixture
def zips(tmp_path):
    """As in the repo stanfordnlp/glove. The first number of "woman" tells the files apart."""
    archives = {
        "glove.6B.zip": {"glove.6B.50d.txt": b"1.0", "glove.6B.100d.txt": b"2.0"},
        "glove.42B.300d.zip": {"glove.42B.300d.txt": b"3.0"},
        "other.zip": {"inner/a.txt": b"4.0", "inner/b.txt": b"5.0"},
    }
    for name, members in archives.items():
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            for member, number in members.items():
                archive.writestr(member, TEXT.replace(b"0.5", number))
    return tmp_path


@pytest.mark.parametrize(
    ("member", "number"),
    [
        ("glove.6B.zip/glove.6B.100d.txt", 2),
        ("glove.6B.zip:glove.6B.100d.txt", 2),
        ("glove.6B.50d.txt", 1),
        ("glove.42B.300d.zip", 3),
        ("glove.42B.300d.txt", 3),
        ("other.zip/inner/b.txt", 5),
    ],
)
def test_a_member_of_a_zip_in_a_folder(zips, member, number):
    assert read(zips, ["woman"], member=member)["woman"][0] == number


@pytest.mark.parametrize(
    ("member", "choices"),
    [
        (None, "glove.42B.300d.zip, glove.6B.zip, other.zip"),
        ("a.txt", "no a.txt, only glove.42B.300d.zip"),
        ("other.zip", "other.zip/inner/a.txt, other.zip/inner/b.txt. Choose"),
        ("glove.6B.25d.txt", "only glove.6B.zip/glove.6B.50d.txt"),
    ],
)
def test_a_refusal_lists_members_as_they_must_be_typed(zips, member, choices):
    with pytest.raises(InputError, match=choices):
        read(zips, ["woman"], member=member)


def test_a_name_leads_into_a_zip_that_is_the_only_vector_file(zips):
    for path in zips.glob("glove*"):
        path.unlink()
    assert read(zips, ["woman"], member="inner/a.txt")["woman"][0] == 4
    (zips / "plain.txt").write_bytes(TEXT)
    with pytest.raises(InputError, match=r"no plian\.txt, only other\.zip, plain\.txt"):
        read(zips, ["woman"], member="plian.txt")


def test_only_the_needed_files_of_a_repo_are_downloaded(hub, process, zips, root):
    """words.model is laid out as the fse/* repos are, and gensim 3.8.3 wrote it."""
    saved = root / "tests/reference/gensim_3.8/words.model"
    old = {path.name: path.read_bytes() for path in saved.parent.glob("words.model*")}
    hub.add("model", "lab/gensim3", {".gitattributes": b"", "README.md": b"", "words.model.unused.npy": b"", **old})
    hub.add("model", "lab/zips", {path.name: path.read_bytes() for path in zips.iterdir()})
    script = (
        "from static_ncsp.reading import read_vectors as read\n"
        "print(read('lab/gensim3', ['human'])[1].known['human'][0])\n"
        "print(read('lab/zips', ['woman'], 'glove.6B.100d.txt')[1].known['woman'][0])"
    )
    run = process("-c", script, env=hub.environment(zips / "home"))
    expected = KeyedVectors.load(str(saved))["human"][0]
    assert [float(line) for line in run.stdout.split()] == pytest.approx([expected, 2]), run.stderr
    fetched = sorted(path.name for path in zips.glob("home/hub/*/snapshots/*/*"))
    assert fetched == ["glove.6B.zip", "words.model", "words.model.vectors.npy"]


def test_a_downloader_name_with_no_gensim(tmp_path, monkeypatch):
    monkeypatch.setenv("GENSIM_DATA_DIR", str(tmp_path))
    monkeypatch.setitem(sys.modules, "gensim", None)
    with pytest.raises(InputError, match=r"needs gensim.*fse/glove-twitter-25"):
        static_ncsp.score("glove-twitter-25")


def test_files_need_neither_gensim_nor_isal(process, tmp_path):
    (tmp_path / "v.gz").write_bytes(gzip.compress(TEXT))
    (tmp_path / "cut.gz").write_bytes(gzip.compress(TEXT)[:-12])
    script = (
        "import sys; sys.modules.update(gensim=None, isal=None); from sos_app.cli.main import run\n"
        "print([run(['vectors', name]) for name in ('v.gz', 'cut.gz')])"
    )
    assert process("-c", script).stdout.endswith("[0, 2]\n")
