import itertools

import torch
from torch.utils.data import DataLoader

from tests.support import ROOT, run_page


def test_a_dataset_feeds_a_data_loader():
    page = run_page(ROOT / "docs/sampling.md", "python torch")
    batch = page["batch"]
    assert isinstance(batch.obs, torch.Tensor) and batch.obs.shape == (256, 6)

    # A page's class can't be pickled, and TorchRL makes "spawn" the default.
    workers = {"num_workers": 2, "multiprocessing_context": "fork"}
    loader = DataLoader(page["Batches"](), batch_size=None, **workers)
    of_first_worker, of_second_worker = itertools.islice(loader, 2)
    assert not torch.equal(of_first_worker.obs, of_second_worker.obs)
