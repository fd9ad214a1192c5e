#include "agent_rules.hpp"

#include "copier.hpp"
#include "folders.hpp"
#include "names.hpp"
#include "runner.hpp"

#include <map>
#include <set>

namespace t3::git {
namespace {

constexpr std::array agentRulePaths{".codex/config.toml",
                                    ".codex/rules",
                                    ".gemini/settings.json",
                                    ".gemini/commands",
                                    ".claude/commands",
                                    ".github/copilot/settings.json",
                                    ".github/copilot/settings.local.json"};

Result<Names> othersAmong(const Path& top, const Names& paths, bool withIgnored) {
  if (paths.empty()) {
    return Names();
  }
  Names arguments{"--literal-pathspecs", "ls-files", "-z", "--others"};
  if (!withIgnored) {
    arguments.emplace_back("--exclude-standard");
  }
  arguments.emplace_back("--");
  arguments.insert(arguments.end(), paths.begin(), paths.end());
  T3_LET(files, Runner{.folder = top}.fields(arguments));
  // A slash marks a nested repository.
  std::erase_if(files, [](const std::string& file) { return file.ends_with('/'); });
  return std::move(files);
}

/// A line of a `.gitignore` that names this file of its folder, and no other.
std::string ignoreLineFor(const std::string& name) {
  std::string line = "/";
  for (const char character : name) {
    if (std::string_view("*?[\\ ").contains(character)) {
      line += '\\';
    }
    line += character;
  }
  return line + "\n";
}

} // namespace

Result<Names> untrackedAgentRules(const Path& top, const Path& project) {
  Names present;
  for (const Path& folder : std::set{top, realPath(project)}) {
    for (const char* name : agentRulePaths) {
      const Path path = folder / name;
      if (isPresent(path) && liesIn(path, top) && realPath(path.parent_path()) == path.parent_path()) {
        present.push_back(path.lexically_relative(top));
      }
    }
  }
  return othersAmong(top, present, true);
}

Result<> provideAgentRules(const Path& top, const Path& project, const Path& worktree) {
  T3_LET(files, untrackedAgentRules(top, project));
  Copier copier(top, worktree);
  for (const std::string& file : files) {
    T3_TRY(copier.copy(file));
  }
  // The copies are not the thread's work, and must not be committed with it.
  T3_LET(shown, othersAmong(worktree, files, false));
  std::map<Path, std::string> lists;
  for (const Path file : shown) {
    lists[worktree / file.parent_path() / ".gitignore"] += ignoreLineFor(file.filename());
  }
  for (const auto& [list, lines] : lists) {
    if (!isPresent(list)) {
      T3_TRY(replaceFile(list, "/.gitignore\n" + lines, Durability::Unsynced));
    }
  }
  return {};
}

} // namespace t3::git
