#include "hook_rules.hpp"

#include "t3/base/codec.hpp"
#include "t3/base/text.hpp"
#include "t3/core/hook_request.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace t3::core {
namespace {

constexpr std::size_t maxFilters = 16;
constexpr std::size_t maxRuleBytes = 16U << 10U;
constexpr std::size_t maxPlaceholders = 200;

template <class T>
Result<T> decodeAt(const Json& value, std::string_view where) {
  auto decoded = decode<T>(value);
  return decoded ? std::move(decoded) : invalid("In {}: {}", where, decoded.error().message);
}

Result<Signature> readSignature(const Json& given) {
  T3_TRY(
      checkKnownKeys(given, "signature", {"scheme", "header", "encoding", "prefix", "secret", "secretRef"}));
  if (const std::string& scheme = textAt(given, "scheme");
      !scheme.empty() && !enumFromName<SignatureScheme>(scheme)) {
    return invalid("There is no signature scheme \"{}\". Use one of {}.", ellipsize(scheme, 20),
                   fmt::join(enumNames(SignatureScheme{}), ", "));
  }
  T3_LET(signature, decodeAt<Signature>(given, "signature"));
  if (signature.scheme) {
    return signature.header || signature.encoding || signature.prefix
               ? Result<Signature>(invalid(
                     "signature.scheme stands for header, encoding and prefix. Keep one or the others."))
               : signature;
  }
  const std::string header = lowerAscii(trim(signature.header.value_or("")));
  if (header.empty() ||
      header.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") != std::string::npos) {
    return invalid("signature needs a scheme, or the name of a header such as x-hub-signature-256.");
  }
  return Signature{
      {}, header, signature.encoding.value_or(DigestEncoding::Hex), signature.prefix.value_or("")};
}

/// Numbers and booleans compare as text.
Json asTexts(Json value) {
  const auto convert = [](Json& scalar) {
    scalar = scalar.is_number() || scalar.is_boolean() ? Json(dumpJson(scalar)) : scalar;
  };
  if (value.is_array()) {
    std::ranges::for_each(value, convert);
  }
  convert(value);
  return value;
}

Result<Filter> readFilter(Json given) {
  T3_TRY(checkKnownKeys(given, "It", {"path", "op", "value"}));
  const auto op = enumFromName<FilterOp>(textAt(given, "op"));
  if (!op) {
    return invalid("op cannot be \"{}\". Use equals, notEquals, startsWith, in or exists.",
                   ellipsize(textAt(given, "op"), 40));
  }
  Filter filter{std::string(trim(textAt(given, "path"))), *op};
  T3_LET(path, parseFieldPath(filter.path));
  if (path.steps.empty() && path.part != RequestPart::Body) {
    return invalid("Its path must name one value, like body.action, headers.x-github-event or query.id.");
  }
  const Json value = asTexts(std::move(given["value"]));
  if (*op == FilterOp::Exists) {
    return value.is_null() ? Result<Filter>(filter) : invalid("exists takes no value. Leave it out.");
  }
  if (*op != FilterOp::In) {
    filter.value = value.is_string() ? value.get<std::string>() : "";
    return value.is_string() ? Result<Filter>(filter) : invalid("{} needs one value, a string.", nameOf(*op));
  }
  const auto items = decode<std::vector<std::string>>(value);
  const auto isTidy = [](const std::string& item) {
    return !item.empty() && !item.contains(',') && trim(item) == item;
  };
  if (!items || items->empty() || !std::ranges::all_of(*items, isTidy)) {
    return invalid("in needs a list of one or more values, with no comma in them and no space around them.");
  }
  filter.value = *items;
  return filter;
}

Result<std::vector<Filter>> readFilters(const Json& given) {
  if (!given.is_null() && (!given.is_array() || given.size() > maxFilters)) {
    return invalid("filters must be a list of at most {}.", maxFilters);
  }
  std::vector<Filter> filters;
  for (const Json& each : given) {
    auto filter = readFilter(each);
    if (!filter) {
      return invalid("Filter {}: {}", filters.size() + 1, filter.error().message);
    }
    filters.push_back(std::move(*filter));
  }
  return filters;
}

Result<> checkKey(std::string_view name, const std::optional<std::string>& key) {
  const auto pieces = parseTemplate(key.value_or(""));
  if (!pieces) {
    return invalid("{}: {}", name, pieces.error().message);
  }
  return key && pieces->size() == 1 ? invalid("{} has no placeholder, so it would be the same for every "
                                              "request. Add one, like {{{{body.id}}}}.",
                                              name)
                                    : Result<>();
}

Result<Dedupe> readDedupe(const Json& given) {
  T3_TRY(checkKnownKeys(given, "dedupe", {"replayKey", "coalesceKey", "coalesceWindowSeconds"}));
  T3_LET(dedupe, decodeAt<Dedupe>(given, "dedupe"));
  T3_TRY(checkKey("replayKey", dedupe.replayKey));
  T3_TRY(checkKey("coalesceKey", dedupe.coalesceKey));
  if (dedupe.coalesceWindowSeconds < 10 || dedupe.coalesceWindowSeconds > 3600) {
    return invalid("coalesceWindowSeconds must be 10 to 3600.");
  }
  return dedupe;
}

} // namespace

