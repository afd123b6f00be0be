// MuJoCo's functions, called through addresses that Python finds. Its structs stay opaque.

#pragma once

#include <atomic>
#include <functional>
#include <vector>

namespace dmc2gym {

struct Model;
struct Data;
struct Batch;

using Stage = void (*)(const Model*, Data*);
using Clock = double (*)();
using EnvFunction = void (*)(const Model*, Data*, int env, void* argument);

// clang-format off
#define DMC2GYM_STAGES(X)                                      \
  X(mj_step1) X(mj_step2)                                      \
  X(mj_checkPos) X(mj_checkVel)                                \
  X(mj_kinematics) X(mj_comPos) X(mj_comVel) X(mj_subtreeVel)  \
  X(mj_sensorPos) X(mj_sensorVel)
// clang-format on

struct Mujoco {
#define X(name) Stage name;
  DMC2GYM_STAGES(X)
#undef X
  void (*mj_stepSkip)(const Model*, Data*, int skip_stage, int skip_sensors);
  int (*mjb_apply)(Batch*, const int* envs, int count, EnvFunction, void* argument, int save);
  Clock* clock;  // mjcb_time
  std::function<bool()> has_users_clock;  // it needs Python's lock
  std::vector<void* const*> callbacks;  // the other mjcb_ variables

  bool has_callbacks() const {
    for (void* const* callback : callbacks) {
      if (*callback) return true;
    }
    return false;
  }
};

// MuJoCo times every stage of a step, which on a small model takes a good part of it. Its clock
// belongs to the process, so ours stands in front of it: silent on a thread while that takes our
// steps, and else the one that was there.
class QuietClock {
 public:
  // Call it with Python's lock held, since a user may have set another clock meanwhile.
  static void install(const Mujoco& mujoco) {
    if (*mujoco.clock == read) return;
    user_is_profiling_ = mujoco.has_users_clock();
    behind_ = *mujoco.clock;
    *mujoco.clock = read;
  }

  // As of the last `install`.
  static bool user_is_profiling() { return user_is_profiling_; }

  // An error in MuJoCo jumps out of a step, so the caller of a batch turns it off once more.
  static void silence_this_thread(bool silent) { silent_ = silent; }

 private:
  static double read() {
    if (silent_) return 0;
    const Clock clock = behind_;
    return clock ? clock() : 0;
  }

  static inline std::atomic<Clock> behind_{nullptr};
  static inline bool user_is_profiling_ = false;
  static inline thread_local bool silent_ = false;
};

}  // namespace dmc2gym
