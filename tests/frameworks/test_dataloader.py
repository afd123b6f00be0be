import torch

from tests.support import ROOT, run_page


def test_a_dataset_feeds_a_data_loader():
    batch = run_page(ROOT / "docs/sampling.md", "python torch")["batch"]
    assert isinstance(batch.obs, torch.Tensor) and batch.obs.shape == (256, 6)
