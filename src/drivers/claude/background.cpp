#include "background.hpp"

#include "../translate.hpp"

namespace t3::drivers::claude {

void Background::onChanged(const Json& frame, Output& out) {
  // A subagent that waits for a job of its own is started again when that ends.
  const auto waiting = wordsIn(arrayAt(frame, "waiting_task_ids"));
  for (Task& task : tasks) {
    task.ended = std::ranges::find(waiting, task.key) == waiting.end();
  }
  bool added = false;
  for (const Json& entry : arrayAt(frame, "tasks")) {
    // The CLI's own housekeeping, which can run for as long as the process.
    if (flagAt(entry, "ambient")) {
      continue;
    }
    Task task{textAt(entry, "task_id"), textAt(entry, "run_id"), asLabel(textAt(entry, "description")),
              textAt(entry, "task_type")};
    if (Task* known = findEntry(tasks, task.key)) {
      *known = std::move(task);
    } else {
      remember(tasks, std::move(task));
      added = true;
    }
  }
  if (added) {
    report(out);
  }
}

void Background::onResult(const Json& result, Output& out) {
  const auto cause = optionalTextAt(member(result, "origin"), "runId");
  if (std::erase_if(tasks, [&](const Task& task) { return task.ended && task.runId == cause; }) > 0) {
    report(out);
  }
}

void Background::dropEnded(Output& out) {
  if (std::erase_if(tasks, [](const Task& task) { return task.ended; }) > 0) {
    report(out);
  }
}

bool Background::causesTurn(const Json& notification) const {
  const std::string& status = textAt(notification, "status");
  const bool listed = std::ranges::find(tasks, textAt(notification, "task_id"), &Task::key) != tasks.end();
  return !flagAt(notification, "owned_by_subagent") &&
         (flagAt(notification, "summary_is_report") ||
          (listed && (status == "completed" || status == "failed")));
}

bool Background::hasEnded() const {
  return std::ranges::any_of(tasks, &Task::ended);
}

void Background::report(Output& out) const {
  core::BackgroundChanged changed;
  for (const Task& task : tasks) {
    const bool isSubagent = task.type.ends_with("_agent") || task.type == "local_workflow";
    changed.tasks.push_back({task.key, task.description, isSubagent});
  }
  out.events.emplace_back(std::move(changed));
}

} // namespace t3::drivers::claude
