#include "rights.hpp"
#include "table.hpp"
#include "thread_commands.hpp"
#include "views.hpp"

#include "t3/store/search.hpp"

namespace t3::ops {
namespace {

using namespace core;

Reply organize(Call& call) {
  T3_CO_LET(until, decode<std::optional<Time>>(member(call.arguments, "snoozedUntil")));
  const auto action = *call.get<Arrangement>("action");
  T3_CO_LET(id, call.threadId());
  T3_CO_TRY(action == Arrangement::Archive ? checkMayStopTasks(call.engine, call.caller, id) : Result<>());
  co_return co_await call.acknowledge(Organize{action, action == Arrangement::Snooze ? until : std::nullopt});
}

Reply configure(Call& call) {
  T3_CO_LET(id, call.threadId());
  if (auto selection = call.get<ModelSelection>("modelSelection")) {
    Configure change{.modelSelection = std::move(selection)};
    T3_CO_TRY(co_await checkConfiguration(call.engine, id, change));
    co_return co_await call.acknowledge(std::move(change));
  }
  T3_CO_LET(record, call.engine.lookup().thread(id));
  co_return Json{{"threadId", id.value},
                 {"modelSelection", encode(record.thread.modelSelection)},
                 {"runtimeMode", nameOf(record.thread.runtimeMode)},
                 {"interactionMode", nameOf(record.thread.interactionMode)}};
}

Reply setModes(Call& call) {
  T3_CO_LET(id, call.threadId());
  Configure change{.runtimeMode = call.get<RuntimeMode>("runtimeMode"),
                   .interactionMode = call.get<InteractionMode>("interactionMode")};
  T3_CO_TRY(co_await checkConfiguration(call.engine, id, change));
  co_return co_await call.acknowledge(std::move(change));
}

Reply threadStatus(Call& call) {
  T3_CO_LET(id, call.threadId());
  T3_CO_LET(record, call.engine.lookup().thread(id));
  co_return threadSummary(call.engine.environmentId(), record.thread);
}

Reply search(Call& call) {
  T3_CO_LET(projectId, call.projectToRead());
  T3_CO_LET(found, co_await call.engine.read([&](store::Reader& reader) {
    return store::search(reader, call.text("query"), projectId,
                         static_cast<std::size_t>(call.number("limit", 20, 100)));
  }));
  Json result = {{"currentThreadId", encode(call.caller.threadId)},
                 {"matches", Json::array()},
                 {"hasMore", found.hasMore}};
  for (const store::SearchMatch& match : found.matches) {
    Json view = {{"threadId", match.thread.id.value},
                 {"projectId", match.thread.projectId.value},
                 {"title", match.thread.title},
                 {"link", threadLink(call.engine.environmentId(), match.thread)},
                 {"archived", match.thread.archivedAt.has_value()},
                 {"source", match.role ? nameOf(*match.role) : "title"}};
    if (match.role) {
      view["snippet"] = encode(match.snippet);
      view["messageCreatedAt"] = encode(match.messageCreatedAt);
    }
    result["matches"].push_back(std::move(view));
  }
  co_return result;
}

} // namespace

Task<Result<>> checkConfiguration(engine::Engine& engine, ThreadId id, Configure change) {
  const ThreadState* live = engine.liveThread(id);
  T3_CO_LET(record, live != nullptr ? store::ThreadRecord{live->thread} : engine.lookup().thread(id));
  const Thread& thread = record.thread;
  T3_CO_TRY(engine.providers()->command({.setup = {change.modelSelection.value_or(thread.modelSelection),
                                                   change.runtimeMode.value_or(thread.runtimeMode),
                                                   change.interactionMode.value_or(thread.interactionMode),
                                                   {},
                                                   thread.sandbox}}));
  if (!change.modelSelection || *change.modelSelection == thread.modelSelection) {
    co_return Result<>();
  }
  co_return co_await engine.catalogues().check(*change.modelSelection);
}

Operations threadLifeOperations() {
  using namespace schema;
  return {
      {"t3_thread_organize", "Pins, snoozes, settles or archives a thread, or undoes that.", Right::Operate,
       [] {
         return object({threadId(),
                        required("action",
                                 choice({"pin", "unpin", "snooze", "unsnooze", "archive", "unarchive",
                                         "mark_unread", "visit", "settle", "unsettle"}),
                                 "Archiving stops its agent."),
                        optional("snoozedUntil", isoTime()), clientRequestId()});
       },
       organize},
      {"t3_thread_configure", "Reads a thread's model and modes, or sets the model of its next runs.",
       Right::Read,
       [] {
         return object({threadId(), optional("modelSelection", modelSelection(true)), clientRequestId()});
       },
       configure, Form::Tool, nullptr,
       [](const Json& arguments) { return !member(arguments, "modelSelection").is_null(); }},
      {"thread_set_modes", "Sets the modes of a thread's next runs.", Right::Operate,
       [] {
         return object({threadId(), optional("runtimeMode", choice<RuntimeMode>()),
                        optional("interactionMode", choice<InteractionMode>()), clientRequestId()});
       },
       setModes},
      {"thread_status", "Gives a thread's state and title, and none of its conversation.", Right::SeeStatus,
       [] { return object({threadId()}); }, threadStatus},
      {"t3_thread_search", "Finds threads by the words of their titles and messages.", Right::Read,
       [] {
         return object({required("query", text(256), "Each word must start a word of one title or message."),
                        projectId(), optional("limit", integer(1), "20 by default, 100 at most.")});
       },
       search},
  };
}

} // namespace t3::ops
