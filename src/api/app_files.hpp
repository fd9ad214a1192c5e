#pragma once

#include <span>
#include <string_view>

namespace t3::api {

struct AppFile {
  /// From the root, like `/assets/main.js`.
  std::string_view path;
  /// Before it was compressed.
  std::size_t size = 0;
  std::string_view gzipped;
};

/// The built web app. Its definition is made by embed_app.cmake.
std::span<const AppFile> appFiles();

} // namespace t3::api
