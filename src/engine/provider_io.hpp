#pragma once

#include "t3/engine/providers.hpp"

namespace t3::engine {

/// For a query on behalf of a thread.
struct QuerySetting {
  process::Environment variables = daemonVariables();
  /// The last step for each command.
  std::function<process::Command(process::Command)> prepare = std::identity();
};

/// Does one query's I/O, within one time limit. It blocks.
std::unique_ptr<drivers::ProviderIo> makeProviderIo(std::shared_ptr<const Providers> providers,
                                                    Provider provider, Path folder,
                                                    QuerySetting setting = {});

} // namespace t3::engine
