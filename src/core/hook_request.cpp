#include "t3/core/hook_request.hpp"

#include "hook_rules.hpp"
#include "payload.hpp"

#include "t3/base/hash.hpp"
#include "t3/base/text.hpp"
#include "t3/core/decide.hpp"
#include "t3/core/untrusted.hpp"

#include <algorithm>

namespace t3::core {
namespace {

/// Text of more bytes than this is over the limit on a prompt, whatever its characters.
constexpr std::size_t hopelessBytes = 4 * maxPromptCharacters;
constexpr std::string_view markKind = "webhook";

NamedValues redact(NamedValues values) {
  for (auto& [name, value] : values) {
    value = isSensitiveName(name) ? "[redacted]" : value;
  }
  return values;
}

std::string describe(const HookRequest& request) {
  std::string text = request.method + " " + request.path;
  char separator = '?';
  for (const auto& [name, value] : redact(request.query)) {
    text += fmt::format("{}{}={}", std::exchange(separator, '&'), percentEncode(name),
                        isSensitiveName(name) ? value : percentEncode(value));
  }
  for (const auto& [name, value] : redact(request.headers)) {
    text += fmt::format("\n{}: {}", name, value);
  }
  return text + "\n\n" + request.body;
}

/// GitHub's and Slack's forms have one field, `payload`, with JSON. Its members count as the form's too.
Payload payloadOfForm(std::string_view body) {
  Payload form = payloadOfPairs(parseForm(body));
  if (form.members.size() == 1 && form.members.front().name == "payload") {
    if (Payload inner = payloadOfJson(form.members.front().text); inner.kind == Payload::Kind::Object) {
      std::ranges::move(inner.members, std::back_inserter(form.members));
    }
  }
  return form;
}

bool fits(const Payload& value, const Filter& filter) {
  if (filter.op == FilterOp::Exists || !value.isScalar()) {
    return filter.op == FilterOp::Exists && value.kind != Payload::Kind::Null;
  }
  if (const auto* items = std::get_if<std::vector<std::string>>(&filter.value.value())) {
    return std::ranges::find(*items, value.text) != items->end();
  }
  const auto& wanted = std::get<std::string>(*filter.value);
  return filter.op == FilterOp::StartsWith ? value.text.starts_with(wanted) : value.text == wanted;
}

} // namespace

struct HookFields::Parts {
  const HookRequest& request;
  std::optional<Payload> body{};
  /// Holds what `find` last gave, unless that lies in the body.
  Payload other{};

  Found find(const FieldPath& path) {
    if (path.part == RequestPart::Body && !path.steps.empty()) {
      if (!body) {
        const bool isForm = lowerAscii(valueOf(request.headers, "content-type").value_or(""))
                                .starts_with("application/x-www-form-urlencoded");
        body = isForm ? payloadOfForm(request.body) : payloadOfJson(request.body);
      }
      return follow(*body, path.steps);
    }
    if (path.part == RequestPart::Body || path.part == RequestPart::Request) {
      other = {.kind = Payload::Kind::Text,
               .text = path.part == RequestPart::Body ? request.body : describe(request)};
      return other.text.empty() ? Found() : Found{{&other}};
    }
    const NamedValues& values = path.part == RequestPart::Headers ? request.headers : request.query;
    other = payloadOfPairs(path.steps.empty() ? redact(values) : values);
    return follow(other, path.steps);
  }
};

HookFields::HookFields(const HookRequest& request) : parts_(std::make_unique<Parts>(Parts{request})) {}

HookFields::~HookFields() = default;

bool HookFields::passes(const Filter& filter) const {
  const auto path = parseFieldPath(filter.path);
  const Found found = path ? parts_->find(*path) : Found();
  const bool anyFits =
      std::ranges::any_of(found.values, [&](const Payload* value) { return fits(*value, filter); });
  if (filter.op != FilterOp::NotEquals) {
    return anyFits;
  }
  return !anyFits && (found.isList || (!found.values.empty() && found.values.front()->isScalar()));
}

std::optional<std::string> HookFields::key(std::string_view keyTemplate) const {
  std::string digest;
  for (const TemplatePiece& piece : parseTemplate(keyTemplate).value_or(std::vector<TemplatePiece>{})) {
    const Found found = piece.path ? parts_->find(*piece.path) : Found();
    const std::string value = show(found, 8 * maxHookBodyBytes);
    if (piece.path && (found.values.empty() || value.empty())) {
      return std::nullopt;
    }
    digest = sha256(digest + sha256(piece.text) + sha256(value));
  }
  return toHex(digest);
}

RenderedPrompt HookFields::render(std::string_view promptTemplate, std::string_view markId) const {
  RenderedPrompt prompt;
  bool marked = false;
  for (const TemplatePiece& piece : parseTemplate(promptTemplate).value_or(std::vector<TemplatePiece>{})) {
    prompt.text += piece.text;
    if (!piece.path || prompt.text.size() > hopelessBytes) {
      break;
    }
    const Found found = parts_->find(*piece.path);
    if (const std::string value = show(found, hopelessBytes); !value.empty()) {
      prompt.text += markUntrusted(value, markKind, markId);
      marked = true;
    } else if (found.values.empty() && std::ranges::count(prompt.missingFields, piece.expression) == 0) {
      prompt.missingFields.emplace_back(piece.expression);
    }
  }
  prompt.text += marked ? "\n\n" + explainMarks(markKind, markId, "the webhook request") : "";
  return prompt;
}

bool isSensitiveName(std::string_view name) {
  constexpr auto parts = std::to_array<std::string_view>(
      {"token", "secret", "signature", "key", "password", "auth", "credential", "hmac", "jwt", "assertion"});
  const std::string lower = lowerAscii(name);
  return lower == "cookie" || lower == "set-cookie" || lower.starts_with("x-t3-") ||
         std::ranges::any_of(parts, [&](std::string_view part) { return lower.contains(part); });
}

} // namespace t3::core
