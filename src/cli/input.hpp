#pragma once

// Checks of what a person typed or piped in. None needs a daemon.

#include "t3/base/files.hpp"

#include <cstdint>
#include <vector>

namespace t3::cli {

/// The bytes of a file, or of stdin for "-".
Result<std::string> readInput(const std::string& file);

/// The argument, or stdin for "-", as a prompt, which may be neither blank nor too long.
Result<std::string> readMessage(const std::string& argument);

inline constexpr std::size_t maxSecretBytes = 64U << 10U;

/// Refuses a secret that is blank, or that JSON would alter, without quoting it.
Result<> checkSecret(std::string_view secret);

/// One secret is all of stdin; several are a line each.
Result<std::vector<std::string>> readPipedSecrets(std::size_t count);

/// `flag` is for the error.
Result<std::int64_t> parseNumber(std::string_view flag, std::string_view text, std::int64_t min,
                                 std::int64_t max);

/// Written so that it cannot be an id or a command.
bool looksLikePath(std::string_view argument);

/// The absolute path of something that exists.
Result<Path> existingPath(const std::string& argument);

} // namespace t3::cli
