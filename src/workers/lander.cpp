#include "makers.hpp"

#include "t3/store/landings.hpp"
#include "t3/workflows/landing.hpp"

namespace t3::workers {
namespace {

/// Takes the steps of landings that come before and after the queue. A job is a thread.
class Lander final : public Worker {
public:
  explicit Lander(Services& services) : Worker(services, {.name = "lander", .atOnce = 16}) {}

private:
  void onCommit(const engine::SharedTransaction& transaction) override {
    for (const Event& event : transaction->events) {
      const auto* change = std::get_if<ThreadEvent>(&event.change);
      if (change != nullptr && change->thread.landing && !hasEnded(change->thread.landing->stage)) {
        wake();
      }
    }
  }

  Result<std::vector<store::Due>> due(std::int64_t limit) override {
    return store::dueLandings(engine_.lookup(), limit);
  }

  Async<Result<>> run(std::string id) override { return advanceLanding(services_, {std::move(id)}); }
};

} // namespace

std::unique_ptr<Worker> makeLander(Services& services) {
  return std::make_unique<Lander>(services);
}

} // namespace t3::workers
