#include "stale_locks.hpp"

#include "t3/base/json.hpp"
#include "t3/process/host_name.hpp"

#include <nlohmann/json.hpp>

#include <csignal>

namespace t3::engine {

void clearOpenCodeLocks(const Path& locks) {
  const std::string host = process::hostName();
  for (const Path& lock : listFolder(locks)) {
    const Json owner = parseJson(readFile(lock / "meta.json", 4096).value_or("")).value_or(Json());
    const Json& pid = member(owner, "pid");
    if (textAt(owner, "hostname") == host && pid.is_number_unsigned() && kill(pid.get<int>(), 0) != 0 &&
        errno == ESRCH) {
      removeAll(lock);
    } else if (!owner.is_object()) {
      // Its maker was ended before it could write its name, or is just about to. So it is left a few seconds.
      const auto aged = fs::file_time_type::clock::now() - std::chrono::seconds(55);
      std::error_code problem;
      for (const Path& dated : {lock, lock / "heartbeat"}) {
        fs::last_write_time(dated, std::min(fs::last_write_time(dated, problem), aged), problem);
      }
    }
  }
}

} // namespace t3::engine
