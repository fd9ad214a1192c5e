#include "t3/engine/notifications.hpp"

#include "t3/base/codec.hpp"
#include "t3/base/hash.hpp"
#include "t3/base/random.hpp"
#include "t3/base/ranges.hpp"
#include "t3/base/text.hpp"

namespace t3::engine {
namespace {

using config::NotificationEvent;

struct Occasion {
  NotificationEvent kind;
  std::optional<core::RunId> runId;
  std::string_view status;
  std::string_view explanation;
};

std::optional<Occasion> occasionOf(const core::Change& change, const core::Thread& thread) {
  if (const auto* asked = std::get_if<core::RequestEvent>(&change);
      asked != nullptr && asked->request.status == core::RequestStatus::Pending) {
    const bool question = asked->request.kind == core::RequestKind::UserInput;
    return Occasion{NotificationEvent::NeedsYou, asked->request.runId, "waiting",
                    question ? "has a question" : "needs approval"};
  }
  if (const auto* shown = std::get_if<core::ItemEvent>(&change)) {
    const auto* report = std::get_if<core::ErrorReport>(&shown->item.detail);
    return onlyIf(report != nullptr && report->code == core::FailureCode::LandingHeld,
                  Occasion{NotificationEvent::NeedsYou, thread.latestRunId, "waiting", explain(thread)});
  }
  const auto* ended = std::get_if<core::RunEvent>(&change);
  if (ended == nullptr || ended->amended || !isTerminal(ended->run.status) ||
      ended->run.status == core::RunStatus::Cancelled || ended->run.continued) {
    return std::nullopt;
  }
  const core::Run& run = ended->run;
  // The work has finished only with the last of the runs that this one leads to.
  if (run.status != core::RunStatus::Failed && (run.awaitsTasks || awaitsOwnWork(thread.waitsFor))) {
    return std::nullopt;
  }
  return Occasion{run.status == core::RunStatus::Failed ? NotificationEvent::RunFailed
                                                        : NotificationEvent::RunFinished,
                  run.id, nameOf(run.status), run.failure ? nameOf(run.failure->code) : nameOf(run.status)};
}

std::vector<Occasion> occasionsIn(const store::Transaction& transaction, const core::Thread& thread,
                                  bool awaitedOwnWork) {
  std::vector<Occasion> occasions;
  for (const core::Event& event : transaction.events) {
    if (auto occasion = event.threadId == thread.id ? occasionOf(event.change, thread) : std::nullopt) {
      occasions.push_back(std::move(*occasion));
    }
  }
  // What it waited for has ended without bringing another run.
  if (occasions.empty() && awaitedOwnWork && !thread.waitsFor && !thread.activeRunId && !thread.lastError &&
      !thread.deletedAt) {
    occasions.push_back({NotificationEvent::RunFinished, thread.latestRunId, "completed", "completed"});
  }
  // How a task's runs end is for its parent to hear.
  if (isDelegated(thread) || thread.delegatedFrom || thread.reviewOf) {
    std::erase_if(occasions, [](const Occasion& each) { return each.kind != NotificationEvent::NeedsYou; });
  }
  if (!occasions.empty() && attentionOf(thread) == core::Attention::Plan) {
    occasions.push_back({NotificationEvent::NeedsYou, thread.latestRunId, "waiting", explain(thread)});
  }
  return occasions;
}

} // namespace

std::string targetOf(const config::NotificationTarget& target) {
  return toHex(sha256(target.url));
}

void addNotification(store::Transaction& transaction, NotificationEvent kind, const Json& data, Time time,
                     const config::Settings& settings) {
  for (const config::NotificationTarget& target : settings.notifications) {
    if (std::ranges::count(target.events, kind) > 0) {
      const Json body = {{"type", nameOf(kind)}, {"timestamp", formatTime(time)}, {"data", data}};
      transaction.notifications.push_back({"msg_" + randomUuid(), targetOf(target), dumpJson(body), 0, time});
    }
  }
}

void addNotifications(store::Transaction& transaction, const core::Thread& thread, bool awaitedOwnWork,
                      const config::Settings& settings, const config::Layout& layout) {
  bool isForPush = false;
  for (const Occasion& occasion : occasionsIn(transaction, thread, awaitedOwnWork)) {
    // How its items end is told once, with the end of their batch.
    isForPush = isForPush || !thread.batch || occasion.kind == NotificationEvent::NeedsYou;
    const Json data = {{"threadId", thread.id.value},     {"projectId", thread.projectId.value},
                       {"runId", encode(occasion.runId)}, {"title", thread.title},
                       {"status", occasion.status},       {"explanation", occasion.explanation}};
    addNotification(transaction, occasion.kind, data, thread.updatedAt, settings);
  }
  if (const Json message = isForPush ? pushMessageOf(thread, thread.updatedAt) : Json(); !message.is_null()) {
    addPush(transaction, message, thread.updatedAt, layout);
  }
}

Path pushFolder(const config::Layout& layout) {
  return layout.secrets() / "push";
}

std::vector<std::string> pushSessions(const config::Layout& layout) {
  std::vector<std::string> sessions;
  for (const Path& file : listFolder(pushFolder(layout))) {
    // One that is still being written has a longer name.
    if (!file.has_extension()) {
      sessions.push_back(file.filename());
    }
  }
  return sessions;
}

Json pushMessage(std::string_view title, std::string_view body) {
  return {{"title", ellipsize(oneLine(title), 120)}, {"body", body}};
}

Json pushMessageOf(const core::Thread& thread, Time time) {
  // In the order of core::Attention, and in the app's words.
  constexpr std::array labels{"Needs approval", "Plan ready",  "Not landed",
                              "Failed",         "Usage limit", "Finished"};
  static_assert(labels.size() == enumNames(core::Attention{}).size());
  const auto attention = attentionOf(thread);
  if (!attention || thread.snoozedUntil > time) {
    return {};
  }
  const auto& request = thread.pendingRuntimeRequest;
  const bool isQuestion = request && request->kind == core::RequestKind::UserInput;
  Json message =
      pushMessage(thread.title, isQuestion ? "Has a question" : labels.at(std::to_underlying(*attention)));
  message["threadId"] = thread.id.value;
  return message;
}

void addPush(store::Transaction& transaction, const Json& message, Time time, const config::Layout& layout) {
  for (const std::string& session : pushSessions(layout)) {
    transaction.notifications.push_back(
        {"msg_" + randomUuid(), std::string(pushTargetPrefix) + session, dumpJson(message), 0, time});
  }
}

} // namespace t3::engine
