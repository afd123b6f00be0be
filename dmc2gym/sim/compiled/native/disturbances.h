// Delays, noise and pushes, with the bits and on the arrays of engine/disturbing/.

#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <tuple>
#include <utility>
#include <vector>

#include "draws.h"

namespace dmc2gym {

// Each has a row for each env, but for the last four.
// clang-format off
#define DMC2GYM_DISTURBANCES(X)                                                          \
  X(int64_t, steps) X(int64_t, action_delays) X(int64_t, observation_delays)             \
  X(double, controls) X(double, states)                                                  \
  X(uint64_t, noise_keys) X(double, action_noise) X(double, observation_noise)           \
  X(uint64_t, push_keys) X(int64_t, push_periods) X(int64_t, push_bodies)                \
  X(double, push_forces)                                                                 \
  X(double, commands) X(double, applied) X(double, observed)                             \
  X(double, low) X(double, high) X(double, unit) X(bool, is_float)
// clang-format on

// As `Disturbances` in disturbances.py.
struct Disturbances {
  using Push = std::tuple<int, int64_t, std::array<double, 2>>;  // the env, the body, the force

#define X(type, name) type* name;
  DMC2GYM_DISTURBANCES(X)
#undef X
  std::ptrdiff_t action_size, observation_size;
  std::ptrdiff_t action_room, observation_room;  // the lengths of the two rings
  std::ptrdiff_t num_pushes;

  double* commands_of(int env) const { return commands + env * action_size; }

  // Begins a control step, and gives the controls that reach the actuators.
  void act(int env, double* result) const {
    const int64_t step = ++steps[env];
    const int64_t room = action_delays[env] + 1;
    double* ring = controls + env * action_room * action_size;
    double* sent = ring + step % room * action_size;
    std::copy_n(commands_of(env), action_size, sent);
    if (const double deviation = action_noise[env]; deviation > 0) {
      const uint64_t key = noise_key(env, kOfActions, step);
      for (std::ptrdiff_t i = 0; i < action_size; ++i) {
        const double noisy = sent[i] + deviation * unit[i] * normal(key, i);
        sent[i] = std::min(std::max(noisy, low[i]), high[i]);
      }
    }
    std::copy_n(ring + (step + 1) % room * action_size, action_size, result);
  }

  // Those of the control step that has begun.
  std::vector<Push> pushes(int env) const {
    std::vector<Push> due;
    for (std::ptrdiff_t place = env * num_pushes; place < (env + 1) * num_pushes; ++place) {
      if (push_periods[place] == 0 || steps[env] % push_periods[place] != 0) continue;
      const uint64_t key = draws::branch(push_keys[place], steps[env]);
      const double x = normal(key, kAlongX), y = normal(key, kAlongY);
      const double least = push_forces[2 * place], greatest = push_forces[2 * place + 1];
      const double share = draws::uniform(draws::branch(key, kStrength));
      const double scale = (least + (greatest - least) * share) / std::sqrt(x * x + y * y);
      due.push_back({env, push_bodies[place], {x * scale, y * scale}});
    }
    return due;
  }

  // Calls `take_step` with those added to `forces`, which is the env's `xfrc_applied`.
  template <typename Step>
  void pushing(int env, double* forces, Step take_step) const {
    std::vector<std::pair<double*, double>> undo;
    for (const auto& [_, body, force] : pushes(env)) {
      for (const int axis : {kAlongX, kAlongY}) {
        double& applied = forces[kForcesOfABody * body + axis];
        undo.emplace_back(&applied, applied);
        applied += force[axis];
      }
    }
    take_step();
    for (; !undo.empty(); undo.pop_back()) *undo.back().first = undo.back().second;
  }

  // Ends a control step, which has led to this true state.
  void record(int env, const double* state) const {
    std::copy_n(state, observation_size, state_at(env, steps[env]));
  }

  // What reaches the agent, in the env's row of `observed`.
  const double* observe(int env) const {
    const int64_t taken_at = std::max<int64_t>(steps[env] - observation_delays[env], 0);
    double* result = observed + env * observation_size;
    std::copy_n(state_at(env, taken_at), observation_size, result);
    if (const double deviation = observation_noise[env]; deviation > 0) {
      const uint64_t key = noise_key(env, kOfObservations, taken_at);
      for (std::ptrdiff_t i = 0; i < observation_size; ++i) {
        if (is_float[i]) result[i] += deviation * normal(key, i);
      }
    }
    return result;
  }

 private:
  static constexpr int kForcesOfABody = 6;
  enum { kOfActions, kOfObservations };
  enum { kAlongX, kAlongY, kStrength };

  static double normal(uint64_t key, uint64_t number) {
    return draws::normal(draws::branch(key, number));
  }

  uint64_t noise_key(int env, int side, int64_t step) const {
    return draws::branch(draws::branch(noise_keys[env], side), step);
  }

  double* state_at(int env, int64_t step) const {
    const int64_t place = step % (observation_delays[env] + 1);
    return states + (env * observation_room + place) * observation_size;
  }
};

// As in delayed_stacks.py: how many agent steps end within the next `steps` control steps.
inline int64_t ends_within(int64_t steps, int64_t steps_left, int64_t frame_skip) {
  return steps < steps_left ? steps / frame_skip : (steps_left - 1) / frame_skip + 1;
}

}  // namespace dmc2gym
