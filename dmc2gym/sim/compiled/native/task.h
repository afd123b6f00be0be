// The envs of one task: their physics, their rewards and their observations.
//
// An env is a row in each of some arrays, which Python owns. To work on it, a thread loads that row
// into a workspace of its own. `Task` never changes, so any number of threads can use it.

#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <optional>
#include <utility>
#include <vector>

#include "mujoco.h"
#include "program.h"
#include "touches.h"

namespace dmc2gym {

// What has to be computed from a new state before the task can read it.
enum class Refresh { poses, motions, subtree_motions, everything };

// How an env comes to a state other than by a step. It decides what the force sensors read.
enum class Arrival { as_by_a_step, as_by_forward, as_by_a_reset };

// `unfinished` is for a long frame skip, which is taken in pieces.
enum class Outcome : int8_t { goes_on, terminated, diverged, unfinished };

// Moves one env's part of an array. A stride of 0 is a workspace's side.
struct Copy {
  char* to;
  std::ptrdiff_t to_stride;
  const char* from;
  std::ptrdiff_t from_stride;
  size_t bytes;

  void run(int env) const { std::memcpy(to + env * to_stride, from + env * from_stride, bytes); }
};

struct Workspace {
  Model* model;
  Data* data;
  std::vector<Copy> loads;  // the env's own model fields, and its sensors
  std::vector<Copy> saves;  // its sensors, and what a form in NumPy reads
};

// The renderer's way to draw an env that is in a workspace. It returns false if Python must do it.
struct Painter {
  bool (*paint)(void* state, int slot, const Model*, Data*, int env, char* frame, int threads);
  void* state;
};

// One number of the task's own state, in each env.
struct Target {
  char* first_row;
  std::ptrdiff_t row_bytes;

  double& in(int env) const { return *reinterpret_cast<double*>(first_row + env * row_bytes); }
};

struct Programs {
  Program reward;  // its outputs are the reward and whether the episode ends
  Program observation;
  Program infos;
  Program update;  // it has an output for each target
  std::vector<Target> targets;
  std::vector<EnvArray> arrays;
};

// clang-format off
#define DMC2GYM_ROWS(X)                                                                 \
  X(double, states)        /* as mj_getState gives them; null for a live env */         \
  X(double, times)         /* mjData's, for the programs */                             \
  X(int64_t, steps)        /* the control steps that the latest agent step has taken */ \
  X(double, rewards)       /* their sum */                                              \
  X(double, last_rewards)                                                               \
  X(Outcome, outcomes)                                                                  \
  X(double, observations)                                                               \
  X(double, infos)                                                                      \
  X(bool, is_unsound)      /* its reset diverged, which its first step will report */
// clang-format on

struct Task {
  // Between the pieces of a longer frame skip, Ctrl-C gets its turn.
  static constexpr int64_t kStepsAtOnce = 8;
  static constexpr int kMaxWarnings = 32;

  Mujoco mujoco;
  std::optional<Programs> programs;  // else the form runs in NumPy, after each control step
  std::vector<Workspace> workspaces;
  Touches touches;
#define X(type, name) type* name;
  DMC2GYM_ROWS(X)
#undef X
  int state_size;
  int substeps;
  int settling_steps;  // that each reset leaves to us
  Refresh refresh;
  Stage pose;
  bool senses_forces;
  bool keeps_data;     // whether each env has a workspace, which has been through mj_step1
  bool skips_sensors;  // where nothing reads them; not if they keep a history

  int observation_size() const { return int(programs->observation.outputs.size()); }

  double* observation_of(int env) const {
    return observations + std::ptrdiff_t(env) * observation_size();
  }

  int info_size() const { return int(programs->infos.outputs.size()); }

  double* infos_of(int env) const { return infos + std::ptrdiff_t(env) * info_size(); }

  void start_step(int env) const {
    steps[env] = 0;
    rewards[env] = 0;
    outcomes[env] = Outcome::unfinished;
  }

  // Goes on with an agent step of `repeats` control steps, and sets the outcome.
  void advance(int slot, int env, int64_t repeats) const {
    if (is_unsound[env]) {
      is_unsound[env] = false;
      steps[env] = 1;
      outcomes[env] = Outcome::diverged;
    } else if (!work_on(slot, env, [&](const Workspace& in) { take_piece(in, env, repeats); })) {
      outcomes[env] = Outcome::diverged;
    }
  }

