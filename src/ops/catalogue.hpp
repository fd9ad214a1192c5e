#pragma once

#include "t3/auth/caller.hpp"
#include "t3/base/json.hpp"
#include "t3/engine/engine.hpp"

namespace t3::ops {

inline constexpr Duration catalogueLife = std::chrono::hours(1);

/// What is known now of every provider instance, with its models, options and modes, as the protocol's
/// Provider.
Json providerCatalogue(engine::Engine& engine, const auth::Caller& caller);

} // namespace t3::ops
