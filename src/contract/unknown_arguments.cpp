#include "t3/base/names.hpp"
#include "t3/base/text.hpp"
#include "t3/contract/validation.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace t3::contract {
namespace {

constexpr std::size_t maxUnknownArguments = 100;

class UnknownArguments {
public:
  UnknownArguments(std::string_view operation, Strictness strictness)
      : operation_(operation), strictness_(strictness) {}

  /// `path` is empty, or ends with a dot.
  Result<> visit(const Json& schema, const Json& value, const std::string& path) {
    for (std::size_t index = 0; value.is_array() && schema.contains("items") && index < value.size();
         ++index) {
      T3_TRY(visit(schema["items"], value[index], fmt::format("{}{}.", path, index)));
    }
    const Json& known = member(schema, "properties");
    // An inner object that declares no member may hold anything.
    if (!value.is_object() || (known.empty() && !path.empty())) {
      return {};
    }
    for (const auto& [name, inner] : value.items()) {
      if (known.contains(name)) {
        T3_TRY(visit(known[name], inner, path + name + "."));
      } else if (!inner.is_null()) {
        T3_TRY(judge(known, path, name, inner));
      }
    }
    return {};
  }

  std::vector<std::string> warnings;

private:
  Result<> judge(const Json& known, const std::string& path, const std::string& name, const Json& value) {
    constexpr auto elsewhere = std::to_array<std::string_view>(
        {"verify", "sandbox", "network", "outputSchema", "scratch", "untilOutput"});
    const bool asksNothing = value.empty() || value == false;
    const bool belongsElsewhere = path.empty() && std::ranges::count(elsewhere, name) > 0;
    if (name == "environmentId" && path.empty() && !asksNothing) {
      return invalid("{} cannot be done on another machine from here. Do it there.", operation_);
    }
    if (belongsElsewhere && !asksNothing) {
      return invalid("{} does not support {} in this version of t3d. Leave it out.", operation_, name);
    }
    if (warnings.size() == maxUnknownArguments) {
      return invalid("{} was given over {} unknown arguments. Leave them out.", operation_,
                     maxUnknownArguments);
    }
    std::vector<std::string> names;
    for (const auto& [property, unused] : known.items()) {
      names.push_back(property);
    }
    const std::string shown = path + ellipsize(oneLine(name), 80);
    const auto nearest = nearestName(name, names);
    if (nearest && looseName(*nearest) == looseName(name) && !asksNothing) {
      return invalid("There is no argument {}. Write {}{}.", shown, path, *nearest);
    }
    const std::string advice = nearest ? fmt::format("Did you mean {}{}?", path, *nearest) : "Leave it out.";
    const bool isHarmless = strictness_ == Strictness::Tolerant || belongsElsewhere ||
                            (strictness_ == Strictness::Reading && (name == "limit" || name == "timeoutMs"));
    if (!isHarmless && (restricts(name, value) || restricts(nearest.value_or(""), value))) {
      return invalid("There is no argument {}. It looks like a cap or a right, so {} did nothing. {}", shown,
                     operation_, advice);
    }
    warnings.push_back(fmt::format("There is no argument {}, so it was ignored. {}", shown, advice));
    return {};
  }

  std::string_view operation_;
  Strictness strictness_;
};

} // namespace

Result<std::vector<std::string>> checkUnknownArguments(std::string_view operation, const Json& schema,
                                                       const Json& arguments, Strictness strictness) {
  UnknownArguments unknown(operation, strictness);
  T3_TRY(unknown.visit(schema, arguments, ""));
  return std::move(unknown.warnings);
}

} // namespace t3::contract
