
#include "t3/daemon/service_manager.hpp"

#include "t3/base/text.hpp"
#include "t3/process/command.hpp"

#include <fmt/format.h>

namespace t3::daemon {

Result<std::string> runTool(std::vector<std::string> argv, std::string input) {
  const std::string line = fmt::format("{}", fmt::join(argv, " "));
  T3_LET(finished,
         process::run({std::move(argv), "/", process::currentEnvironment()}, {.input = std::move(input)}));
  if (!finished.status.succeeded()) {
    return fail(ErrorCode::Unavailable, "`{}` {}: {}", line, process::describe(finished.status),
                oneLine(cleanUtf8(finished.errors + finished.output)));
  }
  return std::string(trim(finished.output));
}

std::unique_ptr<ServiceManager> findManager() {
  return process::findProgram("launchctl", process::currentEnvironment()) ? launchdManager()
                                                                          : systemdManager();
}

bool isInstalled(const ServiceManager& manager, const config::Layout& layout) {
  const auto logLine = [](const std::string& definition) {
    const std::size_t start = std::min(definition.find("StandardOut"), definition.size());
    return definition.substr(start, definition.find('\n', start) - start);
  };
  return logLine(readFile(manager.file(), 1U << 20U).value_or("")) == logLine(manager.definition({layout}));
}

} // namespace t3::daemon
