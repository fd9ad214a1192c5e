#pragma once

#include "t3/config/layout.hpp"
#include "t3/contract/files.hpp"

#include <sys/stat.h>

namespace t3::ops {

inline constexpr std::size_t maxTextBytes = 2U << 20U;
inline constexpr std::size_t maxFileBytes = 10U << 20U;

struct OpenFile {
  Descriptor descriptor;
  struct stat status{};

  [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(status.st_size); }
  /// Up to so many bytes from `offset`.
  [[nodiscard]] Result<std::string> read(std::size_t count, std::size_t offset = 0) const;
};

/// Opens the folder to look names up in. No part of its absolute path may be a link.
Descriptor openRealFolder(const Path& folder, bool makes = false);

/// Only a regular file, and through no link. It never waits for a FIFO or a device.
Result<OpenFile> openRealFile(const Path& file);

/// The files below a folder that an agent may be changing. A path is first resolved and checked, and then
/// opened through no link, so one that is swapped in between fails. Everything here blocks.
class CheckoutFiles {
public:
  /// `top` has no links in it.
  static Result<CheckoutFiles> at(const Path& top, const config::Layout& layout);

  [[nodiscard]] const Path& top() const { return top_; }
  [[nodiscard]] bool isInRepository() const { return isInRepository_; }
  [[nodiscard]] std::string nameOf(const Path& real) const { return real.lexically_relative(top_); }

  /// Where a path really leads, which need not exist.
  [[nodiscard]] Result<Path> resolve(std::string_view path) const;
  /// Whether a path is git's own, the daemon's or outside, going by its text. A forged index can list any.
  [[nodiscard]] bool isClosed(const Path& real) const;
  /// Nothing if it is not there, or is closed.
  [[nodiscard]] std::optional<contract::FileEntry> entry(const std::string& path) const;

  [[nodiscard]] Result<contract::FileEntries> list(const std::string& folder) const;
  [[nodiscard]] Result<contract::FileRead::Result> read(const contract::FileRead::Args& args) const;
  // saving.cpp
  [[nodiscard]] Result<contract::FileWrite::Result> write(const contract::FileWrite::Args& args) const;
  // searching.cpp
  [[nodiscard]] Result<contract::FileEntries> find(const contract::FileFind::Args& args) const;
  [[nodiscard]] Result<contract::FileGrep::Result> grep(const contract::FileGrep::Args& args) const;

private:
  Path top_;
  bool isInRepository_ = false;
  std::vector<Path> closed_;
};

/// UTF-8 without a NUL.
bool isText(std::string_view bytes);
std::string versionOf(std::string_view bytes);

} // namespace t3::ops
