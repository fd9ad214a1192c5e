#include "base.hpp"
#include "names.hpp"
#include "runner.hpp"

#include "t3/base/text.hpp"
#include "t3/git/branches.hpp"
#include "t3/git/ignored.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>

namespace t3::git {
namespace {

/// For counting the lines of untracked files. Those past it count as binary.
constexpr std::size_t maxFileBytes = 4U << 20U;
constexpr std::size_t maxTotalBytes = 64U << 20U;

using WorkingChanges = std::map<std::string, ChangedFile>;

std::int64_t numberAt(const std::string& text, std::size_t at) {
  return std::strtoll(text.c_str() + at, nullptr, 10);
}

std::string afterWords(const std::string& line, int words) {
  std::size_t at = 0;
  for (int word = 0; word < words; ++word) {
    at = line.find(' ', at) + 1;
  }
  return line.substr(at);
}

std::int64_t linesOf(const Path& file, std::size_t& budget) {
  constexpr std::size_t binaryProbeBytes = 8000;
  std::error_code ignored;
  const fs::file_status status = fs::symlink_status(file, ignored);
  if (!fs::is_regular_file(status) || fs::file_size(file, ignored) > std::min(budget, maxFileBytes)) {
    return fs::is_symlink(status) ? 1 : 0;
  }
  const std::string content = readFile(file, std::min(budget, maxFileBytes)).value_or("");
  budget -= content.size();
  if (content.empty() || content.find('\0') < binaryProbeBytes) {
    return 0;
  }
  return std::ranges::count(content, '\n') + (content.ends_with('\n') ? 0 : 1);
}

/// Reads `git status --porcelain=v2 -z --branch`, whose second word is the staged and the unstaged change.
WorkingChanges readStatus(const Names& lines, const Path& top, Status& status) {
  WorkingChanges changes;
  std::size_t budget = maxTotalBytes;
  for (std::size_t at = 0; at < lines.size(); ++at) {
    const std::string& line = lines[at];
    if (const auto counts = after("# branch.ab +", line)) {
      status.hasUpstream = true;
      status.ahead = numberAt(*counts, 0);
      status.behind = numberAt(*counts, counts->find('-') + 1);
    } else if (line.starts_with("1 ") && line.substr(2, 2) != "AD") {
      const std::string letters = line.substr(2, 2);
      const ChangeKind other = letters.contains('A') ? ChangeKind::Added : ChangeKind::Modified;
      changes[afterWords(line, 8)].kind = letters.contains('D') ? ChangeKind::Deleted : other;
    } else if (line.starts_with("2 ") && ++at < lines.size()) {
      const bool gone = line[3] == 'D';
      changes[gone ? lines[at] : afterWords(line, 9)].kind = gone ? ChangeKind::Deleted : ChangeKind::Renamed;
    } else if (line.starts_with("u ")) {
      changes[afterWords(line, 10)].kind = ChangeKind::Modified;
    } else if (const auto path = after("? ", line)) {
      const ChangeKind kind = changes.contains(*path) ? ChangeKind::Modified : ChangeKind::Added;
      changes[*path] = {.kind = kind, .additions = linesOf(top / *path, budget)};
    }
  }
  return changes;
}

/// The commit that `git status` compared with. HEAD may have moved since.
OptionalName headOf(const Names& lines) {
  const auto id = lines.empty() ? std::nullopt : after("# branch.oid ", lines.front());
  return id == "(initial)" ? std::nullopt : id;
}

Result<> addLineCounts(const Runner& git, const OptionalName& head, WorkingChanges& changes) {
  T3_LET(tree, head ? *head : git.text({"hash-object", "-t", "tree", "--stdin"}));
  // Unlike `git diff`, this never refreshes the index.
  T3_LET(lines, git.fields({"diff-index", "--numstat", "-z", "--find-renames", "--ignore-submodules=dirty",
                            tree, "--"}));
  for (std::size_t at = 0; at < lines.size(); ++at) {
    const std::string& line = lines[at];
    const std::size_t tab = line.find('\t');
    std::string path = line.substr(line.find('\t', tab + 1) + 1);
    // A rename is followed by its two paths.
    if (path.empty() && at + 2 < lines.size()) {
      at += 2;
      path = lines[at];
    }
    if (const auto found = changes.find(path); found != changes.end()) {
      // An untracked file that was added meanwhile has been counted already.
      found->second.additions = std::max(found->second.additions, numberAt(line, 0));
      found->second.deletions = numberAt(line, tab + 1);
    }
  }
  return {};
}

/// The folder may be a repository that an agent made, so git starts no file monitor and fetches nothing.
Result<Names> listWith(const Path& checkout, Names arguments) {
  arguments.insert(arguments.begin(), {"ls-files", "-z", "--others", "--exclude-standard"});
  return Runner{
      .folder = checkout, .variables = {{"GIT_ALLOW_PROTOCOL", ""}}, .timeout = std::chrono::seconds(20)}
      .quiet()
      .fields(arguments);
}

} // namespace

Result<Status> status(const Path& checkout) {
  T3_LET(repository, Repository::open(checkout));
  const Checkout& here = repository.checkout();
  T3_LET(remote, homeRemote(repository));
  T3_LET(defaults, defaultRefs(repository));
  Status result{.branch = here.branch ? OptionalName(cleanUtf8(*here.branch)) : std::nullopt,
                .isDefault = here.branch && std::ranges::count(defaults, branchPrefix + *here.branch) > 0,
                .hasRemote = remote.has_value()};
  if (here.top == here.commonDir) {
    return result;
  }
  const Runner git{
      .folder = here.top, .options = {"--no-optional-locks"}, .timeout = std::chrono::minutes(2)};
  // To look inside a submodule is to obey its configuration, which a sandboxed agent may have written.
  T3_LET(lines, git.fields({"status", "--porcelain=v2", "-z", "--branch", "--ahead-behind", "--renames",
                            "-uall", "--ignore-submodules=dirty"}));
  WorkingChanges changes = readStatus(lines, here.top, result);
  T3_TRY(changes.empty() ? Result<>() : addLineCounts(git, headOf(lines), changes));
  for (auto& [path, change] : changes) {
    change.path = cleanUtf8(path);
    result.files.push_back(std::move(change));
  }
  return result;
}

Result<std::vector<std::string>> listFiles(const Path& checkout) {
  return listWith(checkout, {"--cached", "--deduplicate"});
}

Result<std::vector<std::string>> listIgnored(const Path& checkout) {
  return listWith(checkout, {"--ignored", "--directory"});
}

} // namespace t3::git
