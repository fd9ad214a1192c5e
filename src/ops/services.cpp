#include "automation/automation.hpp"
#include "automation/relay_link.hpp"
#include "machines/follower.hpp"
#include "pulls/poller.hpp"

namespace t3::ops {

Services::Services(engine::Engine& theEngine, std::string ownerToken, Daemon* theDaemon)
    : engine(theEngine),
      authority(std::move(ownerToken),
                {.load = [this] { return engine.lookup().credentials(); },
                 .save =
                     [this](store::CredentialChanges changes) {
                       return engine.saveCredentials(std::move(changes));
                     },
                 .storedOwnerToken = [this] { return auth::readOwnerToken(engine.layout()); }}),
      daemon(theDaemon), automation(std::make_unique<Automation>(theEngine)),
      pullRequests(std::make_unique<PullRequestPoller>(theEngine)), relay(std::make_unique<RelayLink>(*this)),
      links(std::make_unique<Links>(theEngine)), follower(std::make_unique<Follower>(theEngine, *links)) {}

Services::~Services() = default;

void Services::start() const {
  automation->scheduler.start();
  automation->outcomes.start();
  automation->secrets.sweep();
  pullRequests->start();
  relay->start();
  follower->start();
}

} // namespace t3::ops
