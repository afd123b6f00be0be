// `Task` for Python, which can run each of its methods as a pass over some envs.

#include "binding.h"
#include "sharing.h"

namespace dmc2gym {
namespace {

// As in `outcomes.py`.
constexpr int kNeedsPython = -1;
constexpr int kFailed = -2;

Mujoco make_mujoco(const py::function& address_of, const py::dict& layout,
                   const std::vector<Address>& callbacks, const py::function& get_mjcb_time) {
  Mujoco mujoco;
  const auto find = [&](auto& pointer, const char* name) {
    assign(pointer, address_of(name).cast<Address>());
  };
#define X(name) find(mujoco.name, #name);
  DMC2GYM_STAGES(X)
  X(mj_stepSkip) X(mj_getState) X(mj_setState)
  X(swap_log_handler) X(global_log_handler) X(set_error_handler) X(error_handler)
#undef X
#define X(name) mujoco.name = layout[#name].cast<int>();
  DMC2GYM_LAYOUT(X)
#undef X
  if (mujoco.num_warnings > Task::kMaxWarnings) throw py::value_error("too many kinds of warning");
  find(mujoco.clock, "mjcb_time");
  mujoco.has_users_clock = [get_mjcb_time] { return !get_mjcb_time().is_none(); };
  for (Address callback : callbacks) assign(mujoco.callbacks.emplace_back(), callback);
  return mujoco;
}

Touches make_touches(py::handle described) {
  Touches touches;
  if (described.is_none()) return touches;
#define X(name) read(touches.name, described, #name);
  X(contacts_at) X(count_at) X(contact_size) X(geoms_at)
#undef X
  for (const py::handle each : described.attr("asked")) {
    using Mask = std::vector<bool>;
    const auto [geoms, others, results] = each.cast<std::tuple<Mask, Mask, py::array>>();
    Touch& touch = touches.asked.emplace_back();
    touch.is_geom.assign(geoms.begin(), geoms.end());
    touch.is_other.assign(others.begin(), others.end());
    point_into(touch.results, results);
  }
  return touches;
}

std::shared_ptr<Task> make_task(const Mujoco& mujoco, py::handle parts, py::handle rows) {
  auto task = std::make_shared<Task>();
  task->mujoco = mujoco;
  task->touches = make_touches(parts.attr("touches"));
  if (!parts.attr("reward").is_none()) {
    Programs& programs = task->programs.emplace();
    read(programs.reward, parts, "reward");
    read(programs.observation, parts, "observation");
    read(programs.infos, parts, "infos");
    read(programs.update, parts, "update");
    for (const py::handle target : parts.attr("targets")) {
      const auto [first_row, row_bytes] = target.cast<std::pair<Address, std::ptrdiff_t>>();
      programs.targets.push_back({reinterpret_cast<char*>(first_row), row_bytes});
    }
    for (const py::handle array : parts.attr("arrays")) {
      const auto [first_row, row_bytes] = array.cast<std::pair<Address, std::ptrdiff_t>>();
      programs.arrays.push_back({reinterpret_cast<const char*>(first_row), row_bytes});
    }
  }
  for (const py::handle described : parts.attr("workspaces")) {
    Workspace& workspace = task->workspaces.emplace_back();
    assign(workspace.model, described.attr("model").cast<Address>());
    assign(workspace.data, described.attr("data").cast<Address>());
    workspace.loads = make_copies(described.attr("loads"));
    workspace.saves = make_copies(described.attr("saves"));
  }
#define X(type, name) point_into(task->name, rows.attr(#name));
  DMC2GYM_ROWS(X)
#undef X
#define X(name) read(task->name, parts, #name);
  X(state_size) X(substeps) X(settling_steps) X(senses_forces) X(keeps_data) X(skips_sensors)
#undef X
  task->refresh = static_cast<Refresh>(parts.attr("refresh").cast<int>());
  assign(task->pose, parts.attr("pose").cast<Address>());
  return task;
}

// Takes an agent step of a live env, on this thread.
int step_live(const Task& task, int64_t repeats) {
  Guard::install_clock(task.mujoco);
  if (task.mujoco.has_callbacks() || Guard::user_is_profiling()) return kNeedsPython;
  Guard::forget_error();
  task.start_step(0);
  while (true) {
    {
      const py::gil_scoped_release without_lock;
      task.advance(0, 0, repeats);
    }
    if (task.outcomes[0] != Outcome::unfinished) break;
    if (PyErr_CheckSignals()) throw py::error_already_set();
  }
  return *Guard::latest_error() ? kFailed : static_cast<int>(task.outcomes[0]);
}

class Passes {
 public:
  Passes(std::shared_ptr<Task> task, int threads)
      : task_(std::move(task)), sharings_(kNumKinds) {
    for (auto& sharing : sharings_) sharing = std::make_unique<Sharing>(threads);
  }

