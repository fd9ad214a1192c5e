// Each block of ports that is given out is a file with the path of its checkout, and a second file leads back
// from that path. Threads that share a checkout, and a landing's candidate, so need no record of their own.

#include "t3/base/hash.hpp"
#include "t3/base/log.hpp"
#include "t3/base/text.hpp"
#include "t3/engine/scripts.hpp"

#include <netinet/in.h>
#include <sys/socket.h>

namespace t3::engine {
namespace {

// Below the ports that Linux gives to outgoing connections.
constexpr int lowestPort = 14'000;
constexpr int portBlocks = (32'768 - lowestPort) / core::portsPerWorktree;
/// A removed worktree may come back, so its block is taken only after this many others were looked at.
constexpr int blocksBeforeReuse = 64;

bool isBlockUnused(int first) {
  for (int port = first; port < first + core::portsPerWorktree; ++port) {
    const Descriptor probe(socket(AF_INET, SOCK_STREAM, 0));
    const sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(static_cast<std::uint16_t>(port))};
    if (bind(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 &&
        errno == EADDRINUSE) {
      return false;
    }
  }
  return true;
}

} // namespace

std::optional<int> firstPortOf(const config::Layout& layout, const std::string& checkout) {
  const Path folder = layout.runtime() / "ports";
  const auto fileOf = [&](const std::string& path) { return folder / toHex(sha256(path)).substr(0, 32); };
  const auto ownerOf = [&](int first) { return readFile(folder / std::to_string(first), 8192).value_or(""); };
  if (const auto known = asNumber<int>(readFile(fileOf(checkout), 16).value_or(""));
      known && ownerOf(*known) == checkout) {
    return known;
  }
  // By its path, so that the worktrees of two daemons seldom meet.
  const int start = std::stoi(toHex(sha256(checkout)).substr(0, 6), nullptr, 16);
  for (int step = 0; step < portBlocks + blocksBeforeReuse; ++step) {
    const int first = lowestPort + ((start + step) % portBlocks * core::portsPerWorktree);
    const std::string owner = ownerOf(first);
    if ((!owner.empty() && (step < blocksBeforeReuse || isFolder(owner))) || !isBlockUnused(first)) {
      continue;
    }
    removeAll(fileOf(owner));
    if (makePrivateFolder(folder) &&
        replaceFile(folder / std::to_string(first), checkout, Durability::Unsynced) &&
        replaceFile(fileOf(checkout), std::to_string(first), Durability::Unsynced)) {
      return first;
    }
    break;
  }
  log::warning("{} gets no ports: none is free, or {} cannot be written.", checkout, folder.string());
  return std::nullopt;
}

} // namespace t3::engine
