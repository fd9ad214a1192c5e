#include "t3/contract/thread_reads.hpp"

#include "handlers.hpp"
#include "secrets.hpp"
#include "tasks.hpp"

#include "t3/contract/screens.hpp"
#include "t3/engine/sandbox.hpp"
#include "t3/ops/views.hpp"
#include "t3/store/search.hpp"
#include "t3/store/tasks.hpp"
#include "t3/store/workspaces.hpp"
#include "t3/workers/conflict_watch.hpp"
#include "t3/workers/workers.hpp"
#include "t3/workflows/workspace.hpp"

#include <set>

namespace t3::ops {
namespace {

constexpr std::size_t pageBytes = 30'000;

Reply<ThreadList> threadList(Call& call, const ThreadList::Args& args) {
  store::ThreadFilter filter{.statuses = args.statuses,
                             .titleContains = args.titleContains,
                             .settled = args.settled,
                             .snoozed = args.snoozed,
                             .withDelegated = args.includeSubagents,
                             .archived = args.archived,
                             .now = currentTime(),
                             .offset = args.cursor.value_or(0),
                             .limit = args.limit,
                             .reach = call.caller.reach};
  if (!args.allProjects) {
    T3_CO_LET(project, call.project());
    filter.projectId = project.id;
  }
  if (filter.reach && filter.projectId != filter.reach->projectId) {
    call.warnings.emplace_back(
        "From a sandbox, other projects show only the threads that you have launched.");
  }
  T3_CO_TRY(co_await call.workers.conflicts.catchUp(filter.projectId));
  T3_CO_LET(page, co_await call.engine.read([&](Reader& reader) { return reader.threads(filter); }));
  const Int next = filter.offset + std::ssize(page.threads);
  ThreadList::Result result{.projectId = filter.projectId,
                            .currentThreadId = call.caller.threadId,
                            .nextCursor = onlyIf(next < page.total, next),
                            .total = page.total};
  for (const Thread& thread : page.threads) {
    result.threads.push_back(threadSummary(call.engine.environmentId(), thread));
    result.threads.back().blockedOnThreadWait = call.engine.isBlockedOnWait(thread.id);
  }
  co_return result;
}

/// What a read needs to know from the loop.
struct Surroundings {
  std::shared_ptr<const engine::Providers> providers;
  std::string folder;
};

std::optional<ResumeCommand> resumeCommand(const Call& call, const Surroundings& around, const Thread& thread,
                                           const ProviderThread& conversation) {
  const auto provider = around.providers->find(conversation.providerInstanceId);
  auto program =
      provider ? provider->driver->resumeCommand(provider->instance, conversation.nativeThreadRef->nativeId)
               : drivers::Program{};
  if (provider && thread.sandbox != Sandbox::None) {
    program.environment.merge(engine::variablesToResume(call.engine.layout(), thread, provider->instance));
  }
  return onlyIf(!program.argv.empty(), ResumeCommand{program.argv, program.environment, around.folder});
}

Result<ThreadDetail> threadDetail(const Call& call, const Surroundings& around, Reader& reader,
                                  const Thread& thread) {
  T3_LET(requests, reader.pendingRequests(thread.id));
  T3_LET(conversations, reader.providerThreads(thread.id));
  ThreadDetail detail{.summary = threadSummary(call.engine.environmentId(), thread),
                      .activeRunId = thread.activeRunId,
                      .branch = thread.branch,
                      .worktreePath = thread.worktreePath,
                      .runCount = thread.runCount,
                      .pendingRequestCount = std::ssize(requests),
                      .archived = thread.archivedAt.has_value(),
                      .contextWindow = thread.contextWindow,
                      .usageLimitResetAt = thread.usageLimitResetAt,
                      .lastError = thread.lastError,
                      .lastErrorClass = thread.lastErrorClass};
  detail.summary.pendingBackgroundTasks = thread.pendingBackgroundTasks;
  if (!conversations.empty() && conversations.back().nativeThreadRef) {
    detail.nativeId = conversations.back().nativeThreadRef->nativeId;
    detail.resumeCommand = resumeCommand(call, around, thread, conversations.back());
  }
  return detail;
}

Result<store::ItemQuery> itemQuery(const ThreadRead::Args& args, const ThreadId& threadId) {
  store::ItemQuery query{.threadId = threadId,
                         .first = std::min<Int>(args.afterPosition.value_or(-1), INT64_MAX - 1) + 1,
                         .last = args.beforePosition.value_or(INT64_MAX) - 1,
                         .keepNewest = !args.afterPosition,
                         .messagesOnly = args.view == ItemSet::Messages,
                         .limit = args.limit};
  if (args.itemId) {
    const auto ordinal = ordinalOfItem(threadId, *args.itemId);
    if (!ordinal) {
      return invalid("The thread has no item {}. Use an itemId from its items.", *args.itemId);
    }
    query = {.threadId = threadId, .first = *ordinal, .last = *ordinal};
  }
  return query;
}

Result<ThreadRead::Result> readPage(const Call& call, const ThreadRead::Args& args,
                                    const Surroundings& around, Reader& reader,
                                    const store::ItemQuery& query) {
  const ThreadId& id = query.threadId;
  T3_LET(record, reader.thread(id));
  T3_LET(detail, threadDetail(call, around, reader, record.thread));
  T3_LET(runs, reader.recentRuns(id, args.runLimit));
  T3_LET(page, reader.items(query));
  ThreadRead::Result result{std::move(detail), mapped(runs, runView)};

  const auto offset = static_cast<std::size_t>(args.itemId ? args.textOffset.value_or(0) : 0);
  const auto characters = static_cast<std::size_t>(args.maxCharsPerItem);
  if (query.keepNewest) {
    std::ranges::reverse(page.items);
  }
  std::vector<ItemView>& items = result.items;
  std::size_t bytes = dumpJson(encode(result)).size();
  for (TurnItem& item : page.items) {
    // A person is not kept from what an agent has written to them.
    if (call.caller.ceiling || isToolCall(item)) {
      maskHookTokens(item);
    }
    ItemView view = itemView(id, item, offset, characters);
    bytes += dumpJson(encode(view)).size();
    if (bytes > pageBytes && !items.empty()) {
      break;
    }
    items.insert(query.keepNewest ? items.begin() : items.end(), std::move(view));
  }

  const std::int64_t first = items.empty() ? query.first : items.front().position;
  const std::int64_t last = items.empty() ? query.first - 1 : items.back().position;
  T3_LET(earlier,
         reader.items({.threadId = id, .last = first - 1, .messagesOnly = query.messagesOnly, .limit = 0}));
  T3_LET(later,
         reader.items({.threadId = id, .first = last + 1, .messagesOnly = query.messagesOnly, .limit = 0}));
  result.nextPosition = onlyIf(last >= 0, last);
  result.hasMore = later.cut;
  result.earlierPosition = onlyIf(earlier.cut, first);
  return result;
}

Reply<ThreadRead> threadRead(Call& call, const ThreadRead::Args& args) {
  T3_CO_LET(id, call.threadId());
  T3_CO_LET(query, itemQuery(args, id));
  T3_CO_LET(record, call.engine.lookup().thread(id));
  if (record.control.worktree) {
    T3_CO_TRY(co_await call.workers.conflicts.catchUp(record.thread.projectId));
  }
  const Surroundings around{call.engine.providers(), call.engine.folderOf(record)};
  T3_CO_LET(task,
            isDelegated(record.thread) ? store::latestTaskOfChild(call.engine.lookup(), id) : std::nullopt);
  T3_CO_LET(page, co_await call.engine.read(
                      [&](Reader& reader) { return readPage(call, args, around, reader, query); }));
  if (record.thread.worktreePath) {
    T3_CO_LET(branch, co_await currentBranch(call.engine, record.thread));
    page.thread.branch = branch;
  }
  page.thread.summary.blockedOnThreadWait = call.engine.isBlockedOnWait(id);
  const auto isAnswer = [&](const ItemView& item) { return item.position == task->replyItem; };
  if (task && task->completedAt && task->status == RunStatus::Completed &&
      task->parentThreadId == call.caller.threadId && std::ranges::any_of(page.items, isAnswer)) {
    acknowledge(call, *task);
  }
  co_return std::move(page);
}

Reply<ThreadSummaryRead> threadStatus(Call& call) {
  T3_CO_LET(record, call.thread());
  co_return threadSummary(call.engine.environmentId(), record.thread);
}

Result<ThreadTurnList::Result> listTurns(store::Reader& reader, const ThreadId& id) {
  T3_LET(record, reader.thread(id));
  T3_LET(runs, reader.recentRuns(id, record.thread.runCount));
  T3_LET(checkpoints, store::checkpointsFrom(reader, id, 1));
  std::set<Int> kept;
  for (const Checkpoint& checkpoint : checkpoints) {
    if (checkpoint.runId && !checkpoint.error) {
      kept.insert(checkpoint.turn);
    }
  }
  // The queue can be reordered, so the order is that of the timeline.
  std::map<std::pair<Int, Int>, std::string> texts;
  for (const Run& run : runs) {
    if (kept.contains(run.ordinal) && !run.rollBack) {
      T3_LET(item, reader.item(id, run.firstItem.value_or(-1)));
      texts[{run.firstItem.value_or(INT64_MAX), run.ordinal}] =
          item && item->is<UserMessage>() ? ellipsize(firstLine(item->text), 60) : "";
    }
  }
  ThreadTurnList::Result result;
  for (auto& [place, text] : texts) {
    result.turns.push_back({place.second, std::move(text)});
  }
  return result;
}

Reply<ThreadTurnList> threadTurns(Call& call) {
  T3_CO_LET(id, call.threadId());
  co_return co_await call.engine.read([&](store::Reader& reader) { return listTurns(reader, id); });
}

Reply<ThreadSearch> search(Call& call, const ThreadSearch::Args& args) {
  T3_CO_LET(projectId, call.projectToRead());
  T3_CO_LET(found, co_await call.engine.read([&](store::Reader& reader) {
    return store::search(reader, args.query, projectId, static_cast<std::size_t>(args.limit));
  }));
  ThreadSearch::Result result{.currentThreadId = call.caller.threadId, .hasMore = found.hasMore};
  for (const auto& [thread, role, snippet, createdAt] : found.matches) {
    result.matches.push_back({.threadId = thread.id,
                              .projectId = thread.projectId,
                              .title = thread.title,
                              .link = threadLink(call.engine.environmentId(), thread),
                              .archived = thread.archivedAt.has_value(),
                              .source = std::string(role ? nameOf(*role) : "title"),
                              .snippet = onlyIf(role.has_value(), Nullable(snippet)),
                              .messageCreatedAt = onlyIf(role.has_value(), Nullable(createdAt))});
  }
  co_return result;
}

} // namespace

Handlers threadReadHandlers() {
  return {serve<ThreadList, threadList>(), serve<ThreadRead, threadRead>(),
          serve<ThreadSummaryRead, threadStatus>(), serve<ThreadSearch, search>(),
          serve<ThreadTurnList, threadTurns>()};
}

} // namespace t3::ops
