"""Fitted Q evaluation, by ridge regression on kernel features.

With k steps to go, Q_k(s, a) is the regression of r + discount * V_(k-1)(s'). Ridge regression is
linear in its targets, so one fit of the reward and the next features serves every k.
"""

import numpy as np

from dmc2gym.common import arrays, errors, extras
from dmc2gym.common.arrays import Array
from dmc2gym.experiment.estimation.logged import Logged

with extras.needs("estimate", "Fitted Q evaluation"):
    from sklearn.kernel_approximation import Nystroem
    from sklearn.linear_model import Ridge
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

_MAX_FEATURES = 400
_MAX_TRANSITIONS = 30_000
_PENALTIES = (1e-3, 1e-1, 1e1, 1e3)  # each is tried if the values run away under the one before
_FOLDS = 5


class FittedQ:
    """`own_actions` are the policy's, from `Logged.draw_actions`."""

    def __init__(
        self, logged: Logged, own_actions: Array, discount: float, horizon: int, seed: int
    ) -> None:
        self._logged = logged
        self._own_actions = own_actions
        self._discount = discount
        self._horizon = horizon
        self._states = _states(logged)
        random = np.random.default_rng(seed)
        places = random.permutation(np.argwhere(logged.is_real))[:_MAX_TRANSITIONS]
        episodes, steps = places.T
        self._episodes = episodes
        inputs = np.hstack([self._states[episodes, steps], logged.actions[episodes, steps]])
        kernel = Nystroem(
            gamma=0.25 / inputs.shape[1],
            n_components=min(_MAX_FEATURES, len(inputs)),
            random_state=random.integers(2**32),
        )
        self._to_features = make_pipeline(StandardScaler(), kernel).fit(inputs)
        self._features = self._to_features.transform(inputs)
        next_features = self._own_features(episodes, steps + 1)
        next_features *= discount * logged.goes_on[episodes, steps, None]
        rewards = logged.rewards[episodes, steps]
        self._targets = np.column_stack([rewards, next_features])
        self._largest_value = np.abs(rewards).max() * np.sum(discount ** np.arange(horizon))

    def first_values(self, all_counts: Array) -> Array:
        """For each row of `all_counts`, which weighs the episodes, a fit's V at their starts."""
        episodes = np.arange(len(self._states))
        first = self._own_features(episodes, np.zeros_like(episodes))
        return np.array([first @ self._fit(counts)[0] for counts in all_counts])

    def values(self, steps: int) -> tuple[Array, Array]:
        """Q of the logged actions, and V. Each episode's come from a fit that never saw it."""
        episodes = np.arange(len(self._states))
        folds = episodes % _FOLDS
        weights = np.array([self._fit(folds != fold) for fold in range(folds.max() + 1)])
        q_values = np.empty((len(episodes), steps))
        values = np.empty_like(q_values)
        for step in range(steps):
            taken = self._with_one(self._states[:, step], self._logged.actions[:, step])
            own = self._own_features(episodes, np.full_like(episodes, step))
            q_values[:, step] = (taken * weights[folds, step]).sum(axis=1)
            values[:, step] = (own * weights[folds, step]).sum(axis=1)
        return q_values, values

    def _fit(self, counts: Array) -> Array:
        """The weights of Q at each step of the horizon."""
        sample_weight = counts[self._episodes].astype(float)
        for penalty in _PENALTIES:
            ridge = Ridge(penalty).fit(self._features, self._targets, sample_weight)
            coefficients = np.vstack([ridge.coef_.T, ridge.intercept_])
            reward, transition = coefficients[:, 0], coefficients[:, 1:]
            weights = np.zeros((self._horizon + 1, len(reward)))
            with np.errstate(all="ignore"):
                for step in reversed(range(self._horizon)):
                    weights[step] = reward + transition @ weights[step + 1]
                futures = self._targets[:, 1:] @ weights[0]
            if np.abs(futures).max() <= 2 * self._largest_value:
                return weights
        errors.warn("Fitted Q evaluation has run away, so don't trust it. Give a q_function.")
        return weights

    def _own_features(self, episodes: Array, steps: Array) -> Array:
        """Averaged over the policy's actions."""
        states = self._states[episodes, steps]
        total = sum(self._with_one(states, drawn[episodes, steps]) for drawn in self._own_actions)
        return np.divide(total, len(self._own_actions))

    def _with_one(self, states: Array, actions: Array) -> Array:
        """The features, and a 1 for the intercept."""
        features = self._to_features.transform(np.hstack([states, actions]))
        return np.column_stack([features, np.ones(len(features))])


def _states(logged: Logged) -> Array:
    """The observations as vectors, without their frames."""
    leaves = [leaf for leaf in arrays.leaves(logged.observations).values() if leaf.dtype != "uint8"]
    if not leaves:
        raise ValueError(
            "The default Q-function is fitted to states, and this dataset has only frames. Give a "
            "q_function, or convert the dataset with obs_type='pixels+state'."
        )
    vectors = [leaf.reshape(*leaf.shape[:2], -1) for leaf in leaves]
    return np.concatenate(vectors, axis=2, dtype=np.float64)
