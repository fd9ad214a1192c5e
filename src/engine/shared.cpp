#include "shared.hpp"

#include "job_host.hpp"

#include "t3/base/log.hpp"

#include <algorithm>

namespace t3::engine {

std::shared_ptr<const config::Settings> Shared::settings() {
  auto current = settingsFile.current();
  if (settingsFile.problem() != loggedProblem_) {
    loggedProblem_ = settingsFile.problem();
    if (loggedProblem_) {
      log::warning("{} The last good settings stay in force.", *loggedProblem_);
    }
  }
  if (current != seenSettings_) {
    providers_.reset();
    if (std::exchange(seenSettings_, current) && onSettingsChange) {
      onSettingsChange();
    }
  }
  return current;
}

std::shared_ptr<const Providers> Shared::providers() {
  if (const auto current = settings(); !providers_) {
    providers_ = std::make_shared<const Providers>(*current);
  }
  return providers_;
}

const core::Project* Shared::findProject(const core::ProjectId& id) const {
  const auto found = std::ranges::find(projects, id, &core::Project::id);
  return found == projects.end() || found->deletedAt ? nullptr : &*found;
}

void Shared::discardProcess(const Path& keeperFolder) {
  loop.offload(Pool::Chores, {}, discardingOf(layout, keeperFolder.filename()), [] {});
}

core::Event Shared::putProject(core::Project project) {
  const auto found = std::ranges::find(projects, project.id, &core::Project::id);
  (found == projects.end() ? projects.emplace_back() : *found) = project;
  return {.occurredAt = project.updatedAt, .change = core::ProjectEvent{std::move(project)}};
}

} // namespace t3::engine
