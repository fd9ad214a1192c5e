#pragma once

#include "t3/engine/providers.hpp"

namespace t3::engine {

/// Does one query's I/O, within one time limit. It blocks.
std::unique_ptr<drivers::ProviderIo> makeProviderIo(std::shared_ptr<const Providers> providers,
                                                    Provider provider, Path folder);

} // namespace t3::engine
