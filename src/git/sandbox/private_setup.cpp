// Fills a private git folder. It is a whole repository of its own, also for a linked worktree.

#include "../folders.hpp"
#include "../names.hpp"
#include "private_folder.hpp"

#include "t3/base/secrets.hpp"
#include "t3/base/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <future>
#include <set>

namespace t3::git {
namespace {

constexpr std::size_t maxConfigBytes = 1U << 20U;

/// Keys, and the starts of keys, that are of the real folder's layout, or hold credentials.
constexpr std::array uncopiedKeys{
    "include.",  "includeif.",          "extensions.refstorage", "extensions.worktreeconfig",
    "core.bare", "extensions.relative", "credential.",           "core.fsmonitor"};

/// There is no key to sign with, and the real folder is looked after by itself.
constexpr std::string_view privateSettings = R"([core]
	splitIndex = false
	fsmonitor = false
[commit]
	gpgSign = false
[tag]
	gpgSign = false
[gc]
	auto = 0
[maintenance]
	auto = false
)";

/// From an entry of `git config --list -z`.
std::string asConfigLines(const std::string& entry) {
  const std::string key = entry.substr(0, entry.find('\n'));
  const std::size_t first = key.find('.');
  const std::size_t last = key.rfind('.');
  const std::string subsection = first == last ? "" : " " + inQuotes(key.substr(first + 1, last - first - 1));
  const std::string value = key.size() == entry.size() ? "" : " = " + inQuotes(entry.substr(key.size() + 1));
  return fmt::format("[{}{}]\n\t{}{}\n", key.substr(0, first), subsection, key.substr(last + 1), value);
}

Result<std::string> privateConfig(const PrivateFolder& folder) {
  T3_LET(entries, folder.config());
  std::string text;
  for (const auto& [scope, origin, entry] : entries) {
    const bool isMainsOwn =
        folder.own != folder.shared && scope == "local" && entry.starts_with("core.worktree");
    if ((scope == "local" || scope == "worktree") && !isMainsOwn &&
        std::ranges::none_of(uncopiedKeys, [&](const char* key) { return entry.starts_with(key); })) {
      text += asConfigLines(entry);
    }
  }
  return withoutSecrets(text) + std::string(privateSettings);
}

/// Nothing if git cannot read the text.
std::set<std::string> entriesIn(const PrivateFolder& folder, const std::string& config) {
  const Names entries =
      folder.git.fields({"config", "--no-includes", "--file=-", "--list", "-z"}, config).value_or(Names());
  return {entries.begin(), entries.end()};
}

/// So that git refuses to switch to the main checkout's branch, as it would outside.
Result<> mentionMainCheckout(const PrivateFolder& folder) {
  const auto head = readFile(folder.shared / "HEAD", 4096);
  if (folder.own == folder.shared || folder.shared.filename() != ".git" || !head) {
    return {};
  }
  T3_TRY(folder.inside.write("worktrees/main/HEAD", *head));
  T3_TRY(folder.inside.write("worktrees/main/commondir", "../..\n"));
  return folder.inside.write("worktrees/main/gitdir", folder.shared.string() + "\n");
}

} // namespace

Result<> copyTreeIn(const PrivateFolder& folder, const Path& source, const Path& destination) {
  if (!isFolder(source)) {
    return pathExists(source) ? folder.inside.copyIn(source, destination) : Result<>();
  }
  T3_TRY(folder.inside.makeFolder(destination));
  T3_LET(children, childrenOf(source));
  for (const Path& child : children) {
    const Path place = destination / child.filename();
    // A hook that is a link finds its neighbours through that.
    if (std::error_code ignored; fs::is_symlink(child, ignored)) {
      T3_TRY(folder.inside.link(realPath(child), place));
    } else if (child.extension() != ".sample") {
      T3_TRY(copyTreeIn(folder, child, place));
    }
  }
  return {};
}

