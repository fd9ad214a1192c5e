#include "makers.hpp"

#include "t3/workflows/secret_files.hpp"

namespace t3::workers {
namespace {

/// Removes the secrets that people have given, a day later. A job is a request.
class SecretExpiry final : public Worker {
public:
  explicit SecretExpiry(Services& services) : Worker(services, {.name = "expiry of secrets"}) {
    services.secrets->onGiven = [this] { wake(); };
  }

private:
  Result<std::vector<store::Due>> due(std::int64_t /*limit*/) override {
    return services_.secrets->expiries();
  }
  Async<Result<>> run(std::string id) override { co_return services_.secrets->expire({id}); }
};

} // namespace

std::unique_ptr<Worker> makeSecretExpiry(Services& services) {
  return std::make_unique<SecretExpiry>(services);
}

} // namespace t3::workers
