"""Several threads, and several processes."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from threadpoolctl import threadpool_info

from sos_bias_metric import score
from sos_core import load_result
from tests.support.plain import scores_of
from tests.support.tiny import save, some_pairs, tiny


def test_threads_score_at_once_and_leave_the_process_as_it_was(tiny_bert, tiny_gpt2):
    def thread_counts():
        return torch.get_num_threads(), [pool["num_threads"] for pool in threadpool_info()]

    pairs = some_pairs(40)
    alone, before = [score(model, pairs=pairs) for model in (tiny_bert, tiny_gpt2)], thread_counts()
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda model: score(model, pairs=pairs), [tiny_bert, tiny_gpt2] * 4))
    assert (together, thread_counts(), score(tiny_gpt2, pairs=pairs)) == (alone * 4, before, alone[1])


def test_two_processes_give_the_result_of_one_and_outlive_refusals(tiny_gpt2, process, tmp_path):
    broken, words = tiny("gpt2")
    broken.transformer.ln_f.weight.data[0] = float("nan")
    save(tmp_path / "nan", broken, words)
    # The model "lopsided" is there for the main process only, as when machines share no disk.
    (tmp_path / "launch.py").write_text(
        "import os, sys\n"
        "sys.argv = [f'./lopsided{os.environ[\"RANK\"]}' if given == 'lopsided' else given for given in sys.argv]\n"
        "import sos_app.__main__\n"
    )
    (tmp_path / "lopsided0").symlink_to(save(tmp_path / "lopsided", *tiny("gpt2")))
    # accelerate starts several processes through this flag even with no GPU.
    launch = ["-m", "accelerate.commands.launch", "--multi_gpu", "--num_processes", "2", "--main_process_port", "29617"]
    options = ["--pairs", "default", "--device", "cpu", "-o", "results/"]
    done = process(*launch, "launch.py", "score", "lopsided", "nan", tiny_gpt2, *options, timeout=120)
    assert (done.stdout.count("SOS bias of"), done.stderr.count("sos-bias: ")) == (1, 2), done.stderr
    assert [path.name for path in (tmp_path / "results").iterdir()] == ["tiny-gpt2.json"]
    assert scores_of(load_result(tmp_path / "results/tiny-gpt2.json")) == pytest.approx(
        scores_of(score(tiny_gpt2, pairs="default")), abs=1e-4
    )
