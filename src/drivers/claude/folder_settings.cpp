#include "folder_settings.hpp"

#include "../launch.hpp"

#include "t3/drivers/sandbox_needs.hpp"

#include <nlohmann/json.hpp>

#include <set>

namespace t3::drivers::claude {
namespace {

constexpr std::string_view sharedSettings = ".claude/settings.json";

/// Claude Code reads the local settings of the main checkout in its worktrees too.
std::vector<Path> settingsFiles(const Host& host, const LaunchRequest& request) {
  std::vector<Path> files;
  for (const Path& start : {Path(request.setup.cwd), request.worktreeOf.value_or("")}) {
    if (start.empty()) {
      continue;
    }
    const Path top = foldersToTop(host, start).back();
    files.insert(files.end(), {start / sharedSettings, start / ".claude/settings.local.json",
                               top / ".claude/settings.local.json"});
  }
  return files;
}

/// Claude Code itself ignores the `allow` rules of a folder that is not trusted.
bool hasOnlyRules(const Json& settings) {
  return settings.is_object() && settings.size() == settings.count("permissions") + settings.count("$schema");
}

std::optional<Path> runnableFile(const Host& host, const LaunchRequest& request, const Path& usersSettings) {
  for (const Path& file : settingsFiles(host, request)) {
    if (file != usersSettings && !hasOnlyRules(settingsIn(host, file))) {
      return file;
    }
  }
  for (const Path& folder : foldersToTop(host, request.setup.cwd)) {
    if (host.exists(folder / ".mcp.json")) {
      return folder / ".mcp.json";
    }
  }
  return std::nullopt;
}

/// As in Claude Code, trust reaches down to a repository but not into it, and a worktree has that of its main
/// checkout.
bool isTrusted(const Json& projects, const Host& host, const Path& project) {
  std::vector<Path> folders = foldersToTop(host, host.realPath(project));
  const Path top = folders.empty() ? project : folders.back();
  if (const auto main = mainCheckoutOf(top, host.readFile(top / ".git"))) {
    folders.push_back(host.realPath(*main));
  }
  return std::ranges::any_of(folders, [&](const Path& folder) {
    return flagAt(member(projects, folder.string()), "hasTrustDialogAccepted");
  });
}

std::set<std::string> rulesIn(const Host& host, const std::vector<Path>& files, std::string_view kind) {
  std::set<std::string> rules;
  for (const Path& file : files) {
    const Json settings = settingsIn(host, file);
    for (const Json& rule : arrayAt(member(settings, "permissions"), kind)) {
      if (rule.is_string()) {
        rules.insert(rule.get<std::string>());
      }
    }
  }
  return rules;
}

/// In `Edit(/src/**)` the slash stands for the project, which settings in an argument do not have.
std::string anchoredInFolder(std::string rule) {
  const std::size_t open = rule.find('(');
  if ((rule.starts_with("Read(/") || rule.starts_with("Edit(/")) && !rule.substr(open).starts_with("(//")) {
    rule.insert(open + 1, ".");
  }
  return rule;
}

} // namespace

std::optional<Path> untrustedFile(const config::ProviderInstance& instance, const Host& host,
                                  const LaunchRequest& request) {
  // To name full access without a sandbox is to let the folder's code run.
  if (asksNothing(request.setup) && request.setup.sandbox == core::Sandbox::None) {
    return std::nullopt;
  }
  const Path home = variableOf(instance, host, "HOME");
  const Path moved = instance.homePath.value_or(variableOf(instance, host, "CLAUDE_CONFIG_DIR"));
  auto file = runnableFile(host, request, home / sharedSettings);
  if (!file) {
    return std::nullopt;
  }
  const Json state = settingsIn(host, (moved.empty() ? home : moved) / ".claude.json");
  const bool trusted =
      isTrusted(member(state, "projects"), host, request.worktreeOf.value_or(request.setup.cwd));
  return trusted ? std::nullopt : file;
}

void applyFolderSettings(const config::ProviderInstance& instance, const Host& host,
                         const LaunchRequest& request, Program& program) {
  std::vector<Path> unread;
  if (untrustedFile(instance, host, request)) {
    unread = settingsFiles(host, request);
    program.argv.emplace_back("--setting-sources=user");
    // Its CLAUDE.md would go with its settings.
    program.argv.push_back("--add-dir=" + request.setup.cwd);
    program.environment["CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD"] = "1";
  } else if (request.worktreeOf) {
    // They may be untracked or newer, and from a sandbox Claude Code cannot find the main checkout.
    unread = settingsFiles(host, request);
  }
  for (const std::string& rule : rulesIn(host, unread, "deny")) {
    program.argv.push_back("--disallowedTools=" + rule);
  }
  if (const Json ask = mapped(rulesIn(host, unread, "ask"), anchoredInFolder); !ask.empty()) {
    // Only the last of these counts, which must be the one in `launchArgs`.
    program.argv.insert(program.argv.begin() + 1,
                        "--settings=" + dumpJson({{"permissions", {{"ask", ask}}}}));
  }
}

} // namespace t3::drivers::claude