  // Takes the next piece of each agent step that is unfinished. Returns whether any still is.
  bool advance(const Indices& envs, const py::array_t<int64_t, py::array::c_style>& repeats,
               bool starts) {
    std::atomic<bool> any_unfinished{false};
    run(kAdvance, envs, [&, repeats = repeats.data()](int slot, int env, int index) {
      if (starts) task_->start_step(env);
      if (task_->outcomes[env] != Outcome::unfinished) return;
      task_->advance(slot, env, repeats[index]);
      if (task_->outcomes[env] == Outcome::unfinished) any_unfinished = true;
    });
    return any_unfinished;
  }

  void arrive(const Indices& envs, int how) {
    run(kArrive, envs, [&](int slot, int env, int) { task_->arrive(slot, env, Arrival(how)); });
  }

  void begin_episodes(const Indices& envs) {
    run(kBegin, envs, [&](int slot, int env, int) { task_->begin_episode(slot, env); });
  }

  // `copies` has one for each thread.
  void inspect(const Indices& envs, bool only_poses, const py::list& described) {
    const std::vector<Copy> copies = make_copies(described);
    run(only_poses ? kPose : kInspect, envs,
        [&](int slot, int env, int) { task_->inspect(slot, env, only_poses, copies[slot]); });
  }

  // Draws `envs[i]` into the frame at `frames[i]`. Returns each i that Python has to look into.
  std::vector<int> draw(const Indices& envs, py::handle described,
                        const py::array_t<Address, py::array::c_style>& frames) {
    const Painter painter = make_painter(described);
    const int count = int(envs.size());
    const int threads = std::max(sharings_[kDraw]->max_threads() / std::max(count, 1), 1);
    std::vector<char> was_drawn(count);
    run(kDraw, envs, [&, frames = frames.data()](int slot, int env, int index) {
      char* frame = reinterpret_cast<char*>(frames[index]);
      was_drawn[index] = task_->show(slot, env, false, [&](const Model* model, Data* data) {
        return painter.paint(painter.state, slot, model, data, env, frame, threads);
      });
    });
    std::vector<int> undrawn;
    for (int index = 0; index < count; ++index) {
      if (!was_drawn[index]) undrawn.push_back(index);
    }
    return undrawn;
  }

 private:
  enum Kind { kAdvance, kArrive, kBegin, kPose, kInspect, kDraw, kNumKinds };

  template <typename Each>
  void run(Kind kind, const Indices& envs, Each each) {
    Guard::install_clock(task_->mujoco);
    const int* numbers = envs.data();
    const int count = int(envs.size());
    const py::gil_scoped_release without_lock;
    sharings_[kind]->run(count, [&](int slot, int index) { each(slot, numbers[index], index); });
  }

  std::shared_ptr<const Task> task_;
  std::vector<std::unique_ptr<Sharing>> sharings_;
};

}  // namespace

void bind_task(py::module_& module) {
  py::class_<Mujoco>(module, "Mujoco", py::module_local())
      .def(py::init(&make_mujoco))
      .def("has_callbacks", &Mujoco::has_callbacks);
  py::class_<Task, std::shared_ptr<Task>>(module, "Task", py::module_local())
      .def(py::init(&make_task))
      .def("step_live", &step_live)
      .def_static("latest_error", &Guard::latest_error);
  py::class_<Passes>(module, "Passes", py::module_local())
      .def(py::init<std::shared_ptr<Task>, int>())
      .def("advance", &Passes::advance)
      .def("arrive", &Passes::arrive)
      .def("begin_episodes", &Passes::begin_episodes)
      .def("inspect", &Passes::inspect)
      .def("draw", &Passes::draw);
  module.def("pass_times", [] {
    return std::pair(PassTimes::elapsed * 1e-9, PassTimes::working * 1e-9);
  });
}

}  // namespace dmc2gym
