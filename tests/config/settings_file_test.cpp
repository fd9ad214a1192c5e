#include "support/helpers.hpp"

#include "t3/config/settings.hpp"

#include <fstream>

namespace t3::config {
namespace {

using Catch::Contains;
using test::errorOf;
using test::must;

void makeOld(const Path& path) {
  std::filesystem::last_write_time(path, std::filesystem::last_write_time(path) - std::chrono::minutes(1));
}

TEST_CASE("the settings follow the file, and the last good ones outlast a broken file") {
  const test::TempDir folder;
  const Path path = folder.path() / "settings.json";
  SettingsFile file = must(SettingsFile::open(path));
  const auto prefix = [&] { return file.current()->threadDefaults.branchNamePrefix; };
  CHECK(prefix() == "t3");

  // In place and of one size, faster than timestamps tick.
  for (const std::string name : {"a", "b", "c"}) {
    std::ofstream(path) << R"({"branchNamePrefix": ")" << name << R"("})";
    CHECK(prefix() == name);
  }
  const auto good = file.current();
  CHECK(file.current() == good);

  must(replaceFile(path, "{\n,,"));
  CHECK(file.current() == good);
  CHECK_THAT(file.problem().value_or(""), Contains(path.string()) && Contains("line 2"));
  CHECK(errorOf(SettingsFile::open(path)).message == file.problem());
  CHECK(must(readFile(path, 100)) == "{\n,,");

  std::filesystem::remove(path);
  makeOld(folder.path());
  CHECK(prefix() == "t3");
  CHECK_FALSE(file.problem());
}

TEST_CASE("no step of saving the settings brings back the defaults") {
  const test::TempDir folder;
  const Path path = folder.path() / "settings.json";
  const std::string text = "\xEF\xBB\xBF// mine\r\n/* too */ {\"defaultRuntimeMode\": \"approval-required\"}";
  must(replaceFile(path, text));
  SettingsFile file = must(SettingsFile::open(path));
  const auto good = file.current();

  for (std::size_t written = 0; written < text.size(); ++written) {
    CAPTURE(written);
    std::ofstream(path) << text.substr(0, written);
    CHECK(file.current() == good);
    CHECK(file.problem());
  }
  // The editor may have crashed.
  std::ofstream(path) << "";
  makeOld(path);
  CHECK(file.current() == good);
  CHECK_THAT(file.problem().value_or(""), Contains("is empty"));

  std::filesystem::remove(path);
  CHECK(file.current() == good);
  std::filesystem::create_symlink("dotfiles/settings.json", path);
  makeOld(folder.path());
  CHECK(file.current() == good);
  CHECK_THAT(errorOf(SettingsFile::open(path)).message, Contains("is a link"));

  must(replaceFile(path, "{}"));
  CHECK_FALSE(file.current()->threadDefaults.defaultRuntimeMode);
  CHECK_FALSE(file.problem());
}

TEST_CASE("a file that never had settings may be empty") {
  const test::TempDir folder;
  SettingsFile file = must(SettingsFile::open(folder.path() / "settings.json"));
  std::ofstream(folder.path() / "settings.json") << "// later\n";
  file.current();
  CHECK_FALSE(file.problem());
}

TEST_CASE("a folder in place of the settings is an error") {
  const test::TempDir folder;
  CHECK_THAT(errorOf(SettingsFile::open(folder.path())).message, Contains("not a regular file"));
}

TEST_CASE("a t3.json that is a broken link is an error, and a wrong value names its line") {
  const test::TempDir project;
  std::filesystem::create_symlink("elsewhere.json", project.path() / "t3.json");
  CHECK_THAT(errorOf(readProjectFile(project.path())).message, Contains("leads nowhere"));
  must(replaceFile(project.path() / "elsewhere.json",
                   "{ // why\r\n\r\n\"defaultThreadEnvMode\": \"worktre\"}"));
  CHECK_THAT(errorOf(readProjectFile(project.path())).message, Contains("line 3"));
}

} // namespace
} // namespace t3::config
