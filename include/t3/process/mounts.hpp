#pragma once

#include "t3/base/files.hpp"

#include <map>
#include <string>
#include <vector>

namespace t3::process {

/// One step in making what a sandbox sees. A missing `place` is made.
struct MountStep {
  enum class Action { BindReadOnly, Bind, BindDevice, Link, Tmpfs, RemountReadOnly };

  Action action;
  Path place;
  Path source;
};

/// What a sandbox sees of the files: at first all of them, read-only. The rule for the longest path holds,
/// and a later rule replaces an earlier one for the same path. A path that does not exist is passed over.
/// Everything here blocks.
class Mounts {
public:
  enum class Access { ReadOnly, Writable };

  void show(const Path& path);
  void allowWriting(const Path& path);
  /// Puts `source` in the place of a folder or a file. One that would be missing in the sandbox is made.
  void substitute(const Path& place, const Path& source, Access access);

  /// A folder is empty and read-only, and a file is empty. Earlier rules for what it holds are dropped.
  void hide(const Path& path);
  /// As `hide`, but it takes files, which go with the sandbox.
  void makeScratch(const Path& folder);
  /// Nothing can connect to the sockets that are bound now, outside the writable folders.
  void hideSockets();

  /// Makes the path read-only if it is writable. It never shows what is hidden.
  void guard(const Path& path);
  /// Shows a path that is hidden, and the links that lead to it. In a scratch folder, that is all of the
  /// entry that holds it.
  void reveal(const Path& path);

  /// Whether the sandbox would see the machine's own file there.
  [[nodiscard]] bool isShown(const Path& path) const;
  /// Whether writing there would change the machine's own files.
  [[nodiscard]] bool isWritable(const Path& path) const;

  /// The first is for "/".
  [[nodiscard]] std::vector<MountStep> steps() const;
  [[nodiscard]] MountStep rootStep() const;

private:
  enum class Kind { ReadOnly, Writable, Hidden, Scratch, Link };

  struct Rule {
    Kind kind = Kind::ReadOnly;
    /// What is put there, or where a link leads.
    Path source;
  };
  using Rules = std::map<Path, Rule>;

  void bind(const Path& path, Kind kind);
  void cover(const Path& real, Rule rule);
  [[nodiscard]] const Rules::value_type& ruleFor(const Path& real) const;
  [[nodiscard]] bool isCovered(const Path& real) const;
  [[nodiscard]] bool isRealWritable(const Path& real) const;
  [[nodiscard]] Rules withParentsPinned() const;

  /// By real path, so that a folder comes before what it holds.
  Rules rules_{{"/", {Kind::ReadOnly, "/"}}};
};

} // namespace t3::process
