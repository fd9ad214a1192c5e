#pragma once

#include "support/helpers.hpp"

#include "t3/process/command.hpp"

#include <sstream>
#include <thread>

namespace t3::test {

inline const Path standIn = T3_STAND_IN;

/// Lists the shell's descriptors on one line. The glob itself had one open, which is gone again.
inline const std::string listDescriptors =
    "for f in /proc/$$/fd/*; do [ -e $f ] && printf '%s ' ${f##*/}; done; echo";

inline process::Command shell(const std::string& script, const Path& cwd = {}) {
  return {{"sh", "-c", script}, cwd, {{"PATH", "/usr/bin:/bin"}}};
}

/// The limit only keeps a broken build from hanging.
template <class Condition, class Wait>
void waitFor(const Condition& condition, const Wait& wait) {
  const auto limit = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > limit) {
      FAIL("The awaited condition never held.");
    }
    wait();
  }
}

template <class Condition>
void waitFor(Condition condition) {
  waitFor(condition, [] { std::this_thread::sleep_for(Duration(2)); });
}

inline std::string contentOf(const Path& file) {
  return readFile(file, 1U << 20U).value_or("");
}

inline std::vector<int> numbersIn(const std::string& text) {
  std::istringstream stream(text);
  return {std::istream_iterator<int>(stream), {}};
}

/// The number on a line of a file in /proc/<pid>/.
inline int processFact(int pid, const std::string& file, const std::string& name) {
  const std::string text = contentOf(fmt::format("/proc/{}/{}", pid, file));
  return std::stoi(text.substr(text.find("\n" + name + ":") + name.size() + 2));
}

inline bool isRunning(int pid) {
  return process::residentBytes(pid) > 0;
}

} // namespace t3::test
