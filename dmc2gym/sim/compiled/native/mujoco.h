// MuJoCo's functions, called through addresses that Python finds. Its structs stay opaque.

#pragma once

#include <atomic>
#include <csetjmp>
#include <cstddef>
#include <cstdio>
#include <functional>
#include <vector>

namespace dmc2gym {

struct Model;
struct Data;

using Stage = void (*)(const Model*, Data*);
using Clock = double (*)();
using Handler = void (*)(const void* message);

// clang-format off
#define DMC2GYM_STAGES(X)                                      \
  X(mj_step1) X(mj_step2) X(mj_forward) X(mj_resetData)        \
  X(mj_checkPos) X(mj_checkVel)                                \
  X(mj_kinematics) X(mj_comPos) X(mj_comVel) X(mj_subtreeVel)  \
  X(mj_sensorPos) X(mj_sensorVel) X(mj_rnePostConstraint)

// Where things lie in this release's structs, in bytes from their starts, and its constants.
#define DMC2GYM_LAYOUT(X)                                                \
  X(qpos_pointer) X(time) X(warning_counts) X(warning_stride) /* mjData */ \
  X(integrator) X(disable_flags)                              /* mjModel */ \
  X(num_warnings) X(rk4) X(no_actuation) X(state_spec) X(error_level)
// clang-format on

template <typename Value, typename Struct>
Value& field_at(Struct* owner, std::ptrdiff_t offset) {
  return *reinterpret_cast<Value*>(reinterpret_cast<uintptr_t>(owner) + offset);
}

struct Mujoco {
#define X(name) Stage name;
  DMC2GYM_STAGES(X)
#undef X
  void (*mj_stepSkip)(const Model*, Data*, int skip_stage, int skip_sensors);
  void (*mj_getState)(const Model*, const Data*, double* state, int spec);
  void (*mj_setState)(const Model*, Data*, const double* state, int spec);
#define X(name) int name;
  DMC2GYM_LAYOUT(X)
#undef X

  // A thread's own handler of MuJoCo's messages. A release has the first two, or the last two.
  Handler (*swap_log_handler)(Handler);
  Handler (*global_log_handler)();
  void (*set_error_handler)(Handler);
  Handler (*error_handler)();

  Clock* clock;                           // mjcb_time
  std::function<bool()> has_users_clock;  // it needs Python's lock
  std::vector<void* const*> callbacks;    // the other mjcb_ variables

  bool has_callbacks() const {
    for (void* const* callback : callbacks) {
      if (*callback) return true;
    }
    return false;
  }
};

// Catches MuJoCo's errors on this thread, which would else end the process. It also keeps MuJoCo
// from timing each stage of a step, which on a small model takes a good part of it.
class Guard {
 public:
  // Runs `work`, and returns whether it got to its end. An error jumps out of it, so nothing in it
  // may have a destructor while it calls MuJoCo.
  template <typename Work>
  static bool run(const Mujoco& mujoco, Work work) {
    Guard guard(mujoco);
    if (setjmp(guard.way_out_)) return false;
    work();
    return true;
  }

  // Of this thread; empty if there was none since `forget_error`.
  static const char* latest_error() { return message_; }
  static void forget_error() { message_[0] = 0; }

  // MuJoCo's clock belongs to the process, so ours stands in front of it: silent on a guarded
  // thread, and else the one that was there. Call it with Python's lock held.
  static void install_clock(const Mujoco& mujoco) {
    if (*mujoco.clock == read_clock) return;
    user_is_profiling_ = mujoco.has_users_clock();
    clock_behind_ = *mujoco.clock;
    *mujoco.clock = read_clock;
  }

  // As of the last `install_clock`.
  static bool user_is_profiling() { return user_is_profiling_; }

 private:
  // The start of mjLogMessage.
  struct LogMessage {
    int level;
    int topic;
    char subject[1024];
  };

  explicit Guard(const Mujoco& mujoco) : mujoco_(mujoco) {
    active_ = this;
    if (mujoco.swap_log_handler) {
      handler_before_ = mujoco.swap_log_handler(on_message);
    } else {
      handler_before_ = mujoco.error_handler();
      mujoco.set_error_handler(on_error);
    }
  }

  ~Guard() {
    active_ = nullptr;
    if (mujoco_.swap_log_handler) {
      mujoco_.swap_log_handler(handler_before_);
    } else {
      mujoco_.set_error_handler(handler_before_);
    }
  }

  static void on_message(const void* message) {
    const LogMessage& log = *static_cast<const LogMessage*>(message);
    if (log.level >= active_->mujoco_.error_level) on_error(log.subject);
    active_->mujoco_.global_log_handler()(message);
  }

  static void on_error(const void* text) {
    std::snprintf(message_, sizeof message_, "%s", static_cast<const char*>(text));
    std::longjmp(active_->way_out_, 1);
  }

  static double read_clock() {
    if (active_) return 0;
    const Clock clock = clock_behind_;
    return clock ? clock() : 0;
  }

  const Mujoco& mujoco_;
  Handler handler_before_;
  std::jmp_buf way_out_;

  static inline thread_local Guard* active_ = nullptr;
  static inline thread_local char message_[sizeof LogMessage::subject] = "";
  static inline std::atomic<Clock> clock_behind_{nullptr};
  static inline bool user_is_profiling_ = false;
};

}  // namespace dmc2gym
