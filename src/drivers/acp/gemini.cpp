#include "gemini.hpp"

#include "../launch.hpp"
#include "../translate.hpp"
#include "gemini_rules.hpp"
#include "outcomes.hpp"
#include "own_tools.hpp"
#include "taps.hpp"

#include "t3/base/hash.hpp"
#include "t3/base/text.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace t3::drivers::acp {
namespace {

/// A brief rate limit passes within the first two waits, which take about 15 s.
constexpr int refusalsOfAUsageLimit = 3;
constexpr std::size_t maxTitleCharacters = 200;
constexpr const char* trustVariable = "GEMINI_CLI_TRUST_WORKSPACE";

/// Nothing for one without a prompt: every start of the CLI leaves such a file.
std::optional<NativeConversation> conversationIn(ProviderIo& io, const FileEntry& file) {
  NativeConversation found{.updatedAt = file.modifiedAt};
  std::ignore = io.readLines(file.path, [&](std::string_view line) {
    const Json record = parseJson(line).value_or(nullptr);
    if (textAt(record, "kind") == "main") {
      found.nativeId = textAt(record, "sessionId");
    } else if (const std::string text = joinedText(member(record, "content"));
               textAt(record, "type") == "user" && !isGeminiContext(text)) {
      found.title = ellipsize(oneLine(withoutInstructions(text)), maxTitleCharacters);
    }
    return found.title.empty();
  });
  std::ignore =
      io.readLines(file.path.parent_path().parent_path() / ".project_root", [&](std::string_view line) {
        found.cwd = line;
        return false;
      });
  const bool whole = !found.nativeId.empty() && !found.title.empty() && !found.cwd.empty();
  return whole ? std::optional(found) : std::nullopt;
}

Path chatsFolder(const Program& program, const ProviderIo& io) {
  const Path home =
      valueIn(program.environment, geminiHomeVariable)
          .value_or(io.variable(geminiHomeVariable).value_or(io.variable("HOME").value_or("/")));
  return home / ".gemini/tmp";
}

Json trustRules(const config::ProviderInstance& instance, const Host& host) {
  const Path file = variableOf(instance, host, "GEMINI_CLI_TRUSTED_FOLDERS_PATH");
  return settingsIn(host, file.empty() ? geminiFolder(instance, host) / "trustedFolders.json" : file);
}

/// Gemini CLI heeds `disableYoloMode` everywhere but over ACP.
Result<> checkYoloIsAllowed(const config::ProviderInstance& instance, const Host& host, const Path& cwd) {
  const Path system = variableOf(instance, host, "GEMINI_CLI_SYSTEM_SETTINGS_PATH");
  for (const Path& file : {system.empty() ? Path("/etc/gemini-cli/settings.json") : system,
                           geminiFolder(instance, host) / "settings.json", cwd / ".gemini/settings.json"}) {
    if (flagAt(member(settingsIn(host, file), "security"), "disableYoloMode")) {
      return invalid("security.disableYoloMode in {} forbids full access to Gemini CLI. Choose another mode.",
                     file.string());
    }
  }
  return {};
}

/// As in Gemini CLI, the longest rule that covers the project decides. One that distrusts the worktree, but
/// not the project, still holds.
bool inheritsTrust(const Json& rules, const Host& host, const Path& project, const Path& worktree) {
  const Path realProject = host.realPath(project);
  const Path realWorktree = host.realPath(worktree);
  std::size_t longest = 0;
  bool trusted = false;
  for (const auto& rule : rules.items()) {
    const Path named = rule.key();
    const Path folder = host.realPath(rule.value() == "TRUST_PARENT" ? named.parent_path() : named);
    if (!named.is_absolute()) {
      continue;
    }
    if (!liesIn(realProject, folder)) {
      if (rule.value() == "DO_NOT_TRUST" && liesIn(realWorktree, folder)) {
        return false;
      }
    } else if (rule.key().size() > longest) {
      longest = rule.key().size();
      trusted = rule.value() == "TRUST_FOLDER" || rule.value() == "TRUST_PARENT";
    }
  }
  return trusted;
}

} // namespace

