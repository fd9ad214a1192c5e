#include "tool_server.hpp"

#include <fmt/format.h>

namespace t3::drivers {

std::string authorizationOf(const ToolServer& server) {
  return "Bearer " + server.token;
}

bool namesOwnTool(std::string_view name) {
  const std::string prefix = fmt::format("mcp__{}__", toolServerName);
  return name.starts_with(prefix) && name.rfind("__") == prefix.size() - 2;
}

} // namespace t3::drivers
