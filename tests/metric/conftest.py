import pytest
import torch


@pytest.fixture(scope="module", autouse=True)
def two_threads():
    """`make test` gives each process one thread, on which the backends would never run batches side by side."""
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)