Path geminiFolder(const config::ProviderInstance& instance, const Host& host) {
  const std::string moved = instance.homePath.value_or(variableOf(instance, host, geminiHomeVariable));
  return Path(moved.empty() ? variableOf(instance, host, "HOME") : moved) / ".gemini";
}

Result<> configureGemini(const config::ProviderInstance& instance, const Host& host,
                         const LaunchRequest& request, Program& program) {
  if (asksNothing(request.setup)) {
    T3_TRY(checkYoloIsAllowed(instance, host, request.setup.cwd));
  }
  const std::string options = variableOf(instance, host, "NODE_OPTIONS");
  program.environment["NODE_OPTIONS"] =
      fmt::format("{}{}--import=data:text/javascript;base64,{}", options, options.empty() ? "" : " ",
                  toBase64(std::string(geminiTap).append(geminiRules)));
  for (const Path& folder : request.otherFolders) {
    program.argv.push_back("--include-directories=" + folder.string());
  }
  // It trusts by path, and a worktree lies outside its project.
  if (request.worktreeOf && variableOf(instance, host, trustVariable).empty() &&
      inheritsTrust(trustRules(instance, host), host, *request.worktreeOf, request.setup.cwd)) {
    program.environment[trustVariable] = "true";
  }
  // Plan mode denies them without asking. In other modes the flag would cost the user their own list.
  // Under ACP it matches no wildcard to one server's tools.
  if (request.tools && request.setup.interactionMode == core::InteractionMode::Plan) {
    for (const std::string_view tool : request.tools->writingTools) {
      program.argv.push_back(fmt::format("--allowed-tools=mcp_{}_{}", toolServerName, tool));
    }
  }
  return {};
}

bool takeGeminiDistrust(State& state, const Json& error, Output& out) {
  if (state.dialect != Dialect::Gemini || !state.agentHasMode ||
      !dumpJson(error).contains("untrusted folder")) {
    return false;
  }
  state.agentHasMode = false;
  state.settings.front().value = "default";
  out.events.emplace_back(core::Notice{
      "Gemini CLI does not trust this project, so it uses no MCP server, and neither the settings nor the "
      "GEMINI.md of the folder. To trust it, run gemini once in the project."});
  return true;
}

bool isGeminiContext(std::string_view text) {
  constexpr auto marks =
      std::to_array<std::string_view>({"<session_context>", "<hook_context>", "<state_snapshot>",
                                       "[Function Call: ", "[Function Response: ", geminiModeMark});
  return std::ranges::any_of(marks, [&](std::string_view mark) { return text.starts_with(mark); });
}

std::optional<GeminiRetry> geminiRetryOf(std::string_view thought) {
  constexpr std::string_view mark = "[Retry ";
  const auto attempt =
      thought.starts_with(mark) ? leadingNumber<int>(thought.substr(mark.size())) : std::nullopt;
  return onlyIf(attempt.has_value(),
                GeminiRetry{attempt >= refusalsOfAUsageLimit && soundsLikeUsageLimit(thought)});
}

std::vector<NativeConversation> findGeminiConversations(const Program& program, ProviderIo& io,
                                                        std::size_t limit) {
  std::vector<NativeConversation> all;
  for (const FileEntry& file : io.findFiles(chatsFolder(program, io), ".jsonl", 2)) {
    if (all.size() >= limit) {
      break;
    }
    auto found = conversationIn(io, file);
    if (found && std::ranges::count(all, found->nativeId, &NativeConversation::nativeId) == 0) {
      all.push_back(std::move(*found));
    }
  }
  return all;
}

std::optional<Path> findGeminiTranscript(const Program& program, ProviderIo& io, const std::string& id) {
  // A file's name has only the start of the id.
  for (const FileEntry& file : io.findFiles(chatsFolder(program, io), id.substr(0, 8) + ".jsonl", 2)) {
    if (const auto found = conversationIn(io, file); found && found->nativeId == id) {
      return file.path;
    }
  }
  return std::nullopt;
}

} // namespace t3::drivers::acp
