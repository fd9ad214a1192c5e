#include "t3/workers/workers.hpp"

#include "t3/workflows/secret_files.hpp"

namespace t3::workers {

Workers::Workers(workflows::Services& theServices) : services(theServices) {
  services.links->onChange = [this](const std::string& environmentId) { follower.relink(environmentId); };
}

void Workers::start() {
  scheduler.start();
  outcomes.start();
  services.secrets->sweep();
  pullRequests.start();
  relay.start();
  follower.start();
}

} // namespace t3::workers
