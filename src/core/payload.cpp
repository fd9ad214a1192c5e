#include "payload.hpp"

#include "hook_rules.hpp"

#include "t3/base/abridged_json.hpp"
#include "t3/base/ranges.hpp"
#include "t3/base/text.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>
#include <ranges>

namespace t3::core {
namespace {

using Kind = Payload::Kind;

const Payload nothing;

class Builder final : public Json::json_sax_t {
public:
  Payload take() { return std::move(open_.front().members.front()); }

  bool null() override { return add(Kind::Null, {}); }
  bool boolean(bool value) override { return add(Kind::Literal, value ? "true" : "false"); }
  bool number_integer(number_integer_t value) override { return add(Kind::Literal, std::to_string(value)); }
  bool number_unsigned(number_unsigned_t value) override { return add(Kind::Literal, std::to_string(value)); }
  bool number_float(number_float_t /*value*/, const string_t& text) override {
    return add(Kind::Literal, text);
  }
  bool string(string_t& text) override { return add(Kind::Text, std::move(text)); }
  bool binary(binary_t& /*bytes*/) override { return false; }
  bool start_object(std::size_t /*size*/) override { return open(Kind::Object); }
  bool start_array(std::size_t /*size*/) override { return open(Kind::List); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }
  bool key(string_t& name) override {
    name_ = std::move(name);
    return true;
  }
  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& /*error*/) override {
    return false;
  }

private:
  bool add(Kind kind, std::string text) {
    open_.back().members.push_back({kind, std::exchange(name_, {}), std::move(text)});
    return true;
  }

  bool open(Kind kind) {
    open_.push_back({kind, std::exchange(name_, {})});
    return std::ssize(open_) <= maxJsonDepth + 1;
  }

  bool close() {
    Payload done = std::move(open_.back());
    open_.pop_back();
    open_.back().members.push_back(std::move(done));
    return true;
  }

  std::vector<Payload> open_{1};
  std::string name_;
};

std::optional<Payload> build(std::string_view text) {
  Builder builder;
  return Json::sax_parse(text, &builder) ? std::optional(builder.take()) : std::nullopt;
}

const Payload* child(const Payload& parent, const std::string& step) {
  if (parent.kind == Kind::List) {
    const std::size_t index = asNumber<std::size_t>(step).value_or(SIZE_MAX);
    return index < parent.members.size() ? &parent.members[index] : nullptr;
  }
  const auto backwards = parent.members | std::views::reverse;
  return findBy(backwards, step, &Payload::name);
}

void writeJson(const Payload& value, std::size_t depth, std::size_t maxBytes, std::string& out);

void writeMembers(auto&& members, bool named, std::size_t depth, std::size_t maxBytes, std::string& out) {
  out += named ? '{' : '[';
  bool any = false;
  for (const Payload& each : members) {
    if (out.size() > maxBytes) {
      return;
    }
    out += std::exchange(any, true) ? ",\n" : "\n";
    out.append(2 * (depth + 1), ' ');
    out += named ? dumpJson(each.name) + ": " : "";
    writeJson(each, depth + 1, maxBytes, out);
  }
  out += any ? "\n" + std::string(2 * depth, ' ') : "";
  out += named ? '}' : ']';
}

void writeJson(const Payload& value, std::size_t depth, std::size_t maxBytes, std::string& out) {
  if (value.kind == Kind::List || value.kind == Kind::Object) {
    writeMembers(value.members, value.kind == Kind::Object, depth, maxBytes, out);
  } else {
    out += value.kind == Kind::Null ? "null" : value.kind == Kind::Text ? dumpJson(value.text) : value.text;
  }
}

} // namespace

Payload payloadOfJson(std::string_view whole) {
  if (nestsTooDeep(whole)) {
    return {};
  }
  const std::string text = abridgeJson(std::string(whole)).text;
  if (auto payload = build(text)) {
    return std::move(*payload);
  }
  // This fixes stray bytes and lone surrogates, at the cost of the order.
  const auto fixed = parseJson(text);
  return fixed ? build(dumpJson(*fixed)).value_or(Payload{}) : Payload{};
}

Payload payloadOfPairs(const NamedValues& pairs) {
  Payload object{Kind::Object};
  std::map<std::string_view, std::size_t> places;
  for (const auto& [name, value] : pairs) {
    if (const auto [place, isNew] = places.emplace(name, object.members.size()); isNew) {
      object.members.push_back({Kind::Text, cleanUtf8(name), cleanUtf8(value)});
    } else {
      object.members[place->second].text += ", " + cleanUtf8(value);
    }
  }
  return object;
}

Found follow(const Payload& root, std::span<const std::string> steps) {
  Found found{{&root}};
  for (const std::string& step : steps) {
    std::vector<const Payload*> next;
    for (const Payload* value : found.values) {
      if (step != eachElement) {
        const Payload* inner = child(*value, step);
        if (inner != nullptr || found.isList) {
          next.push_back(inner != nullptr ? inner : &nothing);
        }
      } else if (value->kind == Kind::List) {
        std::ranges::transform(value->members, std::back_inserter(next),
                               [](const Payload& each) { return &each; });
      }
      found.isList =
          found.isList || (step == eachElement && (value->kind == Kind::List || value->kind == Kind::Null));
    }
    found.values = std::move(next);
  }
  if (!found.isList && !found.values.empty() && found.values.front()->kind == Kind::Null) {
    found.values.clear();
  }
  return found;
}

std::string show(const Found& found, std::size_t maxBytes) {
  std::string text;
  if (found.isList) {
    const auto pointee = [](const Payload* value) -> const Payload& { return *value; };
    writeMembers(found.values | std::views::transform(pointee), false, 0, maxBytes, text);
  } else if (!found.values.empty() && found.values.front()->isScalar()) {
    text = found.values.front()->text;
  } else if (!found.values.empty()) {
    writeJson(*found.values.front(), 0, maxBytes, text);
  }
  return text;
}

} // namespace t3::core
