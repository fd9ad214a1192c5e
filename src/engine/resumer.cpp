#include "resumer.hpp"

#include "t3/store/automation.hpp"
#include "t3/store/usage.hpp"

#include <algorithm>

namespace t3::engine {
namespace {

using namespace std::chrono_literals;

constexpr Duration stagger = 2s;
constexpr std::int64_t maxOffered = 1000;

bool hasAllowance(Shared& shared, const std::string& instanceId) {
  const Time now = currentTime();
  const auto isSpent = [&](const store::ReportedWindow& report) {
    return report.instanceId == instanceId && report.window.usedPercent >= 100 &&
           report.window.resetsAt > now;
  };
  const auto limit = shared.limits.find(instanceId);
  return (limit == shared.limits.end() || limit->second.until <= now) &&
         std::ranges::none_of(
             store::usageWindows(*shared.reader).value_or(std::vector<store::ReportedWindow>{}), isSpent);
}

} // namespace

void Resumer::wake() {
  const auto settings = shared_.settings();
  if (settings->autoResumeLimitedThreads || settings->snoozeLimitedThreads) {
    for (const store::ThreadRecord& record :
         shared_.reader->threadsNeeding(core::Attention::Limited, currentTime(), maxOffered)
             .value_or(std::vector<store::ThreadRecord>{})) {
      if (record.control.limited && !record.thread.limitRecovery) {
        threads_.report(record.thread.id, core::ChooseLimitRecovery{});
      }
    }
  }
  if (awaited_ != Time::min()) {
    timer_.set(0ms, [this] { resumeNext(); });
  }
}

void Resumer::onCommit(const SharedBatch& batch) {
  for (const core::Event& event : batch->events) {
    const auto* change = std::get_if<core::ThreadEvent>(&event.change);
    if (change != nullptr && resumeTime(change->thread).value_or(Time::max()) < awaited_) {
      timer_.set(0ms, [this] { resumeNext(); });
    }
  }
}

void Resumer::resumeNext() {
  awaited_ = Time::max();
  auto due =
      store::dueResumes(*shared_.reader, std::ssize(unloadable_) + 1).value_or(std::vector<store::Due>{});
  std::erase_if(due, [&](const store::Due& each) { return unloadable_.contains({each.id}); });
  if (!shared_.online || due.empty()) {
    return;
  }
  if (due.front().at > currentTime()) {
    awaited_ = due.front().at;
    timer_.setAt(awaited_, [this] { resumeNext(); });
    return;
  }
  awaited_ = Time::min();
  timer_.set(stagger, [this] { resumeNext(); });
  if (const core::ThreadId id{due.front().id}; !threads_.report(id, core::ResumeAfterLimit{})) {
    unloadable_.insert(id);
  }
}

std::optional<core::ModelSelection> chooseFallback(Shared& shared, const core::Thread& thread,
                                                   const std::vector<std::string>& exhausted) {
  const auto settings = shared.settings();
  for (const core::ModelSelection& selection : settings->limitFallbacks) {
    const core::AgentSetup setup{selection, thread.runtimeMode, thread.interactionMode, {}, thread.sandbox};
    if (std::ranges::count(exhausted, selection.instanceId) == 0 &&
        hasAllowance(shared, selection.instanceId) && shared.providers()->command({.setup = setup})) {
      return selection;
    }
  }
  return std::nullopt;
}

} // namespace t3::engine
