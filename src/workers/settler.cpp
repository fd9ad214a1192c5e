#include "makers.hpp"

namespace t3::workers {
namespace {

/// Settles threads that have been idle for long enough. A job is a thread.
class Settler final : public Worker {
public:
  explicit Settler(Services& services) : Worker(services, {.name = "settler"}) {}

private:
  void onSettings() override { after_ = engine_.settings()->autoSettleAfter; }

  void onCommit(const engine::SharedTransaction& transaction) override {
    for (const Event& event : transaction->events) {
      const auto* change = std::get_if<ThreadEvent>(&event.change);
      if (const auto since = change != nullptr && after_ ? idleSince(change->thread) : std::nullopt) {
        wake(*since + *after_);
      }
    }
  }

  Result<std::vector<store::Due>> due(std::int64_t limit) override {
    return after_ ? store::dueToSettle(engine_.lookup(), *after_, limit) : std::vector<store::Due>();
  }

  Async<Result<>> run(std::string id) override {
    T3_CO_TRY(co_await engine_.give({id}, Organize{Arrangement::AutoSettle, currentTime() - after_.value()}));
    // One that the store still calls idle must not keep this going round.
    putOff(id, currentTime() + 5s);
    co_return Result<>();
  }

  std::optional<Duration> after_;
};

} // namespace

std::unique_ptr<Worker> makeSettler(Services& services) {
  return std::make_unique<Settler>(services);
}

} // namespace t3::workers
