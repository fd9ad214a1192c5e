#include "profiles.hpp"

#include <nlohmann/json.hpp>

namespace t3::drivers::codex {
namespace {

void turnWriteToRead(Json& rights) {
  for (Json& right : rights) {
    if (right == "write") {
      right = "read";
    }
  }
}

} // namespace

std::string profileOf(const Json& config) {
  const std::string& name = textAt(config, "default_permissions");
  return name == ":danger-full-access" ? "" : name;
}

Json readOnlyProfile(const Json& config, const std::string& name) {
  const Json& profiles = member(config, "permissions");
  std::vector<const Json*> chain;
  std::string next = name;
  // The size ends a cycle.
  while (member(profiles, next).is_object() && chain.size() < profiles.size()) {
    chain.insert(chain.begin(), &member(profiles, next));
    next = textAt(*chain.front(), "extends");
  }
  if (chain.empty()) {
    return nullptr;
  }
  Json merged = {{"filesystem", Json::object()}};
  for (const Json* profile : chain) {
    for (const char* key : {"filesystem", "workspace_roots"}) {
      if (const Json& part = member(*profile, key); part.is_object()) {
        // This also drops the nulls, which TOML does not have.
        merged[key].merge_patch(part);
      }
    }
  }
  // An entry is a right, or a table of the rights below a path.
  for (Json& entry : merged["filesystem"]) {
    turnWriteToRead(entry);
  }
  if (!next.empty()) {
    merged["extends"] = ":read-only";
  }
  return merged;
}

} // namespace t3::drivers::codex
