#pragma once

#include "t3/engine/providers.hpp"

namespace t3::engine {

/// Does one inquiry's I/O, within one time limit. It blocks.
std::unique_ptr<drivers::Errands> makeErrands(std::shared_ptr<const Providers> providers, Provider provider,
                                              Path folder);

} // namespace t3::engine
