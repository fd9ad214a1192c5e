#include "support/helpers.hpp"

#include "t3/config/layout.hpp"
#include "t3/config/schema.hpp"
#include "t3/config/settings.hpp"

#include <nlohmann/json.hpp>

namespace t3::config {
namespace {

using Catch::Contains;
using test::errorOf;
using test::must;
using Words = std::vector<std::string>;

std::string problemOf(std::string_view text) {
  return errorOf(parseSettings(text)).message;
}

std::string withLaunchArgs(const std::string& text) {
  return R"({"providerInstances":{"a":{"config":{"launchArgs":)" + nlohmann::json(text).dump() + "}}}}";
}

Words split(const std::string& text) {
  return must(parseSettings(withLaunchArgs(text))).providerInstances.at(0).launchArgs;
}

std::string bytesOf(std::u16string_view text, bool bigEndian) {
  std::string bytes;
  for (const unsigned unit : text) {
    bytes += static_cast<char>(bigEndian ? unit >> 8U : unit & 0xFFU);
    bytes += static_cast<char>(bigEndian ? unit & 0xFFU : unit >> 8U);
  }
  return bytes;
}

TEST_CASE("every key is read") {
  const Settings settings = must(parseSettings(R"({
    "providerInstances": {
      "work": {"driver": "acp", "displayName": "Work", "enabled": false,
               "environment": [{"name": "KEY", "value": " v ", "sensitive": true}, {"name": "EMPTY", "value": ""},
                               {"name": "UNSET", "value": null}],
               "config": {"binaryPath": "~/bin/x", "homePath": "~/.x", "command": ["~/y", "~/z"]}},
      "plain": {"config": {"binaryPath": "x", "homePath": ""}}},
    "defaultModelSelection": {"instanceId": "work", "model": "m", "options": [{"id": "fast", "value": true}]},
    "defaultRuntimeMode": "auto", "defaultThreadEnvMode": "worktree", "newWorktreesStartFromOrigin": false,
    "branchNamePrefix": "me/", "worktreesDirectory": "/trees/", "somethingNew": [1],
    "projectSettingsOverrides": {"p": {"defaultThreadEnvMode": "local", "defaultRuntimeMode": null,
                                       "defaultModelSelection": {"instanceId": "plain"}}},
    "limits": {"toolOutputBytes": 1000, "workingAgents": 2, "agentStartMs": 3e3, "agentIdleMs": 0}})"));

  REQUIRE(settings.providerInstances.size() == 2);
  const ProviderInstance& plain = settings.providerInstances[0];
  CHECK(plain.driver == "plain");
  CHECK(plain.enabled);
  CHECK(plain.binaryPath == "x");
  CHECK_FALSE(plain.homePath);
  const ProviderInstance& work = settings.providerInstances[1];
  CHECK(work.driver == "acp");
  CHECK(work.displayName == "Work");
  CHECK_FALSE(work.enabled);
  CHECK(work.environment == std::map<std::string, std::string>{{"EMPTY", ""}, {"KEY", " v "}});
  CHECK(work.binaryPath == expandHome("~") + "/bin/x");
  CHECK(work.homePath == (expandPath("~") / ".x").string());
  CHECK(work.command == Words{expandHome("~") + "/y", "~/z"});

  const ThreadDefaults& general = settings.defaultsFor({"other"});
  CHECK(general.defaultModelSelection == core::ModelSelection{"work", "m", {{"fast", true}}});
  CHECK(general.defaultThreadEnvMode == ThreadEnvMode::Worktree);
  const ThreadDefaults& project = settings.defaultsFor({"p"});
  CHECK(project.defaultModelSelection == core::ModelSelection{"plain"});
  CHECK(project.defaultThreadEnvMode == ThreadEnvMode::Local);
  CHECK(project.defaultRuntimeMode == core::RuntimeMode::Auto);
  CHECK_FALSE(project.newWorktreesStartFromOrigin);
  CHECK(project.branchNamePrefix == "me");

  CHECK(settings.worktreesDirectory == Path("/trees"));
  CHECK(settings.limits.toolOutputBytes == 1000);
  CHECK(settings.limits.workingAgents == 2);
  CHECK(settings.limits.agentStart == Duration(3000));
  CHECK(settings.limits.agentIdle == Duration(0));
}

TEST_CASE("a file reads the same however it was saved") {
  const std::string clean = R"({"branchNamePrefix": "é€😀//a/*,}\"x"})";
  const std::u16string wide = u"{\r\n\"branchNamePrefix\": \"é€😀//a/*,}\\\"x\"}\r\n";
  const std::string entry = clean.substr(1, clean.size() - 2);
  for (const std::string& text : {
           clean,
           "\xEF\xBB\xBF" + clean,
           bytesOf(u"\uFEFF" + wide, false),
           bytesOf(u"\uFEFF" + wide, true),
           "{\r\n// it's \"mine\r\n" + entry + "\r\n}\r\n",
           "{\r// caf\xE9\r" + entry + "\r}",
           "/* a\n b */{" + entry + R"(, "x": [1, /**/ ], // last)" + "\n} // end",
       }) {
    CAPTURE(text);
    CHECK(must(parseSettings(text)).threadDefaults.branchNamePrefix == "é€😀//a/*,}\"x");
  }
}

TEST_CASE("UTF-16 that has no byte order mark, or is broken, is refused with the cause") {
  const std::u16string halfPair = u"\uFEFF{\"branchNamePrefix\": \"" + std::u16string(1, 0xD83D) + u"a\"}";
  for (const std::string& text : {bytesOf(u"{}", false), bytesOf(u"{}", true), bytesOf(halfPair, false),
                                  bytesOf(u"\uFEFF{}", true) + "x"}) {
    CHECK_THAT(problemOf(text), Contains("Save the file as UTF-8"));
  }
}

TEST_CASE("the schema has each key's type, limits and default, and says which a project can override") {
  const Json keys = settingsSchema()["properties"];
  const Json& agents = keys.at("limits").at("properties").at("workingAgents");
  CHECK(agents.at("type") == Json::array({"integer", "null"}));
  CHECK(agents.at("minimum") == 1);
  CHECK(agents.at("default") == Limits{}.workingAgents);
  CHECK(keys.at("sidebarAutoSettleAfterDays").at("default") == 7);
  CHECK(keys.at("relay").at("required") == Json::array({"url", "token"}));
  const Json& ofProject = keys.at("projectSettingsOverrides").at("additionalProperties").at("properties");
  for (const auto& [name, schema] : keys.items()) {
    CAPTURE(name);
    CHECK(flagAt(schema, "x-perProject") == ofProject.contains(name));
  }
}

TEST_CASE("a project's sandbox entries add to the general ones") {
  const Settings settings = must(parseSettings(R"({"sandbox": {"hosts": ["A.test"], "env": ["KEY"]},
    "projectSettingsOverrides": {"p": {"sandbox": {"hosts": ["https://b.test/x"]}, "branchNamePrefix": "/"}},
    "branchNamePrefix": "me", "loadBalancingWeights": {"a": " Prefer", "b": 7}})"));
  CHECK(settings.threadDefaults.sandbox.hosts == Words{"a.test"});
  CHECK(settings.defaultsFor({"p"}).sandbox.hosts == Words{"a.test", "b.test"});
  CHECK(settings.defaultsFor({"p"}).sandbox.env == Words{"KEY"});
  CHECK(settings.defaultsFor({"p"}).branchNamePrefix == "me");
  CHECK(settings.loadBalancingWeights == std::map<std::string, std::int64_t>{{"a", 100}, {"b", 7}});
}

TEST_CASE("nothing, and null, mean the defaults") {
  const std::string text = GENERATE(
      "", " \r\n", "\xEF\xBB\xBF", "\xFF\xFE", "// later", "null", "{}",
      R"({"providerInstances": {"a": null}, "projectSettingsOverrides": null, "branchNamePrefix": null,
                   "limits": {"workingAgents": null}, "defaultModelSelection": null, "worktreesDirectory": ""})");
  const Settings settings = must(parseSettings(text));
  CHECK(settings.providerInstances.empty());
  CHECK(settings.threadDefaults.branchNamePrefix == "t3");
  CHECK_FALSE(settings.threadDefaults.defaultModelSelection);
  CHECK_FALSE(settings.worktreesDirectory);
  CHECK(settings.limits.workingAgents == 32);
}

TEST_CASE("a syntax error names its line and quotes nothing") {
  const std::string text =
      GENERATE("{\n\"a\": 1\n\"hunter2\": 2}", "{\r\n/* x\r\n */ \"a\": hunter2}", "{\r\r\"a\": \"hunter2\r}",
               "{\n\n\"a\": \"hunter2\"\n\n", "{\n\n/* hunter2", "{\n\n\"a\": \"hunter2\xE9\"}",
               "{\n\n\"a\": \"C:\\hunter2\"\n}", "{\n\n\"hunter2\": 1e999\n}", "{}\n\n{}");
  CAPTURE(text);
  CHECK_THAT(problemOf(text), Contains("line 3") && !Contains("hunter2") && !Contains("\n"));
}

TEST_CASE("what is no settings object is refused") {
  CHECK_THAT(problemOf("[]"), Contains("one JSON object"));
  CHECK_THAT(problemOf(std::string(100000, '[')), Contains("nests deeper"));
  CHECK_THAT(problemOf(std::string("{}\0{", 4)), Contains("line 1"));
}

TEST_CASE("a bad value names its key and what is valid, and is not quoted") {
  const auto [text, expected] = GENERATE(table<std::string, std::string>({
      {R"({"defaultRuntimeMode": "hunter2"})",
       "defaultRuntimeMode must be one of approval-required, auto-accept-edits, auto, full-access."},
      {R"({"projectSettingsOverrides": {"p": {"defaultThreadEnvMode": "hunter2"}}})",
       "projectSettingsOverrides.p.defaultThreadEnvMode must be one of local, worktree."},
      {R"({"newWorktreesStartFromOrigin": "hunter2"})", "newWorktreesStartFromOrigin must be true or false."},
      {R"({"defaultModelSelection": {"model": "hunter2"}})", "defaultModelSelection.instanceId must be"},
      {R"({"worktreesDirectory": "hunter2"})", "worktreesDirectory must be a path that starts with /"},
      {R"({"limits": {"workingAgents": 0}})", "limits.workingAgents must be a whole number from 1"},
      {R"({"limits": {"agentIdleMs": "hunter2"}})", "limits.agentIdleMs must be a whole number from 0"},
      {R"({"limits": {"agentStartMs": 1e30}})", "limits.agentStartMs must be a whole number"},
      {R"({"limits": {"agentStartMs": 1.5}})", "limits.agentStartMs must be a whole number"},
      {R"({"providerInstances": ["hunter2"]})", "providerInstances must be an object."},
      {R"({"providerInstances": {"9a": {}}})", "providerInstances.9a must be renamed"},
      {R"({"providerInstances": {"a\nb": {}}})", "providerInstances.a b must be renamed"},
      {R"({"providerInstances": {"a": {"environment": {"K": "hunter2"}}}})",
       "a.environment must be an array."},
      {R"({"providerInstances": {"a": {"environment": [{"name": "K=hunter2"}]}}})", "a.environment.0.name"},
      {R"({"providerInstances": {"a": {"environment": [{"name": "K", "value": 2}]}}})",
       "a.environment.0.value must be a string."},
      {R"({"sidebarAutoSettleAfterDays": 0})", "sidebarAutoSettleAfterDays must be a number of days"},
      {R"({"sidebarAutoSettleAfterDays": "7"})", "sidebarAutoSettleAfterDays must be a number of days"},
      {R"({"sidebarAutoSettleAfterDays": 1e300})", "days above 0 and below 36500"},
      {R"({"allowedHosts": "box.test"})", "allowedHosts must be an array."},
      {R"({"publicUrl": "box.test"})", "publicUrl must be a URL"},
      {R"({"agentOrigin": "ftp://box.test"})", "agentOrigin must be a URL"},
      {R"({"notifications": {"url": "http://a.test"}})", "notifications must be an array."},
      {R"({"approvalRules": [{"comand": "hunter2", "decision": "allow"}]})",
       "approvalRules.0.comand must be left out, or written command."},
      {R"({"approvalRules": [{"command": "hunter2"}]})", "approvalRules.0.decision must be one of"},
      {R"({"sandbox": {"write": [" "]}})", "sandbox.write.0 must be a path"},
      {R"({"relay": {"token": "hunter2"}})", "relay.url must be a URL that starts with https://."},
      {R"({"loadBalancingWeights": {"a": 101}})", "loadBalancingWeights.a must be a number from 0 to 100"},
      {R"({"providerInstances": {"a": {"config": {"launcherShell": true}}}})",
       "a.config.launcher must be a command"},
      {withLaunchArgs("--key 'hunter2"), "a.config.launchArgs must be shell words with every quote closed."},
      {withLaunchArgs(R"(--key "hunter2\")"), "every quote closed"},
  }));
  CHECK_THAT(problemOf(text), Contains(expected) && !Contains("hunter2"));
}

TEST_CASE("threads settle after 7 days, a given number of days, or never") {
  const auto after = [](const std::string& days) {
    return must(parseSettings(R"({"sidebarAutoSettleAfterDays": )" + days + "}")).autoSettleAfter;
  };
  CHECK(must(parseSettings("{}")).autoSettleAfter == std::chrono::days(7));
  CHECK(after("30") == std::chrono::days(30));
  CHECK(after("0.5") == std::chrono::hours(12));
  CHECK(after("1e-20") == Duration(1));
  CHECK_FALSE(after("null"));
}

TEST_CASE("the allowed hosts are bare names, with those of publicUrl and agentOrigin") {
  const Settings settings = must(parseSettings(R"({
    "allowedHosts": ["Box.Example.", "box.test:3773", "https://proxy.test/t3", "[FD00::1]:80", "fd00::2"],
    "publicUrl": "https://T3.test:8443/base//", "agentOrigin": "http://10.0.0.1:3773"})"));
  CHECK(settings.allowedHosts ==
        Words{"box.example", "box.test", "proxy.test", "fd00::1", "fd00::2", "t3.test", "10.0.0.1"});
  CHECK(settings.publicUrl == "https://T3.test:8443/base");
}

TEST_CASE("a notification target has all events unless it names some, and a key if it has a secret") {
  using enum NotificationEvent;
  const auto targets = must(parseSettings(R"({"notifications": [
    {"url": "https://a.test/hook"},
    {"url": "http://b.test", "secret": "whsec_a2V5AP8=", "events": ["run_failed"]},
    {"url": "http://c.test", "secret": "plain words", "events": []}]})"))
                           .notifications;
  REQUIRE(targets.size() == 3);
  CHECK(targets[0].url == "https://a.test/hook");
  CHECK_FALSE(targets[0].key);
  CHECK(targets[0].events == std::vector{NeedsYou, RunFinished, RunFailed, BatchEnded});
  CHECK(targets[1].key == std::string("key\0\xFF", 5));
  CHECK(targets[1].events == std::vector{RunFailed});
  CHECK(targets[2].key == "plain words");
  CHECK(targets[2].events.empty());
}

TEST_CASE("a bad notification target is reported by its key, without its URL or secret") {
  const auto [targets, expected] = GENERATE(table<std::string, std::string>({
      {R"("https://a.test/hunter2")", "notifications.0 must be an object."},
      {R"({"secret": "hunter2"})", "notifications.0.url must be set."},
      {R"({"url": "a.test/hunter2"})", "notifications.0.url must be a URL"},
      {R"({"url": "https:///hunter2"})", "notifications.0.url must be a URL"},
      {R"({"url": "https://me:hunter2@a.test"})", "notifications.0.url must be a URL"},
      {R"({"url": "https://a.test/hunter2 x"})", "notifications.0.url must be a URL"},
      {R"({"url": "http://a.test", "secret": "whsec_hunter2!"})", "notifications.0.secret must be base64"},
      {R"({"url": "http://a.test", "secret": "whsec_"})", "notifications.0.secret must be base64"},
      {R"({"url": "http://a.test", "events": ["finished"]})", "notifications.0.events"},
      {R"({"url": "http://a.test/hunter2"}, {"url": "http://a.test/hunter2", "secret": "other"})",
       "notifications.1.url must be different"},
  }));
  CHECK_THAT(problemOf(R"({"notifications": [)" + targets + "]}"),
             Contains(expected) && !Contains("hunter2"));
}

TEST_CASE("an entry of an unknown driver is kept whatever its config holds") {
  const std::string config = GENERATE("7", R"({"command": "x", "launchArgs": "'", "homePath": []})");
  const std::string text = R"({"providerInstances": {"a": {"driver": "future", "config": )" + config + "}}}";
  const Settings settings = must(parseSettings(text, [](std::string_view name) { return name == "acp"; }));
  CHECK(settings.providerInstances.at(0).driver == "future");
  CHECK_FALSE(parseSettings(text, [](std::string_view name) { return name == "future"; }));
}

TEST_CASE("launchArgs splits as a shell does, and expands nothing") {
  CHECK(split(R"(--plugin-dir '/some dir' --settings '{"k":false}')") ==
        Words{"--plugin-dir", "/some dir", "--settings", R"({"k":false})"});
  CHECK(split(R"('it'\''s' "it's" a\ b "" '')") == Words{"it's", "it's", "a b", "", ""});
  CHECK(split(R"("a\"b\\c\d\$" 'e\f')") == Words{R"(a"b\c\d$)", R"(e\f)"});
  CHECK(split("$HOME ~ * `x` #y a;b") == Words{"$HOME", "~", "*", "`x`", "#y", "a;b"});
  CHECK(split(" a\t\\\n b\\\nc\n") == Words{"a", "bc"});
  CHECK(split("  ").empty());
}

} // namespace
} // namespace t3::config
