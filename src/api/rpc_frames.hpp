#pragma once

// The frames of Effect's RPC protocol, as text. An `id` is a request's id as JSON text.

#include "t3/ops/operations.hpp"

namespace t3::api::frames {

// A value goes between a start and its ending.
std::string chunkStart(std::string_view id);
inline constexpr std::string_view chunkEnding = "]}";
std::string successStart(std::string_view id);
inline constexpr std::string_view successEnding = "}}";

std::string die(std::string_view id, std::string_view defect);
std::string interrupted(std::string_view id);
std::string defect(std::string_view text);
inline constexpr std::string_view pong = R"({"_tag":"Pong"})";

/// What is needed of a request to answer its failure.
struct Failing {
  Failing(const ops::Handler& description, const auth::Caller& caller, const Json& payload);

  /// The error that the method declares, or a Die where the protocol wants one.
  [[nodiscard]] std::string frame(std::string_view id, const Error& error) const;

private:
  std::string_view tag_;
  auth::Scope scope_;
  std::vector<std::pair<std::string_view, std::string>> fields_;
};

/// A stream of T3's that t3d does not have. Its client would retry one that fails, so it stays silent.
bool isSilentStream(std::string_view method);

} // namespace t3::api::frames
