#pragma once

#include "t3/base/files.hpp"

#include <optional>
#include <string>
#include <vector>

namespace t3::process {

/// Tells one version of a file from the next. Empty if there is none. It follows no link at the end.
std::string stampOf(const Path& path);

/// A folder that a sandbox can write, used from outside it. No path below it is followed through a link, and
/// only regular files are read. Paths are relative to it. Everything here blocks.
class UntrustedFolder {
public:
  explicit UntrustedFolder(Path top) : top_(std::move(top)) {}

  [[nodiscard]] const Path& top() const { return top_; }

  [[nodiscard]] Descriptor open(const Path& file) const;
  [[nodiscard]] std::optional<std::string> read(const Path& file, std::size_t maxBytes) const;
  /// The regular files below a folder, at any depth, up to `limit`.
  [[nodiscard]] std::vector<std::string> files(const Path& folder, std::size_t limit) const;

  // These make the folders above, and replace whatever is in the way.
  [[nodiscard]] Result<> makeFolder(const Path& folder) const;
  [[nodiscard]] Result<> write(const Path& file, std::string_view content) const;
  /// Keeps the mode and the time.
  [[nodiscard]] Result<> copyIn(const Path& source, const Path& file) const;
  [[nodiscard]] Result<> link(const Path& target, const Path& file) const;
  void remove(const Path& path) const;

  /// Takes `<file>.lock` as git does. Whoever gets true must `remove` that.
  [[nodiscard]] bool lock(const Path& file) const;

private:
  enum class Missing { Fail, Make };

  [[nodiscard]] Descriptor openFolder(const Path& folder, Missing missing) const;

  Path top_;
};

/// A path that leads to the very file that is open.
Path pathTo(const Descriptor& file);

/// Replaces `destination` at once, with the mode and the time of `source`.
Result<> copyOpenFile(const Descriptor& source, const Path& destination);

} // namespace t3::process
