// One agent step of one env: physics, the reward of each control step, and the observation.

#pragma once

#include <algorithm>
#include <cstring>

#include "mujoco.h"
#include "program.h"

namespace dmc2gym {

// What has to be computed from a new state before the task can read it.
enum class Refresh { poses, motions, subtree_motions, everything };

enum class Outcome : int8_t { goes_on, terminated, diverged };

// Where things lie in an mjData of the model.
struct DataLayout {
  std::ptrdiff_t qpos_pointer;    // bytes from the struct's start
  std::ptrdiff_t warning_counts;  // likewise
  std::ptrdiff_t warning_stride;
  int num_warnings;
  std::ptrdiff_t sensors;  // doubles from qpos
  int num_sensors;
  std::ptrdiff_t time;  // bytes from the struct's start
};

// Arrays with a row for each env. Python owns them.
struct Rows {
  const int64_t* repeats;  // control steps to take
  int64_t* steps;          // control steps taken
  double* rewards;         // their sum
  double* last_rewards;
  Outcome* outcomes;
  double* observations;
  double* sensors;  // null if they may stay in the mjData
  double* times;    // where the programs read mjData's time
};

struct Stepper {
  // A longer frame skip is taken in pieces, between which it can be interrupted.
  static constexpr int64_t kStepsAtOnce = 8;

  Mujoco mujoco;
  DataLayout layout;
  Program reward;  // its outputs are the reward and whether the episode ends
  Program observation;
  std::vector<EnvArray> arrays;
  Rows rows;
  Refresh refresh;
  bool senses_forces;

  // Set for each call.
  int64_t repeats = 1;     // control steps for every env, or 0 to read each one's from `rows`
  int64_t first_step = 1;  // of this piece
  bool interrupted = false;
  int substeps = 1;
  bool can_split = true;      // whether mj_step1 and mj_step2 make an mj_step; not so under RK4
  bool starts_split = false;  // whether the mjData has been through mj_step1

  void step(const Model* model, Data* data, int env) const {
    thread_local std::vector<double> registers;
    registers.resize(std::max(reward.instructions.size(), observation.instructions.size()));
    const double* qpos = at<const double*>(data, layout.qpos_pointer);
    // A live env may have old warnings. A batch's row has only those of its reset.
    const int64_t warnings_before = starts_split ? count_warnings(data) : 0;

    const int64_t wanted = repeats ? repeats : rows.repeats[env];
    if (first_step == 1) {
      rows.rewards[env] = 0;
    } else if (rows.outcomes[env] != Outcome::goes_on || first_step > wanted) {
      return;
    }
    rows.outcomes[env] = Outcome::diverged;  // which stays if MuJoCo raises an error
    const int64_t last_step = std::min(wanted, first_step + kStepsAtOnce - 1);
    bool is_split = starts_split && can_split;
    bool has_ended = false;
    for (int64_t step = first_step; step <= last_step && !has_ended; ++step) {
      rows.steps[env] = step;
      take_substeps(model, data, is_split);
      // If another step follows, it can use all of mj_step1. Else only the task reads the result.
      is_split = can_split && step < last_step;
      compute(model, data, is_split ? Refresh::everything : refresh);
      if (count_warnings(data) != warnings_before) return;

      rows.times[env] = at<double>(data, layout.time);
      double results[2];
      reward.run(qpos, arrays.data(), env, registers.data(), results);
      rows.last_rewards[env] = results[0];
      rows.rewards[env] += results[0];
      has_ended = results[1] != 0;
    }

    // Only the last piece observes, so that a divergence in it leaves the old observation.
    if (has_ended || last_step == wanted) observe(qpos, env, registers.data());
    rows.outcomes[env] = has_ended ? Outcome::terminated : Outcome::goes_on;
  }

  // Of the sensors that a physics step computes, only the last step's forces are ever read.
  void take_substeps(const Model* model, Data* data, bool is_split) const {
    if (is_split) mujoco.mj_step2(model, data);
    for (int substep = is_split ? 2 : 1; substep <= substeps; ++substep) {
      const bool needs_sensors = senses_forces && substep == substeps;
      mujoco.mj_stepSkip(model, data, /*skip_stage=*/0, !needs_sensors);
    }
  }

 private:
  void observe(const double* qpos, int env, double* registers) const {
    double* row = rows.observations + env * observation.outputs.size();
    observation.run(qpos, arrays.data(), env, registers, row);
    if (rows.sensors) {
      const size_t count = layout.num_sensors;
      std::memcpy(rows.sensors + env * count, qpos + layout.sensors, count * sizeof(double));
    }
  }

  void compute(const Model* model, Data* data, Refresh what) const {
    if (what == Refresh::everything) {
      mujoco.mj_step1(model, data);
      return;
    }
    mujoco.mj_checkPos(model, data);
    mujoco.mj_checkVel(model, data);
    mujoco.mj_kinematics(model, data);
    if (what == Refresh::poses) return;
    mujoco.mj_comPos(model, data);
    mujoco.mj_comVel(model, data);
    if (what == Refresh::subtree_motions) mujoco.mj_subtreeVel(model, data);
    mujoco.mj_sensorPos(model, data);
    mujoco.mj_sensorVel(model, data);
  }

  int64_t count_warnings(const Data* data) const {
    int64_t count = 0;
    for (int kind = 0; kind < layout.num_warnings; ++kind) {
      count += at<int>(data, layout.warning_counts + kind * layout.warning_stride);
    }
    return count;
  }

  template <typename Value>
  static Value at(const Data* data, std::ptrdiff_t offset) {
    Value value;
    std::memcpy(&value, reinterpret_cast<const char*>(data) + offset, sizeof value);
    return value;
  }
};

}  // namespace dmc2gym
