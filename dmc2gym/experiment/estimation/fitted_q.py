"""Fitted Q evaluation, by scikit-learn's ridge regression on kernel features.

With k steps to go, Q_k(s, a) is the regression of r + discount * V_(k-1)(s'). Ridge regression is
linear in its targets, so one fit of the reward and the next features serves every k.
"""

import numpy as np

from dmc2gym.common import arrays, extras
from dmc2gym.common.arrays import Array
from dmc2gym.experiment.estimation.logged import Logged, NoModelError

with extras.needs("estimate", "Fitted Q evaluation"):
    from sklearn.kernel_approximation import Nystroem
    from sklearn.linear_model import Ridge
    from sklearn.metrics.pairwise import rbf_kernel
    from sklearn.preprocessing import StandardScaler

_MAX_FEATURES = 300
_MAX_TRANSITIONS = 20_000
# The kernel is exp(-_SHARPNESS * the mean squared difference of two standardised inputs).
_SHARPNESS = 0.25
_PENALTIES = (1e-2, 1e0, 1e2, 1e4)  # each is tried if the values run away under the one before
_SHARE_IN_BOUNDS = 0.99  # of the values, or else they have run away
_FOLDS = 3
_ROWS_AT_ONCE = 2000  # bounds the memory
_IMAGE_DIMENSIONS = 5  # with the axes of the episodes and the steps


class FittedQ:
    """`own_actions` are the policy's, from `Logged.draw_actions`."""

    def __init__(
        self, logged: Logged, own_actions: Array, discount: float, horizon: int, seed: int
    ) -> None:
        self._logged = logged
        self._own_actions = own_actions
        self._horizon = horizon
        self._states = _states(logged)

        random = np.random.default_rng(seed)
        episodes, steps = random.permutation(np.argwhere(logged.is_real))[:_MAX_TRANSITIONS].T
        states = self._states[episodes, steps]
        actions = logged.actions[episodes, steps]
        self._episodes = episodes
        self._kernel = _Kernel(np.hstack([states, actions]), random)
        self._features = self._kernel.features(states, actions[None])

        next_states = self._states[episodes, steps + 1]
        next_features = self._kernel.features(next_states, own_actions[:, episodes, steps + 1])
        next_features *= discount * logged.goes_on[episodes, steps, None]
        rewards = logged.rewards[episodes, steps]
        self._targets = np.column_stack([rewards, next_features])
        best_return = np.abs(rewards).max() * np.sum(discount ** np.arange(horizon))
        self._largest_value = 2 * best_return  # with room for a policy that beats the logger

    def first_values(self) -> Array:
        """V at the episodes' starts."""
        first = self._kernel.features(self._states[:, 0], self._own_actions[:, :, 0])
        return first @ self._fit(np.ones(len(first), bool))[0]

    def values(self, steps: int) -> tuple[Array, Array]:
        """Q of the logged actions, and V.

        Each episode's come from a fit that never saw it. Otherwise the fit would have absorbed the
        very errors that the doubly robust methods are to correct.
        """
        folds = np.arange(len(self._states)) % _FOLDS
        q_values = np.zeros((len(folds), steps))
        values = np.zeros_like(q_values)
        for fold in np.unique(folds):
            weights = self._fit(folds != fold)
            places = np.argwhere((folds == fold)[:, None] & self._logged.is_real[:, :steps])
            for chunk in np.array_split(places, len(places) // _ROWS_AT_ONCE + 1):
                episodes, times = chunk.T
                states = self._states[episodes, times]
                taken = self._kernel.features(states, self._logged.actions[None, episodes, times])
                own = self._kernel.features(states, self._own_actions[:, episodes, times])
                q_values[episodes, times] = (taken * weights[times]).sum(axis=1)
                values[episodes, times] = (own * weights[times]).sum(axis=1)
        return q_values, values

    def _fit(self, is_episode_used: Array) -> Array:
        """The weights of Q at each step of the horizon."""
        is_used = is_episode_used[self._episodes]
        features = self._features[is_used, :-1]  # `Ridge` has its own intercept
        targets = self._targets[is_used]
        for penalty in _PENALTIES:
            ridge = Ridge(penalty).fit(features, targets)
            coefficients = np.vstack([ridge.coef_.T, ridge.intercept_])
            reward = coefficients[:, 0]
            transition = coefficients[:, 1:]
            weights = np.zeros((self._horizon + 1, len(reward)))
            with np.errstate(all="ignore"):
                for step in reversed(range(self._horizon)):
                    weights[step] = reward + transition @ weights[step + 1]
                futures = targets[:, 1:] @ weights[0]
            # A few states at the edge of the data may have any value, and matter little.
            if np.mean(np.abs(futures) <= self._largest_value) >= _SHARE_IN_BOUNDS:
                return weights
        raise NoModelError(
            "The fitted Q-function has run away: its values exceed any possible return. Give a "
            "q_function, a shorter horizon or a lower discount."
        )


class _Kernel:
    """Nystroem's features of a state and an action. `inputs` has a row for each such pair."""

    def __init__(self, inputs: Array, random: np.random.Generator) -> None:
        self._scaler = StandardScaler().fit(inputs)
        self._nystroem = Nystroem(
            gamma=_SHARPNESS / inputs.shape[1],
            n_components=min(_MAX_FEATURES, len(inputs)),
            random_state=random.integers(2**32),
        ).fit(self._scaler.transform(inputs))

    def features(self, states: Array, drawn_actions: Array) -> Array:
        """Their mean over the first axis of `drawn_actions`, and last a 1 for the intercept."""
        nystroem = self._nystroem
        features = np.ones((len(states), nystroem.n_components + 1))
        for start in range(0, len(states), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            inputs = np.vstack([np.hstack([states[rows], each[rows]]) for each in drawn_actions])
            kernels = rbf_kernel(
                self._scaler.transform(inputs), nystroem.components_, nystroem.gamma
            )
            # This is `nystroem.transform`, with the mean taken before the costly product.
            mean = kernels.reshape(len(drawn_actions), -1, nystroem.n_components).mean(axis=0)
            features[rows, :-1] = mean @ nystroem.normalization_.T
        return features


def _states(logged: Logged) -> Array:
    """The observations as vectors, without their images."""
    all_leaves = arrays.leaves(logged.observations).values()
    leaves = [leaf for leaf in all_leaves if leaf.ndim < _IMAGE_DIMENSIONS]
    if not leaves:
        raise NoModelError(
            "The default Q-function is fitted to states, and this dataset has only images. Give a "
            "q_function, or convert the dataset with obs_type='pixels+state'."
        )
    vectors = [leaf.reshape(*leaf.shape[:2], -1) for leaf in leaves]
    return np.concatenate(vectors, axis=2, dtype=np.float64)
