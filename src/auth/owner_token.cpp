#include "t3/auth/caller.hpp"
#include "t3/base/random.hpp"
#include "t3/base/text.hpp"

namespace t3::auth {

std::optional<std::string> readOwnerToken(const config::Layout& layout) {
  constexpr std::size_t shortest = 32;
  std::string token(trim(readFile(layout.ownerToken(), 4096).value_or("")));
  return token.size() >= shortest ? std::optional(std::move(token)) : std::nullopt;
}

Result<std::string> loadOwnerToken(const config::Layout& layout) {
  if (auto known = readOwnerToken(layout)) {
    return std::move(*known);
  }
  std::string token = randomToken();
  T3_TRY(makePrivateFolder(layout.secrets()));
  T3_TRY(replaceFile(layout.ownerToken(), token));
  return token;
}

} // namespace t3::auth
