#include "t3/core/masking.hpp"

#include "t3/base/json.hpp"

#include <nlohmann/json.hpp>

namespace t3::core {
namespace {

void maskMembers(Json& value, bool valueToo) {
  for (auto member = value.begin(); value.is_object() && member != value.end(); ++member) {
    if (member.key() == "secret" || (valueToo && member.key() == "value")) {
      *member = "[redacted]";
    } else if (member->is_string() && (member.key() == "schedule" || member.key() == "arguments")) {
      *member = parseJson(member->get<std::string>()).value_or(*member);
    }
    maskMembers(*member, valueToo);
  }
}

} // namespace

void maskSecrets(DynamicTool& tool) {
  // The finder calls the tool that it is given the name of.
  const bool isFinder = tool.toolName.contains("t3_tools");
  const bool asks = (isFinder ? tool.input : tool.toolName).contains("request_secret");
  if (isFinder || asks || tool.toolName.contains("schedule_task")) {
    Json input = parseJson(tool.input).value_or(Json::object());
    maskMembers(input, asks);
    tool.input = dumpJson(input);
  }
}

} // namespace t3::core