Result<> checkKnownKeys(const Json& object, std::string_view where,
                        std::initializer_list<std::string_view> known) {
  if (!object.is_object()) {
    return invalid("{} must be an object.", where);
  }
  for (const auto& entry : object.items()) {
    if (!entry.value().is_null() && std::ranges::find(known, entry.key()) == known.end()) {
      return invalid("{} has no \"{}\". It takes {}.", where, ellipsize(entry.key(), 40),
                     fmt::join(known, ", "));
    }
  }
  return {};
}

Result<FieldPath> parseFieldPath(std::string_view expression) {
  const std::size_t rootEnd = std::min(expression.find_first_of(".["), expression.size());
  const auto part = enumFromName<RequestPart>(expression.substr(0, rootEnd));
  const std::string_view rest = expression.substr(rootEnd);
  const auto refuse = [&](std::string_view why) {
    return invalid("\"{}\" is no part of a request. {}", ellipsize(expression, 60), why);
  };
  if (!part || (part == RequestPart::Request && !rest.empty())) {
    return refuse("Use body, body.a.b, headers.name, query.name or request.");
  }
  if (rest.find_first_of(" \t\r\n{}|") != std::string_view::npos) {
    return refuse("A path has no spaces, logic or defaults.");
  }
  FieldPath path{*part};
  if (part != RequestPart::Body && !rest.empty()) {
    path.steps.push_back(part == RequestPart::Headers ? lowerAscii(rest.substr(1))
                                                      : std::string(rest.substr(1)));
    return rest.starts_with('.') && rest.size() > 1 ? Result<FieldPath>(path)
                                                    : refuse("Put a name after one dot.");
  }
  bool isRoot = true;
  for (std::string_view name : split(rest, '.')) {
    const bool isList = name.ends_with(eachElement);
    name.remove_suffix(isList ? eachElement.size() : 0);
    if (name.empty() != isRoot || name.find_first_of("[]") != std::string_view::npos) {
      return refuse("Write one element like body.items.0.id, and all of them like body.items[].id.");
    }
    if (!std::exchange(isRoot, false)) {
      path.steps.emplace_back(name);
    }
    if (isList) {
      path.steps.emplace_back(eachElement);
    }
  }
  return path;
}

Result<std::vector<TemplatePiece>> parseTemplate(std::string_view text) {
  std::vector<TemplatePiece> pieces;
  for (std::size_t start = text.find("{{"); start != std::string_view::npos; start = text.find("{{")) {
    // In `{{{body}}}` the outer braces are text.
    start = std::min(text.find_first_not_of('{', start), text.size()) - 2;
    const std::size_t end = text.find("}}", start);
    if (end == std::string_view::npos) {
      return invalid("The placeholder at \"{}\" is not closed. End it with }}}}.",
                     ellipsize(oneLine(text.substr(start)), 40));
    }
    if (pieces.size() == maxPlaceholders) {
      return invalid("There are over {} placeholders, the limit. Take a whole object with one.",
                     maxPlaceholders);
    }
    const std::string_view expression = trim(text.substr(start + 2, end - start - 2));
    T3_LET(path, parseFieldPath(expression));
    pieces.push_back({text.substr(0, start), expression, std::move(path)});
    text.remove_prefix(end + 2);
  }
  pieces.push_back({text});
  return pieces;
}

Result<> checkTemplate(std::string_view promptTemplate) {
  const auto pieces = parseTemplate(promptTemplate);
  return pieces ? Result<>() : invalid("In the prompt: {}", pieces.error().message);
}

bool namesField(std::string_view anyTemplate, std::string_view group, std::string_view name) {
  return std::ranges::any_of(parseTemplate(anyTemplate).value_or(std::vector<TemplatePiece>{}),
                             [&](const TemplatePiece& piece) {
                               return piece.path && nameOf(piece.path->part) == group &&
                                      !piece.path->steps.empty() && piece.path->steps.front() == name;
                             });
}

Result<Webhook> readWebhook(const Json& given, const Webhook* before) {
  T3_TRY(checkKnownKeys(given, "A webhook schedule",
                        {"type", "signature", "filters", "dedupe", "maxDeliveryAgeMinutes"}));
  Webhook hook = before != nullptr ? *before : Webhook{};
  if (given.contains("signature")) {
    hook.signature.reset();
  }
  if (const Json& value = member(given, "signature"); !value.is_null()) {
    T3_LET(signature, readSignature(value));
    hook.signature = std::move(signature);
  }
  if (given.contains("filters")) {
    T3_LET(filters, readFilters(given["filters"]));
    hook.filters = std::move(filters);
  }
  if (given.contains("dedupe")) {
    T3_LET(dedupe, given["dedupe"].is_null() ? Dedupe{} : readDedupe(given["dedupe"]));
    hook.dedupe = dedupe.replayKey || dedupe.coalesceKey ? std::optional(std::move(dedupe)) : std::nullopt;
  }
  if (given.contains("maxDeliveryAgeMinutes")) {
    hook.maxDeliveryAgeMinutes = integerAt(given, "maxDeliveryAgeMinutes");
    const std::int64_t minutes = hook.maxDeliveryAgeMinutes.value_or(0);
    if (!given["maxDeliveryAgeMinutes"].is_null() && (minutes < 1 || minutes > 1440)) {
      return invalid("maxDeliveryAgeMinutes must be 1 to 1440, or null for no limit.");
    }
  }
  if (dumpJson(encode(hook)).size() > maxRuleBytes) {
    return invalid("The filters and keys are over 16 KiB together, the limit. Shorten them.");
  }
  return hook;
}

} // namespace t3::core
