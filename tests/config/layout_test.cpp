#include "support/helpers.hpp"

#include "t3/config/layout.hpp"

#include <cstdlib>

namespace t3::config {
namespace {

namespace fs = std::filesystem;
using Catch::Contains;
using test::errorOf;
using test::must;

TEST_CASE("the base is the flag, else the variable, else in the home folder") {
  const test::TempDir home;
  setenv("HOME", home.path().c_str(), 1);
  setenv("T3CODE_HOME", "", 1);
  CHECK(must(Layout::resolve({})).base == home.path() / ".t3d");
  setenv("T3CODE_HOME", "~/it's here/", 1);
  CHECK(must(Layout::resolve({})).base == home.path() / "it's here");
  CHECK(must(Layout::resolve("./~data")).base == fs::current_path() / "~data");
  CHECK(expandPath("~") == home.path());
  CHECK(expandPath("/") == "/");

  CHECK_THAT(errorOf(Layout::resolve("")).message, Contains("--base-dir is empty"));
  must(replaceFile(home.path() / "file", ""));
  CHECK_THAT(errorOf(Layout::resolve("~/file")).message, Contains("is a file"));
}

TEST_CASE("a data directory is private and keeps its id") {
  const test::TempDir folder;
  const Layout layout{folder.path() / "a" / "b"};
  must(layout.create());
  for (const Path& made : {layout.userdata(), layout.secrets(), layout.runtime()}) {
    CHECK(fs::status(made).permissions() == fs::perms::owner_all);
  }
  const std::string id = must(loadEnvironmentId(layout));
  CHECK(id.size() == 36);
  must(layout.create());
  CHECK(must(loadEnvironmentId(layout)) == id);

  must(replaceFile(layout.userdata() / "environment-id", "\n"));
  CHECK(must(loadEnvironmentId(layout)).size() == 36);
}

} // namespace
} // namespace t3::config
