#include "t3/core/masking.hpp"

#include "t3/base/json.hpp"

#include <nlohmann/json.hpp>

namespace t3::core {
namespace {

void maskMembers(Json& value, bool valueToo) {
  for (auto member = value.begin(); value.is_object() && member != value.end(); ++member) {
    if (member.key() == "secret" || (valueToo && member.key() == "value")) {
      *member = "[redacted]";
    } else if (member->is_string() && member.key() == "schedule") {
      *member = parseJson(member->get<std::string>()).value_or(*member);
    }
    maskMembers(*member, valueToo);
  }
}

} // namespace

void maskSecrets(DynamicTool& tool) {
  const bool asks = tool.toolName.contains("request_secret");
  if (asks || tool.toolName.contains("schedule_task")) {
    Json input = parseJson(tool.input).value_or(Json::object());
    maskMembers(input, asks);
    tool.input = dumpJson(input);
  }
}

} // namespace t3::core
