#include "support/helpers.hpp"

#include "t3/config/settings.hpp"

namespace t3::config {
namespace {

using Catch::Contains;
using test::errorOf;
using test::must;
using enum UnreadKey::Kind;

Settings withTwoDrivers(std::string_view text, const Policy& policy = {}) {
  return must(parseSettings(
      text, [](std::string_view name) { return name == "claudeAgent" || name == "codex"; }, policy));
}

Result<Policy> policyWith(const std::string& members) {
  return parsePolicy(R"({"schemaVersion": 1, "organization": "Acme", )" + members + "}", "policy.json");
}

TEST_CASE("an unknown key at any depth is named with the right one, and its value is not quoted") {
  const auto [text, kind, expected] = GENERATE(table<std::string, UnreadKey::Kind, std::string>({
      {R"({"branchNamePrefx": "hunter2"})", Unknown, "branchNamePrefx. Did you mean branchNamePrefix?"},
      {R"({"colour": "hunter2"})", Unknown, "colour. Remove it."},
      {R"({"sidebarAutoSettleAfterDay": null})", Unknown, "sidebarAutoSettleAfterDays?"},
      {R"({"limitFallback": []})", Unknown, "limitFallbacks?"},
      {R"({"limitFallbacks": [{"instanceId": "codex", "modle": "hunter2"}]})", Unknown,
       "limitFallbacks.0.model?"},
      {R"({"notifications": [{"url": "http://a.test", "secert": "hunter2"}]})", Unknown,
       "notifications.0.secret?"},
      {R"({"github": {"github.com": {"tokn": "hunter2"}}})", Unknown, "github.github.com.token?"},
      {R"({"providerInstances": {"codex": {"environment": [{"name": "A", "valeu": "hunter2"}]}}})", Unknown,
       "codex.environment.0.value?"},
      {R"({"providerInstances": {"codex": {"binaryPath": "hunter2"}}})", Unknown, "codex.config.binaryPath?"},
      {R"({"providerInstances": {"work": {"driver": "codx"}}})", Unknown,
       "no driver codx. Did you mean codex?"},
      {R"({"limits": {}, "limits": {}})", Unknown, "limits stands twice"},
      {R"({"defaultRuntimeMod": "auto"})", Restriction, "Did you mean defaultRuntimeMode?"},
      {R"({"default_runtime_mode": "auto"})", Restriction, "defaultRuntimeMode?"},
      {R"({"defaultRutnimeMode": "auto"})", Restriction, "defaultRuntimeMode?"},
      {R"({"runtimeMode": "auto"})", Restriction, "defaultRuntimeMode?"},
      {R"({"aprovalRules": [{"decision": "deny"}]})", Restriction, "approvalRules?"},
      {R"({"maxTokens": 1000})", Restriction, "maxTokens"},
      {R"({"workingAgents": 2})", Restriction, "limits.workingAgents?"},
      {R"({"limits.workingAgents": 2})", Restriction, "workingAgents inside the object limits?"},
      {R"({"limits": {"workingAgent": 2}})", Restriction, "limits.workingAgents?"},
      {R"({"projectSettingOverrides": {"p": {"defaultRuntimeMode": "auto"}}})", Restriction,
       "projectSettingsOverrides?"},
      {R"({"projectSettingsOverrides": {"p": {"approvalRules": []}}})", Restriction,
       "Did you mean approvalRules?"},
      {R"({"providerInstances": {"codex": {"enabeld": false}}})", Restriction, "codex.enabled?"},
      {R"({"providerInstances": {"codex": {"config": {"luancher": "hunter2"}}}})", Restriction,
       "config.launcher?"},
      {R"({"providerInstances": {"claudeAgnet": {"memoryMax": "1G"}}})", Restriction, "claudeAgent?"},
      {R"({"responseStreamingMode": "hunter2"})", T3Code, "responseStreamingMode"},
      {R"({"providerInstances": {"codex": {"config": {"shadowHomePath": "hunter2"}}}})", T3Code,
       "shadowHomePath"},
      {R"({"providerInstances": {"pi": {"config": {"more": 1}}}})", T3Code, "pi"},
  }));
  CAPTURE(text);
  const auto unread = withTwoDrivers(text).unreadKeys;
  REQUIRE(unread.size() == 1);
  CHECK(unread[0].kind == kind);
  CHECK_THAT(unread[0].message, Contains(expected) && !Contains("hunter2"));
}

TEST_CASE("keys that are read, names of the user's choice and remarks are not reported") {
  CHECK(withTwoDrivers(R"({
    "$schema": "x", "//": "a remark", "relay": null, "loadBalancingWeights": {"box": 1, "other": null},
    "providerInstances": {"gone": null, "codex": {"environment": [{"name": "A", "value": "", "sensitive": true}]}},
    "defaultModelSelection": {"instanceId": "codex", "model": "m", "options": [{"id": "a", "value": true}]},
    "approvalRules": [{"tool": "a", "command": "b", "path": null, "decision": "ask"}],
    "projectSettingsOverrides": {"p": {"defaultProjectScripts": [{"id": "a", "command": "b", "icon": "c"}]}}})")
            .unreadKeys.empty());
}

TEST_CASE("a plain name stands for a provider, unless it is an instance's own id") {
  const Settings plain = withTwoDrivers(R"({
    "providerInstances": {"claude": {"maxConcurrent": 2}, "work": {"driver": "Claude Code"}},
    "defaultModelSelection": {"instanceId": "claude"}, "limitFallbacks": [{"instanceId": "Codex"}]})");
  CHECK(plain.providerInstances.at(0).id == "claudeAgent");
  CHECK(plain.providerInstances.at(0).maxConcurrent == 2);
  CHECK(plain.providerInstances.at(1).driver == "claudeAgent");
  CHECK(plain.threadDefaults.defaultModelSelection->instanceId == "claudeAgent");
  CHECK(plain.limitFallbacks.at(0).instanceId == "codex");

