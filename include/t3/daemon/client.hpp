#pragma once

#include "t3/contract/common.hpp"
#include "t3/daemon/find.hpp"

namespace t3::daemon {

using namespace contract;

/// When a command stops waiting for the daemon. A call that is made then still gets a moment.
using Deadline = std::optional<Clock::time_point>;

/// A result, and the JSON that it came as.
template <class T>
struct Answer : T {
  Json raw;
};

template <class T>
Result<Answer<T>> readAnswer(Result<Json> given) {
  T3_LET(raw, std::move(given));
  auto value = decode<T>(raw);
  if (!value) {
    return fail(ErrorCode::Internal,
                "The answer cannot be read: {} If the daemon is older, run `t3 restart`.",
                value.error().message);
  }
  return Answer<T>{std::move(*value), std::move(raw)};
}

/// Calls operations for the owner of a data directory. It finds the daemon anew for each call.
struct Client {
  config::Layout layout;
  /// `--base-dir` was given, so a command that is suggested needs it too.
  bool baseDirGiven = false;
  bool noStart = false;
  /// The linked machine that the daemon passes each call on to.
  std::optional<std::string> environment;
  Deadline deadline;

  /// A connection that breaks is Unavailable, and the operation may or may not have happened. So only a call
  /// that reads or has a key is tried a few more times. With `needs` in place of its own, none is.
  Result<Json> callByName(std::string name, Json arguments, std::optional<Needs> needs = {}) const;

  template <class Op>
  auto call(const typename Op::Args& args = {}, std::optional<Needs> needs = {}) const {
    return readAnswer<typename Op::Result>(
        callByName(std::string(Op::spec.name), encodeArguments(args), needs));
  }

  /// One result, with the entries of all pages under `key`.
  template <class Op>
  auto listAll(std::string_view key, const typename Op::Args& args = {}) const {
    return readAnswer<typename Op::Result>(joinPages(Op::spec.name, encodeArguments(args), key));
  }

  /// Starts a daemon if the call would. Nothing if none runs, and the call can do without.
  Result<std::optional<Endpoint>> reach(Needs needs) const;

  /// A command line for the same data directory, quoted for a shell.
  [[nodiscard]] std::string suggest(std::vector<std::string> words) const;

  Result<Json> joinPages(std::string_view name, Json arguments, std::string_view key) const;
};

} // namespace t3::daemon
