#pragma once

#include "support/catch.hpp"

#include "t3/base/result.hpp"

#include <filesystem>

namespace t3::test {

/// The value of a result; fails the test with the error's message if there is none.
template <class T>
T must(Result<T> result) {
  if (!result) {
    FAIL(result.error().message);
  }
  if constexpr (!std::is_void_v<T>) {
    return std::move(*result);
  }
}

/// The error of a result; fails the test if there is none.
template <class T>
Error errorOf(const Result<T>& result) {
  REQUIRE_FALSE(result.has_value());
  return result.error();
}

/// A fresh folder, removed with all that it holds.
class TempDir {
public:
  TempDir();
  ~TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

private:
  std::filesystem::path path_;
};

} // namespace t3::test