  const Settings own = withTwoDrivers(
      R"({"providerInstances": {"claude": {"driver": "codex"}}, "defaultModelSelection": {"instanceId": "claude"}})");
  CHECK(own.providerInstances.at(0).driver == "codex");
  CHECK(own.threadDefaults.defaultModelSelection->instanceId == "claude");
}

TEST_CASE("a policy binds a provider by either of its names") {
  const std::string inPolicy = GENERATE("claude", "claudeAgent");
  const std::string inSettings = GENERATE("claude", "claudeAgent");
  const Policy policy = must(policyWith(fmt::format(
      R"("limits": {{"providers": {{"allowedDrivers": ["{0}"], "instances": {{"{0}": {{"locked": true, "maxConcurrent": 1}}}}}}}},
         "settings": {{"providerInstances.{0}.enabled": {{"value": false, "locked": true}}}})",
      inPolicy)));
  CHECK(policy.allowsDriver("claudeAgent"));
  const Settings settings = withTwoDrivers(
      fmt::format(
          R"({{"providerInstances": {{"{0}": {{"enabled": true}}, "work": {{"driver": "{0}", "maxConcurrent": 9}}}}}})",
          inSettings),
      policy);
  REQUIRE(settings.providerInstances.size() == 2);
  CHECK_FALSE(settings.providerInstances[0].enabled);
  CHECK(settings.providerInstances[1].maxConcurrent == 1);
}

TEST_CASE("a policy fails on a misspelt limit, and reports another unknown setting as its own") {
  CHECK_THAT(errorOf(policyWith(R"("settings": {"defaultRuntimeMod": {"value": "auto"}})")).message,
             Contains("defaultRuntimeMode?"));
  CHECK_THAT(errorOf(policyWith(R"("limits": {"maxRuntimMode": "auto"})")).message,
             Contains("or written maxRuntimeMode"));
  CHECK_THAT(
      errorOf(policyWith(R"("limits": {"providers": {"instances": {"codx": {"enabled": false}}}})")).message,
      Contains("codex?"));
  const Policy policy = must(policyWith(R"("settings": {"branchNamePrefx": {"value": "a"}})"));
  CHECK(policy.unreadKeys.at(0).key == "branchNamePrefx");
  CHECK(withTwoDrivers("{}", policy).unreadKeys.empty());
}

} // namespace
} // namespace t3::config
