#include "own_tools.hpp"

#include "commands.hpp"
#include "tools.hpp"

#include "t3/base/text.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <utility>

namespace t3::drivers::acp {
namespace {

constexpr std::string_view opening = "<t3_instructions>\n";
constexpr std::string_view closing = "\n</t3_instructions>";

} // namespace

std::vector<std::string> relayOf(const ToolServer& server) {
  return {"-c",
          R"(export T3CODE_HOME="$1" T3_MCP_TOKEN_FILE="$2" T3_MCP_URL="$3"; exec "$0" mcp)",
          server.program,
          server.home,
          server.tokenFile,
          server.url};
}

Json mcpServersOf(const State& state) {
  Json servers = Json::array();
  if (state.toolServer && state.takesHttpServers) {
    const Json header = {{"name", "Authorization"}, {"value", authorizationOf(*state.toolServer)}};
    servers.push_back({{"type", "http"},
                       {"name", toolServerName},
                       {"url", state.toolServer->url},
                       {"headers", Json::array({header})}});
  } else if (state.toolServer) {
    servers.push_back(
        {{"name", toolServerName}, {"command", "/bin/sh"}, {"args", state.relay}, {"env", Json::array()}});
  }
  return servers;
}

std::string instructionsOf(const ToolServer& server, Dialect dialect) {
  if (dialect == Dialect::Scripted || server.instructions.empty()) {
    return "";
  }
  // Some agents pass over the servers that their client names, as Gemini CLI does in an untrusted folder.
  const bool mayLackTools = dialect == Dialect::Standard || dialect == Dialect::Gemini;
  const std::string fallback = fmt::format(
      "\n\nIf you cannot find these tools, call one from your shell: \"${}\" acp-mcp-call TOOL 'JSON'",
      ownProgramVariable);
  return fmt::format("{}{}{}{}", opening, server.instructions, mayLackTools ? fallback : "", closing);
}

std::optional<std::string> takeInstructions(State& state, std::string_view prompt) {
  if (state.instructions.empty() || isCommandOf(state, prompt)) {
    return std::nullopt;
  }
  return std::exchange(state.instructions, {});
}

std::string_view withoutInstructions(std::string_view text) {
  const std::size_t end = text.starts_with(opening) ? text.find(closing) : std::string_view::npos;
  return end == std::string_view::npos ? text : trim(text.substr(end + closing.size()));
}

bool isOwnTool(const State& state, const Json& call, const Tool& tool) {
  if (!state.toolServer || tool.kind == "execute" || changesFiles(tool)) {
    return false;
  }
  if (state.dialect == Dialect::Gemini) {
    return textAt(member(member(member(call, "_meta"), "gemini-cli"), "mcp"), "server_name") ==
           toolServerName;
  }
  // OpenCode's configuration allows them, and its tools' names are taken from titles.
  return state.dialect != Dialect::OpenCode && namesOwnTool(tool.name);
}

} // namespace t3::drivers::acp
