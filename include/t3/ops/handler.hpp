#pragma once

// What it takes to write a handler.

#include "t3/ops/operations.hpp"

namespace t3::ops {

using namespace workflows;

/// One call of an operation, with arguments that fit its schema.
struct Call : Context {
  workers::Workers& workers;
  Json arguments;

  /// Gives one input to `threadId()`.
  [[nodiscard]] Async<Result<Acknowledged>> acknowledge(core::Input input) const;
};

/// An argument that only some actions of the operation need.
template <class T>
Result<T> need(const std::optional<T>& argument, std::string_view name) {
  return argument ? Result<T>(*argument) : invalid("{} is missing. This action needs it.", name);
}

template <class Args>
Result<Args> argumentsOf(const Call& call) {
  auto args = decode<Args>(call.arguments);
  return args ? std::move(args) : fail(ErrorCode::BadArguments, "{}", args.error().message);
}

/// Makes each `instanceId` that is a provider's plain name into that provider's id.
void resolveProviderNames(const engine::Providers& providers, const Json& schema, Json& arguments);

template <class Op, auto Handle>
Async<Result<Json>> runHandler(Call& call) {
  T3_CO_LET(args, argumentsOf<typename Op::Args>(call));
  const auto begin = [&]() -> Reply<Op> {
    if constexpr (std::is_invocable_v<decltype(Handle), Call&>) {
      return Handle(call);
    } else {
      return Handle(call, args);
    }
  };
  T3_CO_LET(result, co_await begin());
  if constexpr (std::is_same_v<typename Op::Result, Json>) {
    co_return std::move(result);
  } else {
    co_return encode(result);
  }
}

/// `Handle` is `Reply<Op>(Call&, const Op::Args&)`, or takes only the call.
template <class Op, auto Handle>
Handler serve() {
  return {operationOf<Op>(), runHandler<Op, Handle>};
}

/// `Open` is `Opened(const Call&, const Op::Args&, const Backlog&)`.
template <class Op, auto Open>
Handler serveStream() {
  return {operationOf<Op>(), nullptr, [](const Call& call, const Backlog& backlog) -> Opened {
            T3_LET(args, argumentsOf<typename Op::Args>(call));
            return Open(call, args, backlog);
          }};
}

} // namespace t3::ops