Result<> refreshSettings(const PrivateFolder& folder, SyncState& state) {
  state.realConfig = process::stampOf(folder.shared / "config");
  T3_LET(config, privateConfig(folder));
  T3_TRY(folder.inside.write("config", config));
  T3_TRY(readFile(folder.seenConfig(), config.size()) == config
             ? Result<>()
             : replaceFile(folder.seenConfig(), config, Durability::Unsynced));
  for (const char* name : {"info/exclude", "info/attributes", "shallow", "git-crypt"}) {
    T3_TRY(copyTreeIn(folder, folder.shared / name, name));
  }
  T3_TRY(copyTreeIn(folder, folder.own / "info/sparse-checkout", "info/sparse-checkout"));
  return mentionMainCheckout(folder);
}

Result<> noteChangedSettings(const PrivateFolder& folder) {
  const auto before = readFile(folder.seenConfig(), maxConfigBytes);
  const auto now = folder.inside.read("config", maxConfigBytes);
  if (!before || !now || *before == *now) {
    return {};
  }
  Names changed;
  std::ranges::set_symmetric_difference(entriesIn(folder, *before), entriesIn(folder, *now),
                                        std::back_inserter(changed));
  std::set<std::string> keys;
  for (const std::string& entry : changed) {
    if (entry.starts_with("submodule.")) {
      folder.note(
          "A sandbox cannot add or check out a submodule, since your own git would obey its settings. "
          "Run that `git submodule` command yourself, or have the agent ask to run it outside.");
    } else if (!entry.starts_with("branch.") && !entry.starts_with("lfs.")) {
      // Git writes those two by itself.
      keys.insert(shown(withoutSecrets(entry.substr(0, entry.find('\n')))));
    }
  }
  if (!keys.empty()) {
    folder.note(
        fmt::format("Git's settings were changed only in the sandbox, until the agent's process ends: {}. "
                    "To keep them, run git config or git remote yourself.",
                    ellipsize(fmt::format("{}", fmt::join(keys, ", ")), 500)));
  }
  return replaceFile(folder.seenConfig(), *now, Durability::Unsynced);
}

Result<> refreshHooks(const PrivateFolder& folder) {
  folder.inside.remove("hooks");
  return copyTreeIn(folder, folder.shared / "hooks", "hooks");
}

Result<> createPrivateFolder(const PrivateFolder& folder, SyncState& state) {
  const process::UntrustedFolder& inside = folder.inside;
  auto realRefs = std::async([&] { return folder.hasRepository() ? folder.realRefs() : RefTable(); });
  T3_TRY(removeTree(inside.top()));
  T3_TRY(makePrivateFolder(inside.top()));
  for (const char* name : {"refs/heads", "refs/tags", "objects/pack"}) {
    T3_TRY(inside.makeFolder(name));
  }
  state.operations.clear();
  std::erase_if(state.told, [](const auto& each) { return each.first.starts_with("worktree "); });
  state.realIndex = state.privateIndex = "";
  state.logBytes = 0;
  T3_TRY(removeTree(folder.agreedIndex()));
  if (!folder.hasRepository()) {
    return {};
  }
  T3_TRY(refreshSettings(folder, state));
  T3_LET(refs, realRefs.get());
  if (entryIn(refs, "HEAD") != entryIn(state.refs, "HEAD") || folder.own == folder.shared) {
    state.givenBranch = after(symbolicPrefix, entryIn(refs, "HEAD")).value_or(state.givenBranch);
  }
  std::erase_if(state.madeBranches, [&](const auto& made) {
    return entryIn(refs, made.first) != entryIn(state.refs, made.first);
  });
  T3_TRY(inside.write("packed-refs", packRefs(refs)));
  for (const auto& [name, value] : refs) {
    T3_TRY(name == "HEAD" || !isObjectId(value) ? inside.write(name, value + "\n") : Result<>());
  }
  state.refs = std::move(refs);
  T3_TRY(copyTreeIn(folder, folder.own / "logs/HEAD", "logs/HEAD"));
  std::error_code missing;
  const std::uintmax_t logBytes = fs::file_size(inside.top() / "logs/HEAD", missing);
  state.logBytes = missing ? 0 : logBytes;
  T3_TRY(syncIndex(folder, state));
  return syncOperations(folder, state);
}

} // namespace t3::git
