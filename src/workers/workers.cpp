#include "t3/workers/workers.hpp"

#include "makers.hpp"

#include "t3/workers/conflict_watch.hpp"
#include "t3/workers/poller.hpp"
#include "t3/workers/relay_link.hpp"
#include "t3/workflows/secret_files.hpp"

namespace t3::workers {

Workers::Workers(Services& theServices)
    : services(theServices), pullRequests(static_cast<PullRequestPoller&>(
                                 *all_.emplace_back(std::make_unique<PullRequestPoller>(services)))),
      relay(static_cast<RelayLink&>(*all_.emplace_back(std::make_unique<RelayLink>(*this)))),
      conflicts(static_cast<ConflictWatch&>(*all_.emplace_back(std::make_unique<ConflictWatch>(services)))) {
  for (const auto make :
       {makeBatches, makeRemoteItems, makeScheduler, makeOutcomes, makeFollower, makeResumer, makeReclaimer,
        makeNotifier, makeSettler, makeCleaner, makeSecretExpiry, makeLander, makeMergeQueues}) {
    all_.push_back(make(services));
  }
}

Workers::~Workers() = default;

void Workers::start() {
  services.secrets->removeUnusedSigning();
  for (const auto& worker : all_) {
    worker->start();
  }
}

std::vector<FailingWorker> Workers::failing() const {
  std::vector<FailingWorker> found;
  for (const auto& worker : all_) {
    if (auto failure = worker->failure()) {
      found.push_back(std::move(*failure));
    }
  }
  return found;
}

} // namespace t3::workers
