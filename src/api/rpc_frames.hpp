#pragma once

// The frames of Effect's RPC protocol, as text. An `id` is a request's id as JSON text.

#include "t3/base/json.hpp"

namespace t3::api::frames {

// A value goes between a start and its ending.
std::string chunkStart(std::string_view id);
inline constexpr std::string_view chunkEnding = "]}";
std::string successStart(std::string_view id);
inline constexpr std::string_view successEnding = "}}";

std::string die(std::string_view id, std::string_view defect);
/// With an error that the method declares.
std::string failed(std::string_view id, const Json& error);
std::string interrupted(std::string_view id);
std::string defect(std::string_view text);
inline constexpr std::string_view pong = R"({"_tag":"Pong"})";

} // namespace t3::api::frames
