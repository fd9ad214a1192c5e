// Deleting a thread, and saying beforehand what goes with a thread or a project.

#include "handlers.hpp"

#include "t3/base/text.hpp"
#include "t3/contract/thread_life.hpp"
#include "t3/engine/companions.hpp"
#include "t3/ops/terminals.hpp"
#include "t3/store/automation.hpp"
#include "t3/store/belongings.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace t3::ops {
namespace {

struct DeletionScope {
  std::set<core::ThreadId> threads;
  std::size_t taskThreads = 0;
  std::size_t working = 0;
  std::vector<std::string> terminals;
  std::set<std::string> attachments;
  std::vector<std::string> worktrees;
  std::vector<core::Schedule> automations;
};

/// These threads, and all that they have delegated to.
Result<DeletionScope> scopeOfThreads(store::Reader& reader, std::vector<core::ThreadId> unseen) {
  DeletionScope scope;
  while (!unseen.empty()) {
    const core::ThreadId id = std::move(unseen.back());
    unseen.pop_back();
    if (!scope.threads.insert(id).second) {
      continue;
    }
    T3_LET(record, reader.thread(id));
    T3_LET(own, store::belongingsOf(reader, id));
    T3_LET(bound, store::schedulesBoundTo(reader, id));
    scope.taskThreads += own.children.size();
    scope.working += record.thread.activeRunId ? 1 : 0;
    std::ranges::move(own.children, std::back_inserter(unseen));
    scope.attachments.insert(own.attachmentIds.begin(), own.attachmentIds.end());
    std::ranges::move(bound, std::back_inserter(scope.automations));
    if (const auto& plan = record.control.worktree; plan && record.thread.worktreePath && !plan->removedAt) {
      scope.worktrees.push_back(plan->path);
    }
  }
  T3_LET(unused, store::attachmentsUnused(reader, std::move(scope.attachments), scope.threads));
  scope.attachments = std::move(unused);
  return scope;
}

Result<DeletionScope> scopeOfProject(store::Reader& reader, const core::ProjectId& id) {
  T3_LET(page, reader.threads({.projectId = id, .archived = std::nullopt, .limit = -1}));
  T3_LET(scope, scopeOfThreads(reader, mapped(page.threads, &core::Thread::id)));
  T3_LET(all, store::schedules(reader, id, 0, INT32_MAX));
  scope.automations = std::move(all.rows);
  return std::move(scope);
}

std::vector<std::string> sentencesOn(const DeletionScope& scope) {
  constexpr std::size_t maxNamed = 5;
  std::vector<std::string> sentences;
  if (const std::size_t own = scope.threads.size() - scope.taskThreads; own > 0) {
    sentences.push_back(fmt::format(
        "Deleted for good: the conversation and checkpoints of {}{}{}.", counted(own, "thread"),
        scope.taskThreads > 0 ? " and " + counted(scope.taskThreads, "delegated task") : "",
        scope.attachments.empty() ? "" : ", and " + counted(scope.attachments.size(), "attachment")));
  }
  if (scope.working > 0) {
    sentences.push_back(fmt::format("Stopped: {} at work.", counted(scope.working, "agent")));
  }
  if (!scope.terminals.empty()) {
    sentences.push_back(fmt::format("Closed: {} ({}).", counted(scope.terminals.size(), "terminal"),
                                    listOfNames(scope.terminals)));
  }
  if (const std::size_t count = scope.automations.size(); count > 0) {
    const auto titles = mapped(std::span(scope.automations).first(std::min(count, maxNamed)),
                               [](const core::Schedule& task) { return '"' + task.title + '"'; });
    sentences.push_back(fmt::format("Paused: {} ({}{}).", counted(count, "automation"),
                                    fmt::join(titles, ", "), count > maxNamed ? ", …" : ""));
  }
  sentences.push_back(
      fmt::format("Kept: the project's files and branches{}.",
                  scope.worktrees.empty() ? "" : ", and " + counted(scope.worktrees.size(), "worktree")));
  return sentences;
}

Reply<DeletionPreview> previewDeletion(Call& call, const DeletionPreview::Args& args) {
  if (args.threadId.has_value() == args.projectId.has_value()) {
    co_return invalid("Give either threadId or projectId.");
  }
  const bool ofThread = args.threadId.has_value();
  T3_CO_LET(threadId, ofThread ? call.threadId() : core::ThreadId{});
  T3_CO_LET(project, ofThread ? core::Project{} : call.project());
  T3_CO_LET(scope, co_await call.engine.read([&](store::Reader& reader) {
    return ofThread ? scopeOfThreads(reader, {threadId}) : scopeOfProject(reader, project.id);
  }));
  co_await terminalsOf(call).awaitKnown();
  for (const engine::Terminal& terminal : terminalsOf(call).all()) {
    if (scope.threads.contains(terminal.threadId) && !terminal.state().exit) {
      scope.terminals.push_back(terminalView(terminal).label);
    }
  }
  const auto named = [](const core::Schedule& task) { return ScheduleName{task.id, task.title}; };
  co_return DeletionPreview::Result{.threadCount = scope.threads.size(),
                                    .taskThreadCount = scope.taskThreads,
                                    .attachmentCount = scope.attachments.size(),
                                    .pausedAutomations = mapped(scope.automations, named),
                                    .keptWorktrees = scope.worktrees,
                                    .summary = sentencesOn(scope)};
}

Reply<ThreadDelete> deleteThread(Call& call, const ThreadDelete::Args& args) {
  // A repeat of the call finds no thread any more.
  const auto named = call.thread();
  T3_CO_TRY(named ? engine::checkIsNoCompanion(named->thread) : Result<>());
  T3_CO_LET(receipt, co_await call.dispatch(core::Organize{.action = core::Arrangement::Delete,
                                                           .onlyIfUnused = args.onlyIfUnused}));
  const auto kept = call.engine.lookup().thread({receipt.subjectId});
  co_return ThreadDelete::Result{receipt.sequence, !kept};
}

} // namespace

Handlers deletionHandlers() {
  return {serve<DeletionPreview, previewDeletion>(), serve<ThreadDelete, deleteThread>()};
}

} // namespace t3::ops
