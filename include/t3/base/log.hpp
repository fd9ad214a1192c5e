#pragma once

#include "t3/base/enum.hpp"

#include <fmt/core.h>

#include <string_view>

/// The daemon's log, on stderr. It never holds a secret or a prompt.
namespace t3::log {

enum class Level { Debug, Info, Warning, Error, None };
T3_ENUM_NAMES(Level, "debug", "info", "warning", "error", "none")

void setLevel(Level level);
/// If stderr is this file: at 4 MiB it moves to `<file>.1`, and three such are kept.
void rotate(const std::string& file);
void write(Level level, std::string_view message);

template <class... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::Info, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void warning(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::Warning, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void error(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::Error, fmt::format(format, std::forward<Args>(args)...));
}

} // namespace t3::log
