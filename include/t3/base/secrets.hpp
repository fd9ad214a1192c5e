#pragma once

// Tells credentials by how they look.

#include <string>
#include <string_view>

namespace t3 {

/// Such as GH_TOKEN, PGPASSWORD or _authToken.
bool isNamedLikeSecret(std::string_view name);

/// Whether the text has a URL with a password or a token before its host.
bool hasUrlWithSecret(std::string_view text);

/// The text of a settings file, less the lines that set something named like a secret, and less the
/// credentials in its URLs.
std::string withoutSecrets(std::string_view text);

} // namespace t3
