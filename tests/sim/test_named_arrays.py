import numpy as np
import pytest

from dmc2gym.sim.live import named_arrays
from tests.support import assert_same, oracle

KEYS = [
    *("torso", 2, slice(1, 3), ["torso", "left_foot"], ["left_foot", "torso"], [1, 2], (1, 2)),
    *(("torso", "z"), ("torso", slice(2)), ("torso", slice(1, None)), (["torso"], ["x", "z"])),
    *((slice(None), "z"), np.array(["torso"]), (np.array([1, 3]), 0)),
]


def test_every_kind_of_key_reads_and_writes_as_in_dm_control():
    plain, quick = (oracle("walker", "walk", 0).physics for _ in range(2))
    named_arrays.speed_up(quick)
    assert type(quick.named.model) is not type(plain.named.model)
    for number, key in enumerate(2 * KEYS):  # the second time, it is remembered
        assert_same(quick.named.model.body_pos[key], plain.named.model.body_pos[key])
        for physics in (plain, quick):
            physics.named.model.body_pos[key] = number
        assert_same(quick.model.body_pos, plain.model.body_pos)
    with pytest.raises(KeyError, match="tail"):
        quick.named.data.xpos["tail"]
    assert quick.named.data._asdict().keys() == plain.named.data._asdict().keys()
