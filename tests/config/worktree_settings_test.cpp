#include "support/helpers.hpp"

#include "t3/config/settings.hpp"

namespace t3::config {
namespace {

using Catch::Contains;
using test::errorOf;
using test::must;
using namespace std::chrono_literals;

TEST_CASE("a project's scripts and submodule mode replace the general ones") {
  const Settings settings = must(parseSettings(R"({
    "worktreeSubmodules": "top-level",
    "defaultProjectScripts": [{"command": "npm ci\nmake", "runOnWorktreeCreate": true},
                              {"id": "t", "name": "Test", "command": "make test", "icon": "test"}],
    "projectSettingsOverrides": {"bare": {"defaultProjectScripts": [], "worktreeSubmodules": "none"},
                                 "same": {"defaultProjectScripts": null}}})"));
  const auto& scripts = settings.threadDefaults.defaultProjectScripts;
  REQUIRE(scripts.size() == 2);
  CHECK(scripts[0].id == "script-1");
  CHECK(scripts[0].name == "npm ci make");
  CHECK(scripts[0].command == "npm ci\nmake");
  CHECK(scripts[0].runOnWorktreeCreate);
  CHECK(scripts[1].id == "t");
  CHECK(scripts[1].name == "Test");
  CHECK(scripts[1].icon == core::ScriptIcon::Test);
  CHECK_FALSE(scripts[1].runOnWorktreeCreate);

  const ThreadDefaults& bare = settings.defaultsFor(core::ProjectId{"bare"});
  CHECK(bare.defaultProjectScripts.empty());
  CHECK(bare.worktreeSubmodules == SubmoduleMode::None);
  const ThreadDefaults& same = settings.defaultsFor(core::ProjectId{"same"});
  CHECK(same.defaultProjectScripts.size() == 2);
  CHECK(same.worktreeSubmodules == SubmoduleMode::TopLevel);
}

TEST_CASE("storage cleanup is off until it is set") {
  const StorageCleanup off = must(parseSettings("{}")).storageCleanup;
  CHECK_FALSE((off.worktreeAfter || off.worktreeSettledAfter || off.logsAfter));
  CHECK_FALSE((off.worktreeOnMerge || off.worktreeOnDelete || off.worktreeUnchanged));
  CHECK(off.keepUncommitted);

  const auto cleanup = [](const std::string& keys) {
    return must(parseSettings(R"({"storageCleanup": {)" + keys + "}}")).storageCleanup;
  };
  const StorageCleanup days =
      cleanup(R"("worktreeAfterDays": 2, "worktreeSettledAfterDays": 0.5, "logsAfterDays": 3)");
  CHECK(days.worktreeAfter == Duration(48h));
  CHECK(days.worktreeSettledAfter == Duration(12h));
  CHECK(days.logsAfter == Duration(72h));
  CHECK_FALSE(cleanup(R"("worktreeAfterDays": null)").worktreeAfter);
  CHECK(cleanup(R"("worktreeOnMerge": true)").worktreeOnMerge);
  CHECK(cleanup(R"("worktreeOnDelete": true)").worktreeOnDelete);
  CHECK(cleanup(R"("worktreeUnchanged": true)").worktreeUnchanged);
  CHECK_FALSE(cleanup(R"("worktreeKeepWhen": "never")").keepUncommitted);
  CHECK(cleanup(R"("worktreeKeepWhen": "something-new")").keepUncommitted);
}

TEST_CASE("a bad worktree setting is named by its key") {
  const auto [text, key] = GENERATE(table<std::string, std::string>({
      {R"({"worktreeSubmodules": "all"})", "worktreeSubmodules"},
      {R"({"defaultProjectScripts": "make"})", "defaultProjectScripts must be an array"},
      {R"({"defaultProjectScripts": ["make"]})", "defaultProjectScripts.0 must be an object"},
      {R"({"defaultProjectScripts": [{"command": " "}]})", "defaultProjectScripts.0.command"},
      {R"({"storageCleanup": true})", "storageCleanup must be an object"},
      {R"({"storageCleanup": {"worktreeAfterDays": 0}})", "storageCleanup.worktreeAfterDays"},
      {R"({"storageCleanup": {"logsAfterDays": "7"}})", "storageCleanup.logsAfterDays"},
      {R"({"storageCleanup": {"worktreeOnMerge": "no"}})", "storageCleanup.worktreeOnMerge"},
  }));
  CHECK_THAT(errorOf(parseSettings(text)).message, Contains(key));
}

TEST_CASE("t3.json is read as editors save it, and its faults name the file") {
  const test::TempDir project;
  const Path path = project.path() / "t3.json";
  CHECK_FALSE(must(readProjectFile(project.path())));

  must(replaceFile(path,
                   "\xEF\xBB\xBF{\"$schema\": \"x\", \"worktreeSubmodules\": \"none\", // why\r\n"
                   "\"scripts\": [{\"name\": \"Set up\", \"command\": \"make\", \"icon\": \"rocket\",\r\n"
                   "\"runOnWorktreeCreate\": true, \"previewUrl\": 1},],}"));
  const ProjectFile file = must(readProjectFile(project.path())).value_or(ProjectFile{});
  CHECK_FALSE(file.defaultThreadEnvMode);
  CHECK(file.worktreeSubmodules == SubmoduleMode::None);
  REQUIRE(file.scripts.size() == 1);
  CHECK(file.scripts[0].name == "Set up");
  CHECK(file.scripts[0].icon == core::ScriptIcon::Play);
  CHECK(file.scripts[0].runOnWorktreeCreate);

  const auto problemOf = [&](std::string_view text) {
    must(replaceFile(path, text));
    return errorOf(readProjectFile(project.path())).message;
  };
  CHECK_THAT(problemOf("{\n,,"), Contains(path.string()) && Contains("line 2"));
  CHECK_THAT(problemOf(R"({"scripts": [{"command": "x", "runOnWorktreeCreate": "yes"}]})"),
             Contains(path.string()) && Contains("scripts.0.runOnWorktreeCreate"));
}

} // namespace
} // namespace t3::config
