#pragma once

// What a webhook task may say about its requests: placeholders, filters, keys and a signature.

#include "t3/core/trigger.hpp"

namespace t3::core {

enum class RequestPart { Body, Headers, Query, Request };
T3_ENUM_NAMES(RequestPart, "body", "headers", "query", "request")

/// The step of a path that goes into every element of a list.
inline constexpr std::string_view eachElement = "[]";

struct FieldPath {
  RequestPart part = RequestPart::Body;
  /// One at most, outside the body.
  std::vector<std::string> steps;
};

Result<FieldPath> parseFieldPath(std::string_view expression);

/// Some text of a template, and the placeholder that follows it, if one does.
struct TemplatePiece {
  std::string_view text;
  std::string_view expression;
  std::optional<FieldPath> path;
};

Result<std::vector<TemplatePiece>> parseTemplate(std::string_view text);

/// A misspelt key would change when a task runs, unseen.
Result<> checkKnownKeys(const Json& object, std::string_view where,
                        std::initializer_list<std::string_view> known);

/// What is left out is kept from `before`, which may be null.
Result<Webhook> readWebhook(const Json& given, const Webhook* before);

} // namespace t3::core
