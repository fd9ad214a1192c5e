#include "t3/auth/caller.hpp"
#include "t3/base/random.hpp"
#include "t3/base/text.hpp"

namespace t3::auth {

Result<std::string> readOwnerToken(const config::Layout& layout) {
  T3_LET(content, readFile(layout.ownerToken(), 4096));
  return std::string(trim(content));
}

Result<std::string> loadOwnerToken(const config::Layout& layout) {
  constexpr std::size_t shortest = 32;
  if (auto known = readOwnerToken(layout); known && known->size() >= shortest) {
    return known;
  }
  std::string token = randomToken();
  T3_TRY(replaceFile(layout.ownerToken(), token));
  return token;
}

} // namespace t3::auth
