#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace t3 {

std::string toHex(std::string_view bytes);
std::string toBase64(std::string_view bytes);

/// For URLs, and without padding.
std::string toBase64Url(std::string_view bytes);
std::optional<std::string> fromBase64(std::string_view text);

/// The 32 bytes of the digest.
std::string sha256(std::string_view bytes);
std::string hmacSha256(std::string_view key, std::string_view bytes);

/// Looks like a UUID, and is the same for the same text.
std::string derivedId(std::string_view text);

/// Takes the same time wherever the two differ.
bool secretsEqual(std::string_view a, std::string_view b);

} // namespace t3
