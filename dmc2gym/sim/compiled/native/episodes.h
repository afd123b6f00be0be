// A whole agent step of a batch, in one pass over its envs and without Python.
//
// It checks and scales the actions, skips frames, counts the clock, resets, draws and stacks. The
// classes of engine/ do the same in NumPy on the same arrays, and the tests race the two.

#pragma once

#include <atomic>
#include <cmath>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "disturbances.h"
#include "sharing.h"
#include "stacks.h"
#include "task.h"

namespace dmc2gym {

// As `ActionMap` in actions.py.
struct ActionMap {
  std::vector<double> low, high;
  std::vector<double> centre, half_range;  // empty if no action needs scaling

  template <typename Float>
  void apply(const Float* action, double* controls) const {
    for (size_t i = 0; i < low.size(); ++i) {
      const double clipped = std::min(std::max(double(action[i]), low[i]), high[i]);
      controls[i] = centre.empty() ? clipped : centre[i] + half_range[i] * clipped;
    }
  }
};

// The envs of a batch that run one task. Its arrays go by an env's number in the group.
struct Group {
  std::shared_ptr<const Task> task;
  bool has_slot_for_each_env;  // else its workspaces and painters have one for each thread
  ActionMap actions;
  int controls_at;  // in a row of the task's states
  int forces_at;    // likewise, `xfrc_applied`
  int64_t frame_skip;
  bool* has_start;  // whether Python has drawn an env's next start; null if Python resets
  std::vector<Copy> start;    // puts that in place
  std::vector<Painter> painters;  // by kind of picture, and then by camera; or none
  StateStacks states;
  std::vector<FrameStacks> pictures;
  std::optional<Disturbances> disturbances;  // with these, Python resets
  std::vector<FrameStacks> queues;           // one for each of `pictures`, if those are delayed
};

// As `EpisodeClock` in clock.py.
// clang-format off
#define DMC2GYM_CLOCK(X)                                                                   \
  X(int64_t, steps) X(int64_t, lengths) X(double, reward) X(double, discount)              \
  X(bool, running) X(bool, started) X(bool, terminated) X(bool, truncated) X(bool, diverged)
// clang-format on

struct EpisodeClock {
#define X(type, name) type* name;
  DMC2GYM_CLOCK(X)
#undef X

  bool has_ended(int env) const { return terminated[env] || truncated[env]; }

  void restart(int env) const {
    steps[env] = 0;
    reward[env] = 0;
    discount[env] = 1;
    running[env] = true;
    terminated[env] = truncated[env] = diverged[env] = false;
  }

  void tick(int env, int64_t taken, double earned, Outcome outcome) const {
    steps[env] += taken;
    reward[env] = earned;
    if (outcome == Outcome::goes_on && steps[env] < lengths[env]) return;
    running[env] = false;
    terminated[env] = outcome == Outcome::terminated;
    truncated[env] = !terminated[env];
    diverged[env] = outcome == Outcome::diverged;
    discount[env] = terminated[env] ? 0 : 1;
  }
};

enum class Autoreset { disabled, next_step, same_step };

// Where an env is in its step. One that needs Python waits at `reset` for its start, or at a
// `draw`, which Python does and then passes.
// clang-format off
enum class Phase : int8_t {
  done, act, advance, draw, report, reset, draw_first, report_first, draw_ahead, advance_further
};
// clang-format on

// The bits of a step's status.
enum Status {
  kDeclined = 1,  // nothing has changed, and Python is to take the step or say why it can't be
  kWaiting = 2,   // some envs aren't done; `resume` goes on with them
  kEnded = 4,     // an episode has ended
  kDiverged = 8,
  kRecalled = 16,  // see line.h
};

// The caller's buffers, with a row for each env that steps. They may all be null.
struct Results {
  double* rewards = nullptr;
  bool* terminated = nullptr;
  bool* truncated = nullptr;
  double* discount = nullptr;
  bool* diverged = nullptr;
  std::vector<char*> observations;  // each kind of picture, and then the state
  std::vector<char*> final_observations;  // of the episodes that end under same-step autoreset
};

struct Request {
  const void* actions;  // with a row for each env that steps
  bool has_doubles;     // else floats
  bool are_controls;    // which have been checked and scaled already
  std::vector<int> envs;  // empty for all
  Autoreset autoreset;
  Results results;
};

// One thread at a time may use it.
class Episodes {
 public:
  // Draws the next starts of some envs. It runs on the calling thread while the others step.
  using Prepare = std::function<void(const std::vector<int>& envs)>;

  struct Place {
    int group;
    int env;  // in that group's task
  };

  explicit Episodes(int max_threads) : sharing_(max_threads), resuming_(max_threads) {}

  std::vector<Group> groups;
  std::vector<Place> places;
  int action_size;       // of a row of the caller's actions: the largest of any group
  int observation_size;  // likewise, of a frame of the caller's states
  int part_size;         // how many envs a pass takes up; a GPU draws them during the next
  EpisodeClock clock;
  Phase* phases;

  Request request;  // set it, and call `step`

  int step(const Prepare& prepare);
  int resume();

  int num_stepping() const { return int(request.envs.empty() ? places.size() : request.envs.size()); }

  // The buffers that the observations take.
  size_t num_observations() const {
    return groups.front().pictures.size() + (groups.front().states.frames != nullptr);
  }

 private:
  int env_at(int index) const { return request.envs.empty() ? index : request.envs[index]; }

  bool can_step() const;
  bool steps_all_and_all_run() const;
  void order_by_task();
  std::vector<int> envs_due_a_start() const;
  int pass(Sharing& sharing, const std::function<void()>& aside);

  void work_on(int thread, int index);
  void act(int index, const Group& group, int env) const;
  Phase advance(int slot, int row);
  bool advance_disturbed(int slot, int row, int64_t repeats) const;
  Phase observe_disturbed(int row, int64_t steps_left) const;
  Phase report(int index, int row) const;
  void reset(int slot, int row) const;
  bool draw(int slot, int row) const;
  void write_outcome(int index, int row) const;
  void write_observation(int index, int row, const std::vector<char*>& buffers) const;

  Sharing sharing_;
  Sharing resuming_;
  std::vector<int> order_;       // of the indices that the pass takes
  std::vector<int> later_;       // of those that it leaves to later passes
  std::vector<char> may_reset_;  // by index: `has_start`, from before Python went on drawing starts
  std::atomic<int> status_{0};
};

}  // namespace dmc2gym
