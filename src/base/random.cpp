#include "t3/base/random.hpp"

#include "t3/base/hash.hpp"

#include <sys/random.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>

namespace t3 {

std::string randomBytes(std::size_t count) {
  constexpr std::size_t mostPerCall = 256;
  std::string bytes(count, '\0');
  for (std::size_t at = 0; at < count; at += mostPerCall) {
    if (getentropy(bytes.data() + at, std::min(mostPerCall, count - at)) != 0) {
      throw std::system_error(errno, std::generic_category(), "getentropy");
    }
  }
  return bytes;
}

std::string randomUuid() {
  std::string bytes = randomBytes(16);
  bytes[6] = static_cast<char>((bytes[6] & 0x0F) | 0x40);
  bytes[8] = static_cast<char>((bytes[8] & 0x3F) | 0x80);
  std::string uuid = toHex(bytes);
  for (const std::size_t dash : {8U, 13U, 18U, 23U}) {
    uuid.insert(dash, 1, '-');
  }
  return uuid;
}

std::string randomToken() {
  return toBase64Url(randomBytes(32));
}

} // namespace t3
