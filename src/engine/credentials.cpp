#include "credentials.hpp"

#include "t3/base/hash.hpp"
#include "t3/base/random.hpp"
#include "t3/engine/engine.hpp"

namespace t3::engine {

Result<Credentials> Credentials::open(const config::Layout& layout) {
  Credentials credentials;
  // A new key would void the tokens of running agents, so a passing fault must not bring one.
  if (std::error_code problem; fs::exists(layout.threadKey(), problem) || problem) {
    T3_LET(key, readFile(layout.threadKey(), 4096));
    credentials.key_ = std::move(key);
  }
  if (credentials.key_.size() < 32) {
    credentials.key_ = randomToken();
    T3_TRY(replaceFile(layout.threadKey(), credentials.key_));
  }
  return credentials;
}

std::string Credentials::tokenOf(const core::AgentId& id) const {
  return fmt::format("{}{}_{}", threadTokenPrefix, id.value, toHex(hmacSha256(key_, id.value)));
}

std::optional<core::AgentId> Credentials::agentOf(std::string_view token) const {
  const std::string_view rest = token.substr(std::min(token.size(), threadTokenPrefix.size()));
  core::AgentId id{std::string(rest.substr(0, rest.find('_')))};
  return secretsEqual(token, tokenOf(id)) ? std::optional(std::move(id)) : std::nullopt;
}

std::string Credentials::placeholderOf(const core::AgentId& id) {
  return "t3-credential-" + id.value;
}

} // namespace t3::engine
