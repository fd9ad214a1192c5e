#include "t3/contract/common.hpp"

#include "t3/contract/requests.hpp"

namespace t3::contract {

const codec::RecordType& Nothing::describe() {
  static constexpr codec::RecordType record{&typeid(Nothing), {}, codec::defaultsOf<Nothing>};
  return record;
}

vector<core::ModelOption> toCore(const vector<OptionChoice>& options) {
  vector<core::ModelOption> chosen;
  chosen.reserve(options.size());
  for (const auto& [id, value] : options) {
    chosen.push_back({id, value});
  }
  return chosen;
}

core::ModelRequest toCore(const ModelChoice& choice) {
  return {choice.instanceId, choice.model, toCore(choice.options)};
}

core::ModelSelection toCore(const WholeModelChoice& choice) {
  return {choice.instanceId, choice.model, toCore(choice.options.value_or(vector<OptionChoice>()))};
}

core::WorkspaceStrategy toCore(const WorkspaceChoice& choice) {
  return {choice.type, choice.branch, choice.baseRef, choice.startFromOrigin, choice.worktreePath};
}

core::Check toCore(const Verify& verify) {
  return {verify.command, verify.retries, verify.timeoutMs};
}

optional<core::Budget> toCore(const Caps& caps, Time now) {
  constexpr Duration longest = std::chrono::days(365);
  const auto deadline =
      caps.deadlineMs.transform([&](Int ms) { return now + std::min(Duration(ms), longest); });
  return onlyIf(
      deadline || caps.maxTokens || caps.maxCostUsd,
      core::Budget{.deadline = deadline, .maxTokens = caps.maxTokens, .maxCostUsd = caps.maxCostUsd});
}

Result<core::Response> toCore(const ResponseChoice& choice) {
  core::Response response{choice.decision.value_or(core::Decision::Accept), choice.feedback};
  for (const auto& [id, given] : choice.answers) {
    const Json& answer = given.contains("answers") ? given["answers"] : given;
    for (const Json& part : answer.is_array() ? answer : Json::array({answer})) {
      response.answers[id].push_back(part.is_string() ? part.get<string>() : dumpJson(part));
    }
  }
  if (!choice.decision && response.answers.empty()) {
    return invalid("Give a decision for an approval, or answers for a question.");
  }
  return response;
}

} // namespace t3::contract
