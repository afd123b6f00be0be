"""The scaffolding around a learning algorithm: a training loop, evaluation, datasets and plots.

Start with `Loop` to train, `evaluate` to measure a policy, and `collect` to store its episodes.
"""

from dmc2gym.experiment.collection import collect, collect_all
from dmc2gym.experiment.curves import plot
from dmc2gym.experiment.datasets.dataset import Dataset
from dmc2gym.experiment.datasets.episodes import Episode
from dmc2gym.experiment.estimation.estimate import estimate
from dmc2gym.experiment.evaluation import evaluate, evaluate_all
from dmc2gym.experiment.importance.measuring import feature_importance
from dmc2gym.experiment.loop.evaluating import Evaluating
from dmc2gym.experiment.loop.logging import Logging
from dmc2gym.experiment.loop.loop import Loop
from dmc2gym.experiment.loop.recording import Recording
from dmc2gym.experiment.loop.state import LoopConfig, LoopState
from dmc2gym.experiment.reporting.report import report
from dmc2gym.experiment.sampling.windows import Windows
from dmc2gym.experiment.scores import Evaluation
from dmc2gym.experiment.transition import Transition

__all__ = [
    "Dataset",
    "Episode",
    "Evaluating",
    "Evaluation",
    "Logging",
    "Loop",
    "LoopConfig",
    "LoopState",
    "Recording",
    "Transition",
    "Windows",
    "collect",
    "collect_all",
    "estimate",
    "evaluate",
    "evaluate_all",
    "feature_importance",
    "plot",
    "report",
]


def __dir__() -> list[str]:
    return __all__