  // Brings an env's reward, outcome and observation up to date with a state that was written.
  void arrive(int slot, int env, Arrival how) const {
    const bool is_sound = work_on(slot, env, [&](const Workspace& in) {
      if (how == Arrival::as_by_a_step) compute(in, refresh);
      if (how == Arrival::as_by_forward) mujoco.mj_forward(in.model, in.data);
      if (how == Arrival::as_by_a_reset) sense_without_actuators(in);
      if (how != Arrival::as_by_a_step) save_state(in, env);
      outcomes[env] = judge(in, env) ? Outcome::terminated : Outcome::goes_on;
      observe(in, env);
    });
    is_unsound[env] = !is_sound;
  }

  // Finishes a reset that Python has drawn.
  void begin_episode(int slot, int env) const {
    const auto settle = [&](const Workspace& in) {
      double& time = field_at<double>(in.data, mujoco.time);
      const double start = time;
      take_substeps(in, settling_steps, /*is_split=*/false);
      time = start;
      save_state(in, env);
    };
    steps[env] = 0;
    const bool has_settled = !settling_steps || work_on(slot, env, settle);
    arrive(slot, env, Arrival::as_by_a_reset);
    is_unsound[env] |= !has_settled;
  }

  // Computes all of mjData from an env's state, or only the poses, and copies some of it out.
  bool inspect(int slot, int env, bool only_poses, const Copy& copy) const {
    return work_on(slot, env, [&](const Workspace& in) {
      if (only_poses) {
        mujoco.mj_kinematics(in.model, in.data);
      } else {
        mujoco.mj_forward(in.model, in.data);
        mujoco.mj_subtreeVel(in.model, in.data);
        mujoco.mj_rnePostConstraint(in.model, in.data);
      }
      copy.run(env);
    });
  }

  // Calls `paint(model, data)` on an env that has been posed. Returns whether both worked.
  // `is_loaded` says that this thread has just advanced the env, or begun its episode.
  template <typename Paint>
  bool show(int slot, int env, bool is_loaded, Paint paint) const {
    const Workspace& in = workspace(slot, env);
    bool has_painted = false;
    guard(in, [&] {
      if (!is_loaded) load(in, env);
      const bool is_posed = keeps_data || (is_loaded && refresh == Refresh::everything);
      if (!is_posed) pose(in.model, in.data);
      has_painted = paint(in.model, in.data);
    });
    return has_painted;
  }

 private:
  const Workspace& workspace(int slot, int env) const {
    return workspaces[keeps_data ? env : slot];
  }

  // Returns whether MuJoCo neither failed nor warned.
  template <typename Work>
  bool work_on(int slot, int env, Work work) const {
    const Workspace& in = workspace(slot, env);
    // When it blows up, MuJoCo clears the counts, so a new warning shows only if all were 0.
    int earlier[kMaxWarnings];
    for (int kind = 0; kind < mujoco.num_warnings; ++kind) {
      earlier[kind] = std::exchange(warning_count(in, kind), 0);
    }
    const bool has_finished = guard(in, [&] {
      load(in, env);
      work(in);
    });
    const bool is_sound = has_finished && !has_warned(in);
    for (int kind = 0; kind < mujoco.num_warnings && !states; ++kind) {
      warning_count(in, kind) += earlier[kind];  // the user of a live env may read them
    }
    return is_sound;
  }

  template <typename Work>
  bool guard(const Workspace& in, Work work) const {
    const int flags = disable_flags(in);
    if (Guard::run(mujoco, work)) return true;
    if (states) {
      disable_flags(in) = flags;
      Guard::run(mujoco, [&] { mujoco.mj_resetData(in.model, in.data); });  // its stack is in use
    }
    return false;
  }

  void load(const Workspace& in, int env) const {
    for (const Copy& copy : in.loads) copy.run(env);
    if (states) mujoco.mj_setState(in.model, in.data, state_of(env), mujoco.state_spec);
  }

