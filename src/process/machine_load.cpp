#include "system.hpp"

#include <algorithm>
#include <thread>

namespace t3::process {

MachineLoad sampleMachine(Duration period) {
  const auto [idleBefore, allBefore] = cpuTicks();
  std::this_thread::sleep_for(period);
  const auto [idle, all] = cpuTicks();
  const auto [available, memory] = availableMemory();
  const auto share = [](double part, double whole) {
    return whole > 0 ? std::clamp(part / whole, 0.0, 1.0) : 1;
  };
  return {std::max(std::thread::hardware_concurrency(), 1U), share(idle - idleBefore, all - allBefore),
          share(available, memory)};
}

} // namespace t3::process
