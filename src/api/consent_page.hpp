#pragma once

#include "oauth_request.hpp"

namespace t3::api {

/// Asks a person what a client may do. The form is posted to the page's own address.
net::Response consentPage(const AuthorizationRequest& request, const std::optional<Error>& problem);

/// For a request that cannot be put to a person.
net::Response refusalPage(const Error& error);

} // namespace t3::api
