// `Episodes` and a pool's `Line` for Python.

#include <exception>

#include "binding.h"
#include "line.h"
#include "new_results.h"

namespace dmc2gym {
namespace {

StateStacks make_state_stacks(py::handle frames) {
  StateStacks stacks;
  if (frames.is_none()) return stacks;
  const auto array = frames.cast<py::array>();
  point_into(stacks.frames, array);
  stacks.length = int(array.shape(1));
  stacks.size = int(array.shape(2));
  stacks.holds_doubles = array.itemsize() == sizeof(double);
  return stacks;
}

FrameStacks make_frame_stacks(py::handle described) {
  FrameStacks stacks;
  point_into(stacks.frames, described.attr("frames"));
  point_into(stacks.slots, described.attr("slots"));
#define X(name) read(stacks.name, described, #name);
  X(length) X(cameras) X(frame_bytes) X(pixel_bytes)
#undef X
  stacks.joining = static_cast<FrameStacks::Joining>(described.attr("joining").cast<int>());
  return stacks;
}

Group make_group(py::handle described) {
  Group group;
  group.task = described.attr("task").cast<std::shared_ptr<Task>>();
#define X(name) read(group.actions.name, described, #name);
  X(low) X(high) X(centre) X(half_range)
#undef X
  read(group.has_slot_for_each_env, described, "has_slot_for_each_env");
  read(group.controls_at, described, "controls_at");
  read(group.forces_at, described, "forces_at");
  read(group.frame_skip, described, "frame_skip");
  point_into(group.has_start, described.attr("has_start"));
  group.start = make_copies(described.attr("start"));
  for (const py::handle each : described.attr("painters")) {
    group.painters.push_back(make_painter(each));
  }
  group.states = make_state_stacks(described.attr("states"));
  for (const py::handle each : described.attr("pictures")) {
    group.pictures.push_back(make_frame_stacks(each));
  }
  if (const py::object disturbances = described.attr("disturbances"); !disturbances.is_none()) {
    group.disturbances = make_disturbances(disturbances);
  }
  for (const py::handle each : described.attr("queues")) {
    group.queues.push_back(make_frame_stacks(each));
  }
  return group;
}

std::unique_ptr<Episodes> make_episodes(py::handle parts) {
  auto episodes = std::make_unique<Episodes>(parts.attr("threads").cast<int>());
  for (const py::handle each : parts.attr("groups")) episodes->groups.push_back(make_group(each));
  const auto places = parts.attr("places").cast<Indices>();
  for (py::ssize_t row = 0; row < places.shape(0); ++row) {
    episodes->places.push_back({places.at(row, 0), places.at(row, 1)});
  }
  read(episodes->action_size, parts, "action_size");
  read(episodes->part_size, parts, "part_size");
  read(episodes->observation_size, parts, "observation_size");
#define X(type, name) point_into(episodes->clock.name, parts.attr("clock").attr(#name));
  DMC2GYM_CLOCK(X)
#undef X
  point_into(episodes->phases, parts.attr("phases"));
  return episodes;
}

// Returns false unless `actions` is a plain array of floats or doubles, with a row for each env.
bool take_actions(Episodes& episodes, py::handle actions) {
  if (!py::isinstance<py::array>(actions)) return false;
  const auto array = py::reinterpret_borrow<py::array>(actions);
  const bool has_doubles = py::isinstance<py::array_t<double, py::array::c_style>>(array);
  const bool is_plain = has_doubles || py::isinstance<py::array_t<float, py::array::c_style>>(array);
  const bool fits = array.ndim() == 2 && array.shape(0) == episodes.num_stepping() &&
                    array.shape(1) == episodes.action_size;
  if (!is_plain || !fits || Address(array.data()) % array.itemsize()) return false;
  episodes.request.actions = array.data();
  episodes.request.has_doubles = has_doubles;
  return true;
}

int serve(Line& line, Episodes& episodes, const py::array_t<int64_t>& ring,
          const py::array_t<double>& controls, int chunk_size, int autoreset) {
  const int64_t* rows = ring.data();
  const double* values = controls.data();
  Guard::install_clock(episodes.groups.front().task->mujoco);
  const py::gil_scoped_release without_lock;
  return line.serve(episodes, rows, values, chunk_size, static_cast<Autoreset>(autoreset));
}

// Joins the stacks of `envs` into `joined`.
void join(py::handle described, const Indices& envs, py::array joined, int threads) {
  constexpr size_t kBytesWorthAThread = 256 * 1024;  // copying fewer is quicker than waking one
  struct Job {
    FrameStacks stacks;
    const int* envs;
    size_t count;
    char* joined;
    std::atomic<size_t> next{0};
  } job = {make_frame_stacks(described), envs.data(), size_t(envs.size()),
           static_cast<char*>(joined.mutable_data())};
  const Work work = [](void* argument, int) {
    Job& job = *static_cast<Job*>(argument);
    for (size_t index = job.next++; index < job.count; index = job.next++) {
      job.stacks.read(job.envs[index], job.joined + index * job.stacks.stack_bytes());
    }
  };
  const size_t worthwhile = std::min<size_t>(job.count, joined.nbytes() / kBytesWorthAThread);
  const py::gil_scoped_release without_lock;
  run_on_threads(int(std::min<size_t>(threads, worthwhile)), work, &job);
}

template <auto member>
void bind_counter(py::class_<Line>& line, const char* name) {
  line.def_property(
      name, [](const Line& self) { return (self.*member).load(); },
      [](Line& self, int64_t value) { self.*member = value; });
}

}  // namespace

int take_step(Episodes& episodes, py::handle actions, bool are_controls, py::handle envs,
              int autoreset, const py::list& buffers, py::handle prepare) {
  Request& request = episodes.request;
  request.envs.clear();
  if (!envs.is_none()) {
    const auto numbers = envs.cast<Indices>();
    if (numbers.size() == 0) return kDeclined;
    request.envs.assign(numbers.data(), numbers.data() + numbers.size());
  }
  if (!take_actions(episodes, actions)) return kDeclined;
  take_buffers(episodes, buffers);
  request.are_controls = are_controls;
  request.autoreset = static_cast<Autoreset>(autoreset);
  Guard::install_clock(episodes.groups.front().task->mujoco);

  std::exception_ptr failure;
  const Episodes::Prepare call_python = [&](const std::vector<int>& due) {
    const py::gil_scoped_acquire with_lock;
    try {
      prepare(due);
    } catch (...) {
      failure = std::current_exception();  // the other threads have to finish first
    }
  };
  int status;
  {
    const py::gil_scoped_release without_lock;
    status = prepare.is_none() ? episodes.step(nullptr) : episodes.step(call_python);
  }
  if (failure) std::rethrow_exception(failure);
  return status;
}

// `buffers` has the five outcomes and the observations, and may go on with the final ones.
void take_buffers(Episodes& episodes, const py::list& buffers) {
  Results& results = episodes.request.results;
  results.rewards = nullptr;
  results.observations.clear();
  results.final_observations.clear();
  if (buffers.empty()) return;
  size_t next = 0;
  const auto take = [&](auto*& pointer) {
    auto array = py::reinterpret_borrow<py::array>(PyList_GET_ITEM(buffers.ptr(), next++));
    assign(pointer, Address(array.data()));
  };
  take(results.rewards);
  take(results.terminated);
  take(results.truncated);
  take(results.discount);
  take(results.diverged);
  const size_t count = episodes.num_observations();
  while (results.observations.size() < count) take(results.observations.emplace_back());
  while (next < buffers.size()) take(results.final_observations.emplace_back());
}

void bind_episodes(py::module_& module) {
  using WithoutLock = py::call_guard<py::gil_scoped_release>;
  py::class_<Episodes>(module, "Episodes", py::module_local())
      .def(py::init(&make_episodes))
      .def("step", &take_step)
      .def("resume", &Episodes::resume, WithoutLock());
  py::class_<NewResults>(module, "NewResults", py::module_local())
      .def(py::init<Episodes&, const py::list&, bool>(), py::keep_alive<1, 2>())
      .def("step", &NewResults::step);
  py::class_<Bell>(module, "Bell", py::module_local())
      .def("ring", &Bell::ring)
      .def("wait", &Bell::wait_briefly, WithoutLock());
  py::class_<Line> line(module, "Line", py::module_local());
  line.def(py::init<>())
      .def_readonly("chunk_end", &Line::chunk_end)
      .def_readonly("work_arrived", &Line::work_arrived)
      .def_readonly("work_finished", &Line::work_finished)
      .def("recall", [](Line& self) { self.is_recalled = true; })
      .def("serve", &serve);
  bind_counter<&Line::num_sent>(line, "num_sent");
  bind_counter<&Line::num_done>(line, "num_done");
  module.def("join", &join);
}

}  // namespace dmc2gym
