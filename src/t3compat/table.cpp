#include "handlers.hpp"

#include <algorithm>

namespace t3::t3compat {

const Table& table() {
  static const Table whole = [] {
    Handlers all = handlers();
    for (const auto group : {commandMethods, configMethods, shellMethods, threadMethods, vcsMethods}) {
      std::ranges::copy(group(), std::back_inserter(all));
    }
    return Table(std::move(all));
  }();
  return whole;
}

} // namespace t3::t3compat
