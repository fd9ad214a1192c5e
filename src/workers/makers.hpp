#pragma once

// The workers that nothing else calls. Each is the file of its name.

#include "t3/workers/runner.hpp"

namespace t3::workers {

using namespace core;

std::unique_ptr<Worker> makeBatches(Services& services);
std::unique_ptr<Worker> makeRemoteItems(Services& services);
std::unique_ptr<Worker> makeCleaner(Services& services);
std::unique_ptr<Worker> makeFollower(Services& services);
std::unique_ptr<Worker> makeLander(Services& services);
std::unique_ptr<Worker> makeMergeQueues(Services& services);
std::unique_ptr<Worker> makeNotifier(Services& services);
std::unique_ptr<Worker> makeOutcomes(Services& services);
std::unique_ptr<Worker> makeReclaimer(Services& services);
std::unique_ptr<Worker> makeResumer(Services& services);
std::unique_ptr<Worker> makeScheduler(Services& services);
std::unique_ptr<Worker> makeSecretExpiry(Services& services);
std::unique_ptr<Worker> makeSettler(Services& services);

} // namespace t3::workers