  void save_state(const Workspace& in, int env) const {
    if (states) mujoco.mj_getState(in.model, in.data, state_of(env), mujoco.state_spec);
  }

  void take_piece(const Workspace& in, int env, int64_t repeats) const {
    const bool can_split = field_at<int>(in.model, mujoco.integrator) != mujoco.rk4;
    const int64_t last_step = std::min(repeats, steps[env] + kStepsAtOnce);
    bool is_split = keeps_data && can_split;  // whether mj_step1 has been taken
    bool has_ended = false;
    while (steps[env] < last_step && !has_ended) {
      ++steps[env];
      take_substeps(in, substeps, is_split);
      // If another step follows, it can use all of mj_step1. Else only the task reads the result.
      is_split = can_split && steps[env] < last_step;
      compute(in, is_split ? Refresh::everything : refresh);
      if (has_warned(in)) return save_state(in, env);
      has_ended = judge(in, env);
      rewards[env] += last_rewards[env];
      update(in, env);
    }
    save_state(in, env);

    // Only the last piece observes, so that a divergence in it leaves the old observation.
    if (!has_ended && last_step < repeats) return;
    observe(in, env);
    outcomes[env] = has_ended ? Outcome::terminated : Outcome::goes_on;
  }

  // Of the sensors that a physics step computes, only the last step's forces are ever read.
  void take_substeps(const Workspace& in, int count, bool is_split) const {
    if (is_split) mujoco.mj_step2(in.model, in.data);
    for (int substep = is_split ? 2 : 1; substep <= count; ++substep) {
      const bool needs_sensors = !skips_sensors || (senses_forces && substep == count);
      mujoco.mj_stepSkip(in.model, in.data, /*skip_stage=*/0, !needs_sensors);
    }
  }

  // dm_control's first observation has the forces of a body whose actuators are off.
  void sense_without_actuators(const Workspace& in) const {
    const int flags = disable_flags(in);
    disable_flags(in) = flags | mujoco.no_actuation;
    mujoco.mj_forward(in.model, in.data);
    disable_flags(in) = flags;
  }

  void compute(const Workspace& in, Refresh what) const {
    const Model* model = in.model;
    Data* data = in.data;
    if (what == Refresh::everything) return mujoco.mj_step1(model, data);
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

  // Sets the reward of the present state, and returns whether the episode ends there.
  bool judge(const Workspace& in, int env) const {
    touches.note(in.data, env);
    if (!programs) return false;
    double results[2];
    run(programs->reward, in, env, results);
    last_rewards[env] = results[0];
    return results[1] != 0;
  }

  // Moves the task's own state on. All of it is computed before any is written.
  void update(const Workspace& in, int env) const {
    if (!programs || programs->targets.empty()) return;
    thread_local std::vector<double> values;
    values.resize(programs->targets.size());
    run(programs->update, in, env, values.data());
    for (size_t i = 0; i < values.size(); ++i) programs->targets[i].in(env) = values[i];
  }

  void observe(const Workspace& in, int env) const {
    for (const Copy& copy : in.saves) copy.run(env);
    if (!programs) return;
    run(programs->observation, in, env, observation_of(env));
    if (info_size()) run(programs->infos, in, env, infos_of(env));
  }

  void run(const Program& program, const Workspace& in, int env, double* results) const {
    thread_local std::vector<double> registers;
    if (registers.size() < program.instructions.size()) {
      registers.resize(program.instructions.size());
    }
    times[env] = field_at<double>(in.data, mujoco.time);
    const double* qpos = field_at<const double*>(in.data, mujoco.qpos_pointer);
    program.run(qpos, programs->arrays.data(), env, registers.data(), results);
  }

  double* state_of(int env) const { return states + std::ptrdiff_t(env) * state_size; }

  int& disable_flags(const Workspace& in) const {
    return field_at<int>(in.model, mujoco.disable_flags);
  }

  int& warning_count(const Workspace& in, int kind) const {
    return field_at<int>(in.data, mujoco.warning_counts + kind * mujoco.warning_stride);
  }

  bool has_warned(const Workspace& in) const {
    for (int kind = 0; kind < mujoco.num_warnings; ++kind) {
      if (warning_count(in, kind)) return true;
    }
    return false;
  }
};

}  // namespace dmc2gym
