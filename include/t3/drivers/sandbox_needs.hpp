#pragma once

// What is an agent's own, for a sandbox. Every other sandbox is denied it.

#include "t3/base/files.hpp"

#include <map>
#include <optional>
#include <vector>

namespace t3::drivers {

using Variables = std::map<std::string, std::string>;

/// The folder that the variable names, or else `usual` in the user's home.
Path folderOf(const Variables& environment, const std::string& variable, const Path& usual);

/// The main checkout, from the text of the `.git` file at the `top` of a linked worktree.
std::optional<Path> mainCheckoutOf(const Path& top, std::string_view gitFile);

struct SandboxNeeds {
  /// Where it keeps its state. Each thread has its own in their place, with copies of the user's files but
  /// for logs and histories. Of the folders in them it sees those that hold settings or programs, read-only.
  std::vector<Path> state;
  /// The same, but it sees all the folders in them.
  std::vector<Path> settingsFolders;
  /// Files directly in those, which are synced both ways, so that a renewed token is kept.
  std::vector<Path> signIns;
  /// A folder directly in `state`. The thread's conversations in it are shared with the user's own CLI.
  Path conversations;
  /// How the paths of this checkout's conversations begin, from that folder.
  std::string conversationPrefix;
  /// How many characters of a conversation's id its file's name has.
  std::size_t idCharacters = std::string::npos;
  /// More files below `conversations` that it gets copies of.
  std::vector<Path> copied;
  /// Instead of `conversations`: a SQLite file directly in `state`, and the variable that names another. A
  /// thread's own begins with all but the rows of other sessions.
  Path database;
  std::string databaseVariable;
  /// A JSON file with an object `projects`, of which it sees only its own.
  Path projectsFile;
  /// A TOML file directly in `state` with a table `projects`, which says whether it trusts each.
  Path trustFile;
  /// Folders in `state` that it shares with the user's own CLI, for locks.
  std::vector<Path> locks;
  /// A folder directly in `state`, of locks that outlive a process that is ended.
  Path ownedLocks;
  /// What it may read although it is another service's.
  std::vector<Path> shown;
  /// The files that name its endpoint and more of its variables.
  std::vector<Path> settings;
  /// How the names of its variables begin.
  std::vector<std::string> variables;
  std::vector<std::string> hosts;
};

/// Where an agent is to work.
struct WorkSite {
  Path cwd;
  /// The top of the repository's main checkout, or else `cwd`.
  Path project;
};

/// `environment` is the agent's. Empty for an agent of which nothing is known. It may block.
SandboxNeeds sandboxNeedsOf(std::string_view driver, const Variables& environment, const WorkSite& site = {});

} // namespace t3::drivers
