#include "episodes.h"

#include <cstring>
#include <numeric>

namespace dmc2gym {
namespace {

template <typename Float>
bool are_finite(const void* values, size_t count) {
  const Float* first = static_cast<const Float*>(values);
  int misfits = 0;  // counted, since the compiler turns that into vectors
  for (size_t i = 0; i < count; ++i) misfits += !(first[i] - first[i] == 0);
  return misfits == 0;
}

}  // namespace

int Episodes::step(const Prepare& prepare) {
  if (!can_step()) return kDeclined;
  const int count = num_stepping();
  if (steps_all_and_all_run()) {
    std::fill_n(phases, count, Phase::act);
  } else {
    for (int index = 0; index < count; ++index) {
      const int row = env_at(index);
      phases[row] = clock.running[row] ? Phase::act : Phase::reset;
    }
  }
  order_by_task();
  later_.assign(order_.begin() + std::min(count, part_size), order_.end());
  order_.resize(count - later_.size());
  status_ = 0;

  std::vector<int> due;
  if (prepare && sharing_.threads_for(count) > 1) due = envs_due_a_start();
  if (due.empty()) return pass(sharing_, nullptr);
  return pass(sharing_, [&] { prepare(due); });
}

int Episodes::resume() {
  const auto is_done = [&](int index) { return phases[env_at(index)] == Phase::done; };
  order_.erase(std::remove_if(order_.begin(), order_.end(), is_done), order_.end());
  status_ &= ~kWaiting;
  if (later_.empty()) return pass(resuming_, nullptr);

  const auto part_end = later_.begin() + std::min<size_t>(later_.size(), part_size);
  order_.insert(order_.end(), later_.begin(), part_end);
  later_.erase(later_.begin(), part_end);
  return pass(sharing_, nullptr);
}

bool Episodes::can_step() const {
  if (groups.front().task->mujoco.has_callbacks()) return false;
  const int count = num_stepping();
  for (int index = steps_all_and_all_run() ? count : 0; index < count; ++index) {
    const int row = env_at(index);
    if (clock.running[row]) continue;
    if (request.autoreset != Autoreset::next_step || !clock.has_ended(row)) return false;
  }
  const size_t size = size_t(count) * action_size;
  return request.has_doubles ? are_finite<double>(request.actions, size)
                             : are_finite<float>(request.actions, size);
}

// The usual case. All that comes before a pass is serial, so it is spared its loops over the envs.
bool Episodes::steps_all_and_all_run() const {
  return request.envs.empty() && !std::memchr(clock.running, false, places.size());
}

// A thread that stays with one model keeps it in its caches.
void Episodes::order_by_task() {
  order_.resize(num_stepping());
  if (groups.size() == 1) return std::iota(order_.begin(), order_.end(), 0);
  std::vector<int> next(groups.size() + 1);
  for (int index = 0; index < num_stepping(); ++index) ++next[places[env_at(index)].group + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  for (int index = 0; index < num_stepping(); ++index) {
    order_[next[places[env_at(index)].group]++] = index;
  }
}

// Starts are drawn late, since a seed or a restore discards them, and few at each step.
std::vector<int> Episodes::envs_due_a_start() const {
  std::vector<int> due;
  const int count = num_stepping();
  for (int index = 0; index < count; ++index) {
    const int row = env_at(index);
    const Group& group = groups[places[row].group];
    const int64_t steps_left = clock.lengths[row] - clock.steps[row];
    const int64_t late = clock.lengths[row] >> 1;  // control steps
    if (steps_left > late + group.frame_skip) continue;
    if (!clock.running[row] || !group.has_start || group.has_start[places[row].env]) continue;
    const int64_t turn = row <= late ? row : row % (late + 1);
    if (steps_left - group.frame_skip <= group.frame_skip + turn) due.push_back(row);
  }
  return due;
}

int Episodes::pass(Sharing& sharing, const std::function<void()>& aside) {
  if (request.autoreset != Autoreset::disabled) {
    may_reset_.resize(num_stepping());
    for (const int index : order_) {
      const auto [group, env] = places[env_at(index)];
      may_reset_[index] = groups[group].has_start[env];
    }
  }
  const auto each = [&](int slot, int place) { work_on(slot, order_[place]); };
  sharing.run(int(order_.size()), each, [&] {
    if (aside) aside();
  });
  return status_ | (later_.empty() ? 0 : kWaiting);
}

void Episodes::work_on(int thread, int index) {
  const int row = env_at(index);
  const Group& group = groups[places[row].group];
  const int env = places[row].env;
  const int slot = group.has_slot_for_each_env ? env : thread;
  Phase phase = phases[row];
  if (phase == Phase::act) act(index, group, env);
  if (phase == Phase::act || phase == Phase::advance_further) phase = Phase::advance;
  if (phase == Phase::advance) phase = advance(slot, row);
  if (phase == Phase::draw && draw(slot, row)) phase = Phase::report;
  if (phase == Phase::report) phase = report(index, row);
  if (phase == Phase::reset && may_reset_[index]) {
    reset(slot, row);
    phase = draw(slot, row) ? Phase::report_first : Phase::draw_first;
  }
  if (phase == Phase::report_first) {
    for (const FrameStacks& stacks : group.pictures) stacks.repeat_newest(env);
    if (request.autoreset == Autoreset::next_step) write_outcome(index, row);
    write_observation(index, row, request.results.observations);
    phase = Phase::done;
  }
  phases[row] = phase;
  if (phase != Phase::done) status_ |= kWaiting;
}

void Episodes::act(int index, const Group& group, int env) const {
  const Task& task = *group.task;
  double* controls = task.states + std::ptrdiff_t(env) * task.state_size + group.controls_at;
  if (group.disturbances) controls = group.disturbances->commands_of(env);
  const auto write = [&](const auto* actions) {
    const auto* action = actions + std::ptrdiff_t(index) * action_size;
    if (!request.are_controls) return group.actions.apply(action, controls);
    std::copy_n(action, group.actions.low.size(), controls);
  };
  if (request.has_doubles) {
    write(static_cast<const double*>(request.actions));
  } else {
    write(static_cast<const float*>(request.actions));
  }
  task.start_step(env);
}

Phase Episodes::advance(int slot, int row) {
  const Group& group = groups[places[row].group];
  const Task& task = *group.task;
  const int env = places[row].env;
  const int64_t steps_left = clock.lengths[row] - clock.steps[row];
  const int64_t repeats = std::min(group.frame_skip, steps_left);
  if (!group.disturbances) {
    task.advance(slot, env, repeats);
  } else if (!advance_disturbed(slot, row, repeats)) {
    return Phase::draw_ahead;
  }
  const Outcome outcome = task.outcomes[env];
  if (outcome == Outcome::unfinished) return Phase::advance;

  clock.tick(row, task.steps[env], task.rewards[env], outcome);
  if (!clock.running[row]) status_ |= kEnded;
  if (outcome == Outcome::diverged) {
    status_ |= kDiverged;
    return Phase::report;  // MuJoCo has reset it by itself, so it keeps its last observation
  }
  for (const FrameStacks& stacks : group.pictures) stacks.turn(env);
  if (group.disturbances) return observe_disturbed(row, steps_left);
  if (group.states.frames) group.states.push(env, task.observation_of(env));
  return Phase::draw;
}

// As `DisturbedSteps` in steps.py. Returns false if Python has to draw before it goes on.
bool Episodes::advance_disturbed(int slot, int row, int64_t repeats) const {
  const Group& group = groups[places[row].group];
  const Disturbances& disturbances = *group.disturbances;
  const Task& task = *group.task;
  const int env = places[row].env;
  double* state = task.states + std::ptrdiff_t(env) * task.state_size;
  const int64_t steps_left = clock.lengths[row] - clock.steps[row];
  const int64_t& taken = task.steps[env];
  Outcome& outcome = task.outcomes[env];

  for (int64_t count = 0; count < Task::kStepsAtOnce && outcome == Outcome::unfinished; ++count) {
    disturbances.act(env, state + group.controls_at);
    disturbances.pushing(env, state + group.forces_at, [&] { task.advance(slot, env, taken + 1); });
    if (outcome == Outcome::diverged) break;
    disturbances.record(env, task.observation_of(env));
    if (outcome == Outcome::goes_on && taken < repeats) outcome = Outcome::unfinished;
    if (group.queues.empty()) continue;

    const int64_t shown_after = taken + disturbances.observation_delays[env];
    const int64_t ends = ends_within(shown_after, steps_left, group.frame_skip);
    const bool is_due = ends > ends_within(shown_after - 1, steps_left, group.frame_skip) ||
                        (outcome == Outcome::terminated && ends == 0);
    if (!is_due) continue;
    for (const FrameStacks& queue : group.queues) queue.turn(env);
    if (!draw(slot, row)) return false;
  }
  return true;
}

// `steps_left` is as of the start of the agent step.
Phase Episodes::observe_disturbed(int row, int64_t steps_left) const {
  const Group& group = groups[places[row].group];
  const int env = places[row].env;
  if (group.states.frames) group.states.push(env, group.disturbances->observe(env));
  if (group.queues.empty()) return Phase::draw;

  const int64_t shown_after = group.task->steps[env] + group.disturbances->observation_delays[env];
  const int lag = std::max(int(ends_within(shown_after, steps_left, group.frame_skip)) - 1, 0);
  for (size_t kind = 0; kind < group.queues.size(); ++kind) {
    group.pictures[kind].copy_newest(env, group.queues[kind], lag);
  }
  return Phase::report;
}

Phase Episodes::report(int index, int row) const {
  const Results& results = request.results;
  write_outcome(index, row);
  const bool resets = request.autoreset == Autoreset::same_step && !clock.running[row];
  write_observation(index, row, resets ? results.final_observations : results.observations);
  return resets ? Phase::reset : Phase::done;
}

void Episodes::reset(int slot, int row) const {
  const Group& group = groups[places[row].group];
  const Task& task = *group.task;
  const int env = places[row].env;
  for (const Copy& copy : group.start) copy.run(env);
  group.has_start[env] = false;
  task.begin_episode(slot, env);
  clock.restart(row);
  if (group.states.frames) group.states.restart(env, task.observation_of(env));
}

bool Episodes::draw(int slot, int row) const {
  const Group& group = groups[places[row].group];
  if (group.pictures.empty()) return true;
  if (group.painters.empty()) return false;
  const int env = places[row].env;
  const int threads = std::max(sharing_.max_threads() / num_stepping(), 1);  // for a few envs
  return group.task->show(slot, env, /*is_loaded=*/true, [&](const Model* model, Data* data) {
    const Painter* painter = group.painters.data();
    for (const FrameStacks& stacks : group.queues.empty() ? group.pictures : group.queues) {
      for (int camera = 0; camera < stacks.cameras; ++camera, ++painter) {
        char* frame = stacks.newest(env, camera);
        if (!painter->paint(painter->state, slot, model, data, env, frame, threads)) return false;
      }
    }
    return true;
  });
}

void Episodes::write_outcome(int index, int row) const {
  const Results& results = request.results;
  if (!results.rewards) return;
  results.rewards[index] = clock.reward[row];
  results.terminated[index] = clock.terminated[row];
  results.truncated[index] = clock.truncated[row];
  results.discount[index] = clock.discount[row];
  results.diverged[index] = clock.diverged[row];
}

void Episodes::write_observation(int index, int row, const std::vector<char*>& buffers) const {
  if (buffers.empty()) return;
  char* const* buffer = buffers.data();
  const Group& group = groups[places[row].group];
  const int env = places[row].env;
  for (const FrameStacks& stacks : group.pictures) {
    stacks.read(env, *buffer++ + index * stacks.stack_bytes());
  }
  if (group.states.frames) group.states.read(env, *buffer, index, observation_size);
}

}  // namespace dmc2gym
