#pragma once
// Which files bear on a check, going by names alone.

#include <string>
#include <string_view>
#include <vector>

namespace t3::core {

/// The paths that a shell command runs as programs or gives to an interpreter, absolute or from the folder in
/// which it starts. They need not exist. What only a running shell could tell is left out.
std::vector<std::string> scriptsRunBy(std::string_view command);

/// `*` also matches `/`, and a folder's name matches all that it holds.
bool matchesProtectGlob(std::string_view glob, const std::string& path);

bool isTestFile(std::string_view path);

/// One that says how a project is built, or which tests run.
bool isBuildFile(std::string_view path);

/// One that says which versions of packages are installed.
bool isLockFile(std::string_view path);

} // namespace t3::core
