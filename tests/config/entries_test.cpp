#include "support/helpers.hpp"

#include "t3/base/text.hpp"
#include "t3/config/edited_json.hpp"
#include "t3/config/entries.hpp"

namespace t3::config {
namespace {

using test::errorOf;
using test::must;

std::string afterChange(std::string text, std::string_view key, const std::optional<std::string>& value) {
  return must(SettingsDocument{std::move(text)}.with(key, value, std::nullopt));
}

TEST_CASE("a key is set and removed in the layout that the file has") {
  const auto [before, set] = GENERATE(table<std::string, std::string>({
      {"{ // mine\n    \"a\": 1 // why\n}\n",
       "{ // mine\n    \"a\": 1, // why\n    \"limits\": {\n      \"openChildren\": 3\n    }\n}\n"},
      {"{\r\n\t\"limits\": {\r\n\t\t/* } */ \"workingAgents\": 2,\r\n\t},\r\n}",
       "{\r\n\t\"limits\": {\r\n\t\t/* } */ \"workingAgents\": 2,\r\n\t\t\"openChildren\": 3,\r\n\t},\r\n}"},
      {R"({"a": "\"limits\": {", "limits": {"workingAgents": 2}})",
       R"({"a": "\"limits\": {", "limits": {"workingAgents": 2, "openChildren": 3}})"},
      {"{\n  \"limits\": {\n    // none yet\n  }\n}",
       "{\n  \"limits\": {\n    // none yet\n    \"openChildren\": 3\n  }\n}"},
  }));
  CHECK(afterChange(before, "limits.openChildren", "3") == set);
  CHECK(afterChange(set, "limits.openChildren", "4") == replaced(set, ": 3", ": 4"));
  const std::string removed = afterChange(set, "limits.openChildren", std::nullopt);
  CHECK(replaced(removed, ",", "") == replaced(before, ",", ""));
  CHECK(must(parseEditedJson(removed)) == must(parseEditedJson(before)));
}

TEST_CASE("keys are set in any file that parses") {
  const std::string before = GENERATE("", "// nothing\n", "null", "\xEF\xBB\xBF{}", R"({"limits": null})",
                                      R"({"limits": {"openChildren": 1}, "limits": {"openChildren": 2}})",
                                      R"({"limit\u0073": {"openChildren": 1, "openChildren": 2}})");
  const std::string set = afterChange(before, "limits.openChildren", "3");
  CHECK(must(parseSettings(set)).limits.openChildren == 3);
  CHECK(must(parseSettings(afterChange(set, "limits.openChildren", std::nullopt))).limits.openChildren ==
        Limits{}.openChildren);
  CHECK(must(parseEditedJson(afterChange(before, "defaultVerify", std::nullopt))) ==
        must(parseEditedJson(before)));
}

TEST_CASE("a preset's mode and check have two names each") {
  const std::string file = R"({"presets": {"q": {"mode": "auto", "check": "a"}}})";
  const Preset own = must(parseSettings(file)).threadDefaults.presets.at("q");
  const Preset shared = must(parseProjectFile(file)).presets.at("q");
  CHECK((own.runtimeMode == core::RuntimeMode::Auto && own.verify == "a" && shared.verify == "a"));
  CHECK(must(SettingsDocument{file}.entries("presets.q.check", std::nullopt, {})).at(0).value == "a");
  CHECK(afterChange(file, "presets.q.verify", "b") == replaced(file, R"("a")", R"("b")"));
  CHECK(must(parseEditedJson(afterChange("", "presets.q.mode", "auto"))) ==
        must(parseEditedJson(R"({"presets": {"q": {"runtimeMode": "auto"}}})")));
}

TEST_CASE("a value is read as its key's type") {
  const auto [key, value, expected] = GENERATE(table<std::string, std::string, std::string>({
      {"defaultVerify", "true", R"({"defaultVerify": "true"})"},
      {"defaultVerify", "[ -e x ]", R"({"defaultVerify": "[ -e x ]"})"},
      {"manageAgentMemory", "false", R"({"manageAgentMemory": false})"},
      {"verifyProtect", "tests/**", R"({"verifyProtect": ["tests/**"]})"},
      {"verifyProtect", R"(["a", "b"])", R"({"verifyProtect": ["a", "b"]})"},
      {"sidebarAutoSettleAfterDays", "null", R"({"sidebarAutoSettleAfterDays": null})"},
      {"loadBalancingWeights.box.lan", "20", R"({"loadBalancingWeights": {"box.lan": 20}})"},
      {"github.git.example.com.token", "abc", R"({"github": {"git.example.com": {"token": "abc"}}})"},
      {"providerInstances.claude.maxConcurrent", "2",
       R"({"providerInstances": {"claudeAgent": {"maxConcurrent": 2}}})"},
      {"presets.fix", R"({"budget": 1.5})", R"({"presets": {"fix": {"budget": 1.5}}})"},
  }));
  CHECK(must(parseEditedJson(afterChange("", key, value))) == must(parseJson(expected)));
}

TEST_CASE("a key or a value that would not count is refused") {
  const auto [key, value, expected] = GENERATE(table<std::string, std::string, std::string>({
      {"defaultVerfy", "x", "Did you mean defaultVerify?"},
      {"presets.fix.promt", "x", "Did you mean presets.fix.prompt?"},
      {"presets.fix", R"({"promt": "x"})", "Did you mean presets.fix.prompt?"},
      {"presets.fix", "x", "takes a JSON object"},
      {"presets.1st.prompt", "x", "renamed"},
      {"presets.fix.budget", "0", "dollars above 0"},
      {"presets.fix.deadline", "soon", "a duration"},
      {"limits.workingAgents", "many", "a whole number"},
      {"defaultRuntimeMode", "safe", "full-access"},
      {"defaultVerify", " ", "blank"},
      {"verifyProtect", R"(["a")", "not valid JSON"},
      {"verifyProtect.0", "a", "as a whole"},
      {"limits.", "1", "There is no setting"},
  }));
  CHECK_THAT(errorOf(SettingsDocument{}.with(key, value, std::nullopt)).message, Catch::Contains(expected));
}

TEST_CASE("the policy shows as a source, and its locks hold") {
  const Policy policy = must(parsePolicy(R"({"schemaVersion": 1, "organization": "Acme",
      "limits": {"maxRuntimeMode": "auto"},
      "settings": {"defaultVerify": {"value": "make", "locked": true}, "branchNamePrefix": {"value": "acme"}}})",
                                         "policy.json"));
  const SettingsDocument document{R"({"defaultVerify": "make"})", policy};
  const core::ProjectId project{"p"};
  CHECK(must(document.entries("defaultVerify", project, {})).at(0).source == "policy");
  CHECK(must(document.entries("branchNamePrefix", project, {})).at(0).source == "policy");
  CHECK(errorOf(document.with("defaultVerify", "true", std::nullopt)).code == ErrorCode::CapabilityDenied);
  CHECK(errorOf(document.with("defaultVerify", "true", project)).code == ErrorCode::CapabilityDenied);
  CHECK(errorOf(document.with("presets.a.runtimeMode", "full-access", project)).code ==
        ErrorCode::CapabilityDenied);
  CHECK(errorOf(document.with("providerInstances.codex.config.binaryPath", "/x", std::nullopt)).code ==
        ErrorCode::CapabilityDenied);
  const SettingsDocument changed{must(document.with("branchNamePrefix", "me", std::nullopt)), policy};
  CHECK(must(changed.entries("branchNamePrefix", project, {})).at(0).source == "settings");
}

} // namespace
} // namespace t3::config
