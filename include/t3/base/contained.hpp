#pragma once

#include "t3/base/async.hpp"
#include "t3/base/log.hpp"
#include "t3/base/result.hpp"

namespace t3 {

/// Turns an exception into this task's failure. One that left a spawned task would end the process.
template <class T>
Async<Result<T>> contained(std::string_view what, Async<Result<T>> task) {
  try {
    co_return co_await task;
  } catch (const std::exception& error) {
    log::error("{} failed: {}", what, error.what());
    co_return fail(ErrorCode::Internal, "Internal fault. The daemon's log has the cause.");
  }
}

} // namespace t3
