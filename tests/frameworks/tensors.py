"""What the tests of the adapters that take a `device` share."""

import torch

from tests.support import assert_same


def random_actions(envs, count):
    generator = torch.Generator().manual_seed(count)
    return torch.rand(count, *envs.action_space.shape, generator=generator) * 2 - 1


def assert_same_values(tensors, arrays, device):
    if isinstance(arrays, dict):
        assert set(tensors.keys()) == set(arrays)
        for key, values in arrays.items():
            assert_same_values(tensors[key], values, device)
    else:
        assert tensors.device == device
        assert_same(tensors.cpu().numpy(), arrays)
