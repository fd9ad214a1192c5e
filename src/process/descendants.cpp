#include "descendants.hpp"

#include "t3/base/random.hpp"

#include <cstring>
#include <utility>

namespace t3::process {

std::vector<ProcessId> descendantsOf(int pid) {
  std::vector<ProcessId> found = childrenOf(pid);
  for (std::size_t next = 0; next < found.size(); ++next) {
    const std::vector<ProcessId> children = childrenOf(found[next].pid);
    found.insert(found.end(), children.begin(), children.end());
  }
  return found;
}

void signalDescendants(int pid, std::initializer_list<int> signals) {
  // List them all first: the children of one that ends move to another parent.
  for (const ProcessId process : descendantsOf(pid)) {
    for (const int signal : signals) {
      signalProcess(process, signal);
    }
  }
}

TreeMark newTreeMark() {
  std::uint64_t bits = 0;
  std::memcpy(&bits, randomBytes(sizeof bits).data(), sizeof bits);
  return TreeMark{(bits >> 3U) | (1ULL << 61U)};
}

bool isTreeMark(TreeMark mark) {
  return std::to_underlying(mark) >> 61U == 1;
}

} // namespace t3::process
