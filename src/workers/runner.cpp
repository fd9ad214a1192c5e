#include "t3/workers/runner.hpp"

#include "t3/base/contained.hpp"

#include <algorithm>

namespace t3::workers {

Worker::Worker(Services& services, Traits traits)
    : Observer(services.engine.feed(), std::nullopt), services_(services), engine_(services.engine),
      traits_(traits), reading_{engine::Timer(engine_.loop())}, timer_(engine_.loop()) {}

Worker::~Worker() = default;

void Worker::start() {
  awaited_ = Time::max();
  settings_.reset();
  onProviders();
}

void Worker::onProviders() {
  if (const auto current = engine_.settings(); std::exchange(settings_, current) != current) {
    onSettings();
    wake();
  }
}

void Worker::wake(Time at) {
  if (at < awaited_) {
    awaited_ = Time::min();
    timer_.set(Duration::zero(), [this] { startDue(); });
  }
}

void Worker::plan(const std::string& id, Time at) {
  Time& plannedAt = jobNamed(id).plannedAt;
  plannedAt = std::min(plannedAt, at);
  wake(at);
}

void Worker::putOff(const std::string& id, Time until) {
  jobNamed(id).pause.setAt(until, [this] { wake(); });
}

void Worker::forget(const std::string& id) {
  jobs_.erase(id);
  wake();
}

bool Worker::isRunning(const std::string& id) const {
  return jobs_.contains(id) && jobs_.at(id).attempt != 0;
}

Worker::Job& Worker::jobNamed(const std::string& id) {
  const auto found = jobs_.find(id);
  return found != jobs_.end() ? found->second
                              : jobs_.emplace(id, Job{engine::Timer(engine_.loop())}).first->second;
}

void Worker::startDue() {
  if (!engine_.isOnline()) {
    return;
  }
  // A change of the settings is noticed only when someone asks for them.
  onProviders();
  std::vector<store::Due> wanted;
  std::int64_t room = traits_.atOnce;
  for (const auto& [id, job] : jobs_) {
    room -= job.attempt != 0 ? 1 : 0;
    if (job.plannedAt != Time::max()) {
      wanted.push_back({id, job.plannedAt});
    }
  }
  if (!reading_.pause.isSet()) {
    // Enough to see past those that cannot start, each of which may be named twice.
    if (const auto stored = due((2 * std::ssize(jobs_)) + traits_.atOnce + 1)) {
      reading_.failures = 0;
      wanted.insert(wanted.end(), stored->begin(), stored->end());
    } else {
      noteFailure("", reading_, stored.error());
    }
  }

  const Time now = currentTime();
  std::set<std::string> named;
  std::vector<std::string> starting;
  awaited_ = Time::max();
  for (const auto& [id, at] : wanted) {
    named.insert(id);
    if (at > now) {
      awaited_ = std::min(awaited_, at);
    } else if (std::ssize(starting) < room && !isRunning(id) && !jobNamed(id).pause.isSet()) {
      jobNamed(id).attempt = ++lastAttempt_;
      starting.push_back(id);
    }
  }
  std::erase_if(jobs_, [&](const auto& entry) {
    const Job& job = entry.second;
    const bool hasState = job.plannedAt != Time::max() || job.pause.isSet() || job.failures > 0;
    return job.attempt == 0 && !(hasState && (named.contains(entry.first) || reading_.failures > 0));
  });
  awaited_ == Time::max() ? timer_.cancel() : timer_.setAt(awaited_, [this] { startDue(); });
  std::ranges::for_each(starting, [this](const std::string& id) { begin(id); });
}

void Worker::begin(const std::string& id) {
  Job& job = jobNamed(id);
  const bool wasPlanned = std::exchange(job.plannedAt, Time::max()) != Time::max();
  spawn(contained(traits_.name, run(id)),
        [this, id, wasPlanned, attempt = job.attempt](const Result<>& result) {
          const auto found = jobs_.find(id);
          if (found == jobs_.end() || found->second.attempt != attempt || !engine_.isOnline()) {
            return;
          }
          Job& ended = found->second;
          ended.attempt = 0;
          if (result) {
            ended.failures = 0;
          } else {
            ended.plannedAt = wasPlanned ? Time::min() : ended.plannedAt;
            noteFailure(id, ended, result.error());
          }
          wake();
        });
}

void Worker::noteFailure(const std::string& id, Job& job, const Error& error) {
  // A fault that lasts is logged once.
  if (std::exchange(job.problem, error.message) != error.message || job.failures == 0) {
    log::warning("A job of the {}{} has failed, and is tried again shortly. {}", traits_.name,
                 id.empty() ? "" : " (" + id + ")", error.message);
  }
  const Duration pause = traits_.firstPause * (std::int64_t{1} << std::min<std::int64_t>(job.failures++, 20));
  job.pause.set(std::min(pause, traits_.longestPause), [this] { wake(); });
}

std::optional<FailingWorker> Worker::failure() const {
  FailingWorker worst{std::string(traits_.name), "", reading_.failures, reading_.problem};
  for (const auto& [id, job] : jobs_) {
    if (job.failures > worst.failures) {
      worst = {worst.name, id, job.failures, job.problem};
    }
  }
  return worst.failures > 0 ? std::optional(std::move(worst)) : std::nullopt;
}

} // namespace t3::workers
