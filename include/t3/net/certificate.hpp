#pragma once

// A certificate that a server signs for itself, and the fingerprint by which clients know it.

#include "t3/base/files.hpp"

#include <optional>
#include <vector>

namespace t3::net {

/// Makes `file` hold a private key and a self-signed certificate for these host names and IP addresses.
/// The certificate is made anew if it is about to expire or lacks the first name. The key always stays.
Result<> ensureCertificate(const Path& file, const std::vector<std::string>& names);

/// The SHA-256 of the public key of the first certificate in a PEM text, in hex.
Result<std::string> fingerprintOf(const std::string& pem);

/// What `ClientRequest::pinnedCertificate` takes for the key with this fingerprint. Empty if it is none.
std::optional<std::string> pinOf(std::string_view fingerprint);

} // namespace t3::net
