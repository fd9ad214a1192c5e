#include "t3/process/host_name.hpp"

#include <unistd.h>

#include <array>

namespace t3::process {

std::string hostName() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

} // namespace t3::process
