// The world's scheduled tasks, webhook tasks and projects. The real workers send what is due.

#include "t3/store/automation.hpp"

#include "world.hpp"

#include "t3/engine/records.hpp"
#include "t3/workers/hooks.hpp"
#include "t3/workflows/locks.hpp"

namespace t3::simulation {

using namespace core;
using test::must;

std::vector<Firing> World::firingsOf(const ScheduleId& id) {
  return must(store::history(store(), id, std::nullopt, 100'000)).rows;
}

std::int64_t World::sentUnasked(const ScheduleId& id) {
  return std::ranges::count_if(
      firingsOf(id), [](const Firing& firing) { return firing.runId && firing.kind != FiringKind::Manual; });
}

Async<Result<>> World::change(ScheduleId id, TaskChange wanted, ThreadId threadId) {
  const auto hold = co_await services_->locks->take(id.value);
  T3_CO_LET(before, store::schedule(store(), id));
  TaskRecord& known = tasks[id];
  if (!before && (wanted != TaskChange::Resume || known.isDeleted)) {
    co_return Result<>();
  }
  Schedule task = before.value_or(
      Schedule{.id = id,
               .prompt = "Answer message-of-" + id.value,
               .trigger = id.value.starts_with("hook") ? Trigger(Webhook{}) : Interval{10'000},
               .projectId = {"project"},
               .threadId = threadId,
               .threadMode = ThreadMode::Continue,
               .token = "token"});
  task.enabled = wanted == TaskChange::Resume;
  T3_CO_TRY(retime(task, before ? &*before : nullptr, currentTime()));
  ScheduleInput input = SaveSchedule{task};
  if (wanted == TaskChange::RunByHand) {
    input = FireByHand{fmt::format("{} by hand {}", id.value, below(5))};
  } else if (wanted == TaskChange::Delete) {
    input = RemoveSchedule{};
    known.isDeleted = true;
  } else if (const auto count = task.enabled ? std::exchange(known.sentAtStop, {}) : std::nullopt;
             count && count != sentUnasked(id)) {
    machine_.faults.push_back(id.value + " sent something while it was paused.");
  }
  T3_CO_TRY(co_await engine::changeSchedule(*engine_, id, std::move(input)));
  if ((wanted == TaskChange::Pause || wanted == TaskChange::Delete) && !known.sentAtStop) {
    known.sentAtStop = sentUnasked(id);
  }
  co_return Result<>();
}

void World::changeTask(const ScheduleId& id, TaskChange wanted) {
  ++unanswered_;
  spawn(change(id, wanted, threads[below(threads.size())]), [this](const auto&) { --unanswered_; });
}

/// As a relay does, which sends again whatever it has no answer to, and sometimes more.
void World::postHook(const ScheduleId& id) {
  hooksPosted_ += below(2);
  const std::string relayId = fmt::format("{}-{}", id.value, hooksPosted_);
  const HookRequest request{
      .method = "POST", .path = fmt::format("/api/hooks/{}/token", id.value), .receivedAt = currentTime()};
  ++unanswered_;
  spawn(workers::receiveHook(*workers_, request, relayId), [this, id](const HookAnswer& answer) {
    --unanswered_;
    if (answer.outcome == "accepted" && !tasks[id].accepted.insert(answer.deliveryId).second) {
      machine_.faults.push_back(answer.deliveryId + " was accepted twice.");
    }
  });
}

void World::changeProject() {
  const ProjectId id{fmt::format("project-{}", below(4))};
  const ProjectEdit edit{.workspaceRoot = fmt::format("/nowhere/{}", below(3))};
  const std::array<ProjectInput, 3> inputs{AddProject{id, edit, below(2) == 0}, EditProject{id, edit},
                                           RemoveProject{id}};
  ++unanswered_;
  spawn(engine::changeProject(*engine_, inputs.at(below(3))), [this](const auto&) { --unanswered_; });
  std::set<std::string> roots;
  for (const Project& project : must(store().projects())) {
    if (!project.deletedAt && !roots.insert(project.workspaceRoot).second) {
      machine_.faults.push_back("Two projects share " + project.workspaceRoot);
    }
  }
}

void World::stepAutomation() {
  const ScheduleId timed{fmt::format("timed-{}", below(2))};
  const ScheduleId hook{fmt::format("hook-{}", below(2))};
  const ScheduleId& either = below(2) == 0 ? timed : hook;
  const std::size_t choice = below(100);
  if (choice < 25) {
    changeTask(either, TaskChange::Resume);
  } else if (choice < 37) {
    changeTask(either, choice < 35 ? TaskChange::Pause : TaskChange::Delete);
  } else if (choice < 42) {
    changeTask(timed, TaskChange::RunByHand);
  } else if (choice < 65) {
    postHook(hook);
  } else if (choice < 75) {
    jump(std::chrono::seconds(10));
  } else {
    changeProject();
  }
}

} // namespace t3::simulation
