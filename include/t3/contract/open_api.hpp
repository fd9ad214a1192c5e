#pragma once

#include "t3/contract/operation.hpp"

namespace t3::contract {

/// Tools are its paths, and the socket's methods are in extensions. The manual's reference and the app's
/// types are made from it.
Json openApiDocument(const Operations& operations, bool withTitles);

} // namespace t3::contract
