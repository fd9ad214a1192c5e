#pragma once

#include <functional>

namespace t3 {

template <class... Args>
using Callback = std::move_only_function<void(Args...)>;

/// Builds a visitor for std::visit out of lambdas.
template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};

} // namespace t3
