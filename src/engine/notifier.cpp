#include "notifier.hpp"

#include "t3/base/codec.hpp"
#include "t3/base/hash.hpp"
#include "t3/base/log.hpp"
#include "t3/base/random.hpp"
#include "t3/remote/webhook.hpp"

namespace t3::engine {
namespace {

using namespace std::chrono_literals;
using config::NotificationEvent;

constexpr std::array<Duration, 8> retryDelays{1s, 5s, 30s, 2min, 10min, 1h, 6h, 16h};

std::string targetOf(const config::NotificationTarget& target) {
  return toHex(sha256(target.url));
}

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

std::vector<Occasion> occasionsIn(const store::Batch& batch, const core::Thread& thread,
                                  bool awaitedOwnWork) {
  std::vector<Occasion> occasions;
  for (const core::Event& event : batch.events) {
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
  if (isDelegated(thread) || thread.delegatedFrom) {
    std::erase_if(occasions, [](const Occasion& each) { return each.kind != NotificationEvent::NeedsYou; });
  }
  if (!occasions.empty() && attentionOf(thread) == core::Attention::Plan) {
    occasions.push_back({NotificationEvent::NeedsYou, thread.latestRunId, "waiting", explain(thread)});
  }
  return occasions;
}

} // namespace

void addNotifications(store::Batch& batch, const core::Thread& thread, bool awaitedOwnWork,
                      const config::Settings& settings) {
  for (const config::NotificationTarget& target : settings.notifications) {
    for (const Occasion& occasion : occasionsIn(batch, thread, awaitedOwnWork)) {
      if (std::ranges::find(target.events, occasion.kind) == target.events.end()) {
        continue;
      }
      const Json body = {{"type", nameOf(occasion.kind)},
                         {"timestamp", formatTime(thread.updatedAt)},
                         {"data",
                          {{"threadId", thread.id.value},
                           {"projectId", thread.projectId.value},
                           {"runId", encode(occasion.runId)},
                           {"title", thread.title},
                           {"status", occasion.status},
                           {"explanation", occasion.explanation}}}};
      batch.notifications.push_back(
          {"msg_" + randomUuid(), targetOf(target), dumpJson(body), 0, thread.updatedAt});
    }
  }
}

void Notifier::onCommit(const SharedBatch& batch) {
  if (!batch->notifications.empty()) {
    wake();
  }
}

void Notifier::wake() {
  timer_.set(0ms, [this] { sendDue(); });
}

void Notifier::sendDue() {
  const auto settings = shared_.settings();
  const Time now = currentTime();
  std::optional<Time> nextDue;
  for (const config::NotificationTarget& target : settings->notifications) {
    const std::string name = targetOf(target);
    const auto next = shared_.reader->nextNotification(name).value_or(std::nullopt);
    if (!shared_.online || !next || busyTargets_.contains(name)) {
      continue;
    }
    if (next->dueAt > now) {
      nextDue = std::min(nextDue.value_or(Time::max()), next->dueAt);
      continue;
    }
    busyTargets_.insert(name);
    spawn(send(target, *next), [this, name](bool recorded) {
      busyTargets_.erase(name);
      // While the store fails, the same one would be sent again and again.
      timer_.set(recorded ? 0ms : 1min, [this] { sendDue(); });
    });
  }
  if (nextDue) {
    timer_.setAt(*nextDue, [this] { sendDue(); });
  }
}

Async<bool> Notifier::send(config::NotificationTarget target, store::Notification notification) {
  const Result<> sent = co_await remote::postWebhook(shared_.loop.http(), std::move(target), notification.id,
                                                     notification.body, currentTime());
  const bool retries = !sent && std::cmp_less(notification.attempts, retryDelays.size());
  if (!sent) {
    log::warning("A notification failed, and is {}. {}", retries ? "tried again later" : "dropped",
                 sent.error().message);
  }
  store::Batch batch;
  if (retries) {
    notification.dueAt = currentTime() + retryDelays.at(static_cast<std::size_t>(notification.attempts++));
    batch.notifications.push_back(std::move(notification));
  } else {
    batch.finishedNotifications.push_back(std::move(notification.id));
  }
  co_return (co_await shared_.journal.commit(std::move(batch))).has_value();
}

} // namespace t3::engine
