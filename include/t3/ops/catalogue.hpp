#pragma once

#include "t3/contract/providers.hpp"
#include "t3/engine/engine.hpp"

namespace t3::ops {

inline constexpr Duration catalogueLife = std::chrono::hours(1);

/// What is known now of every provider instance.
std::vector<contract::ProviderView> providerCatalogue(engine::Engine& engine, const auth::Caller& caller);

} // namespace t3::ops
