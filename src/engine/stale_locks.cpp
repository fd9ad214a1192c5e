#include "stale_locks.hpp"

#include "t3/base/json.hpp"
#include "t3/process/host_name.hpp"

#include <nlohmann/json.hpp>

#include <csignal>

namespace t3::engine {

void clearOpenCodeLocks(const Path& locks) {
  namespace fs = std::filesystem;
  const std::string host = process::hostName();
  std::error_code problem;
  for (fs::directory_iterator at(locks, problem); at != fs::directory_iterator(); at.increment(problem)) {
    const Json owner = parseJson(readFile(at->path() / "meta.json", 4096).value_or("")).value_or(Json());
    const Json& pid = member(owner, "pid");
    if (textAt(owner, "hostname") == host && pid.is_number_unsigned() && kill(pid.get<int>(), 0) != 0 &&
        errno == ESRCH) {
      fs::remove_all(at->path(), problem);
    } else if (!owner.is_object()) {
      // Its maker was ended before it could write its name, or is just about to. So it is left a few seconds.
      const auto aged = fs::file_time_type::clock::now() - std::chrono::seconds(55);
      for (const Path& dated : {at->path(), at->path() / "heartbeat"}) {
        fs::last_write_time(dated, std::min(fs::last_write_time(dated, problem), aged), problem);
      }
    }
  }
}

} // namespace t3::engine
