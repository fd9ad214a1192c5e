#include "automation/secrets.hpp"
#include "table.hpp"
#include "tasks.hpp"
#include "views.hpp"
#include "workspace.hpp"

#include "t3/base/text.hpp"
#include "t3/engine/sandbox.hpp"
#include "t3/store/tasks.hpp"

namespace t3::ops {
namespace {

using namespace core;
using store::Reader;

constexpr std::size_t pageBytes = 30'000;

void markBlocked(const Call& call, Json& summary) {
  summary["blockedOnThreadWait"] = call.engine.isBlockedOnWait({textAt(summary, "threadId")});
}

Reply threadList(Call& call) {
  store::ThreadFilter filter{
      .statuses = call.get<std::vector<ThreadStatus>>("statuses").value_or(std::vector<ThreadStatus>{}),
      .titleContains = call.get<std::string>("titleContains"),
      .settled = call.get<bool>("settled"),
      .snoozed = call.get<bool>("snoozed"),
      .withDelegated = flagAt(call.arguments, "includeSubagents", true),
      .archived = call.flag("archived"),
      .now = currentTime(),
      .offset = call.number("cursor", 0),
      .limit = call.number("limit", 10, 100),
      .reach = call.caller.reach};
  if (!call.flag("allProjects")) {
    T3_CO_LET(project, call.project());
    filter.projectId = project.id;
  }
  if (filter.reach && filter.projectId != filter.reach->projectId) {
    call.warnings.emplace_back(
        "From a sandbox, other projects show only the threads that you have launched.");
  }
  T3_CO_LET(result, co_await call.engine.read([&](Reader& reader) -> Result<Json> {
    T3_LET(page, reader.threads(filter));
    Json threads = Json::array();
    for (const Thread& thread : page.threads) {
      threads.push_back(threadSummary(call.engine.environmentId(), thread));
    }
    const bool more = std::ssize(threads) < page.total - filter.offset;
    return Json{{"projectId", encode(filter.projectId)},
                {"currentThreadId", encode(call.caller.threadId)},
                {"nextCursor", more ? Json(filter.offset + std::ssize(threads)) : Json()},
                {"threads", std::move(threads)},
                {"total", page.total}};
  }));
  for (Json& summary : result["threads"]) {
    markBlocked(call, summary);
  }
  co_return std::move(result);
}

/// What a read needs to know from the loop.
struct Surroundings {
  std::shared_ptr<const engine::Providers> providers;
  std::string folder;
};

Json resumeCommand(const Call& call, const Surroundings& around, const Thread& thread,
                   const ProviderThread& conversation) {
  const auto provider = around.providers->find(conversation.providerInstanceId);
  auto program =
      provider ? provider->driver->resumeCommand(provider->instance, conversation.nativeThreadRef->nativeId)
               : drivers::Program{};
  if (provider && thread.sandbox != Sandbox::None) {
    program.environment.merge(engine::variablesToResume(call.engine.layout(), thread, provider->instance));
  }
  return program.argv.empty()
             ? Json()
             : Json{{"argv", program.argv}, {"environment", program.environment}, {"cwd", around.folder}};
}

Result<Json> threadDetail(const Call& call, const Surroundings& around, Reader& reader,
                          const Thread& thread) {
  T3_LET(requests, reader.pendingRequests(thread.id));
  T3_LET(conversations, reader.providerThreads(thread.id));
  const bool bound = !conversations.empty() && conversations.back().nativeThreadRef;
  Json detail = threadSummary(call.engine.environmentId(), thread);
  detail.update(
      {{"activeRunId", encode(thread.activeRunId)},
       {"branch", encode(thread.branch)},
       {"worktreePath", encode(thread.worktreePath)},
       {"runCount", thread.runCount},
       {"pendingRequestCount", requests.size()},
       {"archived", thread.archivedAt.has_value()},
       {"titleRegeneration", nullptr},
       {"pendingBackgroundTasks", encode(thread.pendingBackgroundTasks)},
       {"contextWindow", encode(thread.contextWindow)},
       {"usageLimitResetAt", encode(thread.usageLimitResetAt)},
       {"resumeCommand", bound ? resumeCommand(call, around, thread, conversations.back()) : Json()},
       {"lastError", encode(thread.lastError)},
       {"lastErrorClass", encode(thread.lastErrorClass)},
       {"nativeId", bound ? Json(conversations.back().nativeThreadRef->nativeId) : Json()}});
  return detail;
}

Result<store::ItemQuery> itemQuery(const Call& call, const ThreadId& threadId) {
  store::ItemQuery query{.threadId = threadId,
                         .first = call.number("afterPosition", -1, INT64_MAX - 1) + 1,
                         .last = call.number("beforePosition", INT64_MAX) - 1,
                         .keepNewest = !call.arguments.contains("afterPosition"),
                         .messagesOnly = call.text("view") != "activity",
                         .limit = call.number("limit", 10, 100)};
  if (call.arguments.contains("itemId")) {
    const auto ordinal = ordinalOfItem(threadId, call.text("itemId"));
    if (!ordinal) {
      return invalid("The thread has no item {}. Use an itemId from its items.", call.text("itemId"));
    }
    query = {.threadId = threadId, .first = *ordinal, .last = *ordinal};
  }
  return query;
}

Result<Json> readPage(const Call& call, const Surroundings& around, Reader& reader,
                      const store::ItemQuery& query) {
  const ThreadId& id = query.threadId;
  T3_LET(record, reader.thread(id));
  T3_LET(detail, threadDetail(call, around, reader, record.thread));
  T3_LET(runs, reader.recentRuns(id, call.number("runLimit", 10, 50)));
  T3_LET(page, reader.items(query));
  Json result = {{"thread", std::move(detail)}, {"recentRuns", Json::array()}};
  std::ranges::transform(runs, std::back_inserter(result["recentRuns"]), runView);

  const auto offset =
      static_cast<std::size_t>(call.arguments.contains("itemId") ? call.number("textOffset", 0) : 0);
  const auto characters = static_cast<std::size_t>(call.number("maxCharsPerItem", 500, 20'000));
  if (query.keepNewest) {
    std::ranges::reverse(page.items);
  }
  Json items = Json::array();
  std::size_t bytes = dumpJson(result).size();
  for (TurnItem& item : page.items) {
    // A person is not kept from what an agent has written to them.
    if (call.caller.ceiling || isToolCall(item)) {
      maskHookTokens(item);
    }
    Json view = itemView(id, item, offset, characters);
    bytes += dumpJson(view).size();
    if (bytes > pageBytes && !items.empty()) {
      break;
    }
    items.insert(query.keepNewest ? items.begin() : items.end(), std::move(view));
  }

  const std::int64_t first = items.empty() ? query.first : items.front()["position"].get<std::int64_t>();
  const std::int64_t last = items.empty() ? query.first - 1 : items.back()["position"].get<std::int64_t>();
  T3_LET(earlier,
         reader.items({.threadId = id, .last = first - 1, .messagesOnly = query.messagesOnly, .limit = 0}));
  T3_LET(later,
         reader.items({.threadId = id, .first = last + 1, .messagesOnly = query.messagesOnly, .limit = 0}));
  result["nextPosition"] = last < 0 ? Json() : Json(last);
  result["hasMore"] = later.cut;
  result["earlierPosition"] = earlier.cut ? Json(first) : Json();
  result["items"] = std::move(items);
  return result;
}

Reply threadRead(Call& call) {
  T3_CO_LET(id, call.threadId());
  T3_CO_LET(query, itemQuery(call, id));
  T3_CO_LET(record, call.engine.lookup().thread(id));
  const Project* project = call.engine.findProject(record.thread.projectId);
  const Surroundings around{
      call.engine.providers(),
      workingFolder(record.thread, record.control, project != nullptr ? project->workspaceRoot : "")};
  T3_CO_LET(task,
            isDelegated(record.thread) ? store::latestTaskOfChild(call.engine.lookup(), id) : std::nullopt);
  T3_CO_LET(page,
            co_await call.engine.read([&](Reader& reader) { return readPage(call, around, reader, query); }));
  if (record.thread.worktreePath) {
    T3_CO_LET(branch, co_await currentBranch(call.engine, record.thread));
    page["thread"]["branch"] = encode(branch);
  }
  markBlocked(call, page["thread"]);
  const auto isAnswer = [&](const Json& item) { return integerAt(item, "position") == task->replyItem; };
  if (task && task->completedAt && task->status == RunStatus::Completed &&
      task->parentThreadId == call.caller.threadId && std::ranges::any_of(page["items"], isAnswer)) {
    acknowledge(call, *task);
  }
  co_return std::move(page);
}

} // namespace

Operations threadReadOperations() {
  using namespace schema;
  return {
      {"t3_thread_list", "Lists threads, newest first.", Right::SeeStatus,
       [] {
         return object(
             {projectId(), optional("allProjects", boolean()),
              optional("statuses", array(choice<ThreadStatus>())),
              optional("titleContains", text(256), "Case does not matter."), optional("settled", boolean()),
              optional("snoozed", boolean()),
              optional("includeSubagents", boolean(), "False leaves out the threads of delegated tasks."),
              optional("archived", boolean(), "List the archive instead."), optional("cursor", integer(0)),
              optional("limit", integer(1), "10 by default, 100 at most.")});
       },
       threadList},
      {"t3_thread_read",
       "Reads a thread, its recent runs and a page of its items: the newest, unless a position is given.",
       Right::Read,
       [] {
         return object({threadId(),
                        optional("view", choice({"messages", "activity"}),
                                 "activity also has tool calls and reasoning."),
                        optional("afterPosition", integer(-1), "-1 reads from the start."),
                        optional("beforePosition", integer(0)),
                        optional("limit", integer(1), "10 by default, 100 at most."),
                        optional("runLimit", integer(1), "10 by default, 50 at most."),
                        optional("maxCharsPerItem", integer(1), "500 by default, 20000 at most."),
                        optional("itemId", text(), "Read only this item."),
                        optional("textOffset", integer(0), "With itemId: the character to go on from.")});
       },
       threadRead},
  };
}

} // namespace t3::ops
