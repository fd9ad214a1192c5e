#include "t3/contract/operation.hpp"

namespace t3::contract {

Needs Operation::needs(const Json& arguments) const {
  if (ownNeeds != nullptr) {
    return ownNeeds(arguments);
  }
  const bool reads = right <= Right::Read || right == Right::SeeAccess;
  return reads && (writes == nullptr || !writes(arguments)) ? Needs::Store : Needs::AnyDaemon;
}

const Json& Operation::argumentSchema() const {
  static Map<Json> known;
  const auto [place, added] = known.try_emplace(std::string(name));
  if (added) {
    place->second = makeArgumentSchema(false);
  }
  return place->second;
}

Json Operation::makeArgumentSchema(bool withTitles) const {
  codec::SchemaWalk walk{.withTitles = withTitles};
  Json schema = describeArguments({}, walk);
  if (isForwardable()) {
    Json machine = codec::scalarSchema("string", rules::trimmed(256));
    machine["description"] = "A linked machine.";
    codec::addMember(schema, "environmentId", std::move(machine), false);
  }
  return schema;
}

Json Operation::resultSchema(bool withTitles) const {
  codec::SchemaWalk walk{.isResult = true, .withTitles = withTitles};
  Json schema = describeResult(rules::anyObject, walk);
  // Any call may have an unknown argument.
  schema["properties"].emplace("warnings", codec::schemaOf<std::vector<std::string>>({}, walk));
  return schema;
}

} // namespace t3::contract
