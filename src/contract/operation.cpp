#include "t3/contract/operation.hpp"

namespace t3::contract {

const Json& Operation::argumentSchema() const {
  static Map<Json> known;
  const auto [place, added] = known.try_emplace(std::string(name));
  if (added) {
    codec::SchemaWalk walk;
    place->second = describeArguments({}, walk);
    if (isForwardable()) {
      Json machine = codec::scalarSchema("string", rules::trimmed(256));
      machine["description"] = "A linked machine.";
      codec::addMember(place->second, "environmentId", std::move(machine), false);
    }
  }
  return place->second;
}

Json Operation::resultSchema() const {
  codec::SchemaWalk walk{.isResult = true};
  Json schema = describeResult(rules::anyObject, walk);
  // Any call may have an unknown argument.
  schema["properties"].emplace("warnings", codec::schemaOf<std::vector<std::string>>({}, walk));
  return schema;
}

} // namespace t3::contract
