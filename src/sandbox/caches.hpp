#pragma once

// A project's sandboxes share package caches of their own, at the usual paths. Nothing outside reads them.

#include "credentials.hpp"

namespace t3::sandbox {

class Caches {
public:
  explicit Caches(const View& view);

  /// Where they go.
  [[nodiscard]] std::set<Path> places() const;
  [[nodiscard]] Result<> provide(View& view, const Credentials& credentials) const;

private:
  void add(const Path& place, const std::string& name);
  void addToolFolder(const Path& folder, const std::string& tool, std::string_view caches);

  Path checkout_;
  Path cacheHome_;
  /// Folders with a tool's settings and programs, which it also writes. Each process has a copy.
  std::vector<Path> toolFolders_;
  /// By place, its name among the project's caches.
  std::map<Path, std::string> caches_;
  process::Environment variables_;
};

} // namespace t3::sandbox
