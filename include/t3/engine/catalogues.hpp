#pragma once

#include "t3/engine/loop.hpp"
#include "t3/engine/providers.hpp"

namespace t3::engine {

class Engine;

/// What a provider's CLI said of itself, and when.
struct Probed {
  /// Of the instance's settings and its program's file, so that a change of either is noticed.
  std::string fingerprint;
  Time checkedAt;
  drivers::Catalogue catalogue;
  /// Why it could not be asked.
  std::optional<std::string> problem;
};
T3_FIELDS(Probed, fingerprint, checkedAt, catalogue, problem)

/// Asks the providers' CLIs, only when someone wants to know, and keeps their answers on disk.
class Catalogues {
public:
  explicit Catalogues(Engine& engine) : engine_(engine) {}

  /// Without waiting, however old it is.
  std::optional<Probed> known(const Provider& provider);

  /// Asks each installed provider whose answer is older than `maxAge`, all at once, and waits for at
  /// most `timeout`. Observers hear of each answer.
  Async<bool> refresh(Duration maxAge, Duration timeout, std::optional<std::string> instanceId = {});

  /// Refuses a model or an option that the provider does not have, naming those that it has. It asks
  /// the CLI only about a model that is named and not known to be good.
  Async<Result<>> check(core::ModelSelection selection);

  using ProviderQuery = std::function<Result<>(const drivers::Host&, drivers::ProviderIo&)>;

  /// Runs a driver's query off the loop.
  Async<Result<>> runQuery(Provider provider, ProviderQuery query);

private:
  std::optional<std::string> fingerprintOf(const Provider& provider);
  Async<bool> probe(Provider provider, std::string fingerprint);

  Engine& engine_;
  std::map<std::string, Probed> known_;
  /// Those being asked, and who waits for each.
  std::map<std::string, std::vector<std::function<void()>>> asking_;
};

} // namespace t3::engine
