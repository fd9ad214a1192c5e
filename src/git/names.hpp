#pragma once

#include "backend.hpp"

namespace t3::git {

inline const std::string branchPrefix = "refs/heads/";

/// The rules of git-check-ref-format.
bool isValidRef(const std::string& ref);

/// The rest of `text`, if there is one and it starts with `prefix`.
OptionalName after(std::string_view prefix, const OptionalName& text);

/// A user's name for something, fit for a one-line message.
std::string shown(std::string_view name);

/// Adds each of `paths`, which are from `folder`, as a path from the top.
void addBelow(const std::string& folder, const Names& paths, Names& all);

/// As git reads a path from a line, or a value from its configuration.
std::string inQuotes(std::string_view text);

/// The last one need not have its `end`.
Names splitLines(std::string_view text, char end = '\n');
/// The fields of `-z` output.
Names splitAtNul(std::string_view text);
/// Input for `-z --stdin`.
std::string joinWithNul(const Names& fields);

/// What a worktree's entry under `worktrees/` is named after. It becomes part of ref names.
std::string entryStem(const Path& worktree);

} // namespace t3::git
