"""`RecordVideo` over a PettingZoo env, apart because PettingZoo is optional."""

from typing import Any

from pettingzoo.utils import BaseParallelWrapper

from dmc2gym.video.record_video import RecordVideo


class ParallelRecordVideo(RecordVideo, BaseParallelWrapper):
    def _wrap(self, env: Any) -> None:
        BaseParallelWrapper.__init__(self, env)
