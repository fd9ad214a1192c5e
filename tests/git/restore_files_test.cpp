#include "sandbox.hpp"

#include "t3/git/snapshots.hpp"

namespace t3::git {
namespace {

using Catch::Contains;
using test::must;

std::string snapshotOf(const Sandbox& box) {
  return must(capture(box.repo, "refs/t3/test/1")).commit;
}

Result<> goBackTo(const Sandbox& box, const std::string& wanted) {
  return restoreFiles(box.repo, snapshotOf(box), wanted);
}

const std::string shouting =
    "git config filter.up.smudge 'tr a-z A-Z'; git config filter.up.clean 'tr A-Z a-z';";

TEST_CASE("files go back, and forward again") {
  const auto [setUp, work] = GENERATE(table<std::string, std::string>({
      {"", "rm run; mkdir -p run/deep; echo x > run/deep/x"},
      {"", "rm -r src; echo x > src"},
      {"", "rm link; echo x > link; rm run; ln -s nowhere run"},
      {"mkdir ../outside; echo mine > ../outside/a.txt", "rm -r src; ln -s ../outside src"},
      {"mkdir -p ../outside/in src/in; echo x > src/in/x", "rm -r src; ln -s ../outside src"},
      {"echo mine > ../outside", "ln -sf ../outside run"},
      {"", "echo x > src/a.txt; git rm -q docs/b.txt; save"},
      {"rm -rf .git *; git init -q", "mkdir a; echo x > a/b"},
      {"",
       R"sh(for name in -rf ':(top)x' '*' "$(printf 'a\n\377')"; do echo x > "./$name"; done; touch .gitignore)sh"},
      {shouting + "echo 'a filter=up' > .gitattributes; echo LOUD > a", "rm .gitattributes; echo quiet > a"},
      {"git config filter.own.smudge ./up; git config filter.own.clean 'tr A-Z a-z'; echo 'tr a-z A-Z' > up;"
       "chmod +x up; echo 'a filter=own' > .gitattributes; echo ONE > a",
       "echo TWO > a"},
      {"git sparse-checkout set src; mkdir docs; echo edit > docs/b.txt", "rm docs/b.txt; touch docs/new"},
  }));
  CAPTURE(setUp, work);
  const Sandbox box;
  box.sh(setUp);
  const std::string before = Sandbox::filesOf(box.root);
  const std::string first = snapshotOf(box);
  box.sh(work);
  const std::string after = Sandbox::filesOf(box.root);
  const std::string second = snapshotOf(box);
  const std::string state = Sandbox::gitStateOf(box.repo);

  must(restoreFiles(box.repo, second, first));
  CHECK(Sandbox::filesOf(box.root) == before);
  must(goBackTo(box, second));
  // Outside a sparse checkout, a file comes back as committed rather than as absent.
  if (setUp.contains("sparse")) {
    box.sh("grep -q two docs/b.txt; rm docs/b.txt");
  }
  CHECK(Sandbox::filesOf(box.root) == after);
  CHECK(Sandbox::gitStateOf(box.repo) == state);
}

TEST_CASE("ignored files, left-out files and nested repositories stay") {
  const Sandbox box;
  box.sh(R"(printf '.env\nbuild/\n' > .gitignore; echo '*.o' > src/.gitignore; mkdir build
            echo secret > .env; touch build/out src/a.o; truncate -s 11M data; git init -q nested; touch nested/x)");
  const std::string first = snapshotOf(box);
  box.sh("rm -r .gitignore src/.gitignore nested/.git; echo small > data; touch new; truncate -s 11M huge");
  const std::string second = snapshotOf(box);
  const std::string after = Sandbox::filesOf(box.repo);

  must(restoreFiles(box.repo, second, first));
  box.sh("grep -q secret .env; grep -q small data; ls .gitignore build/out src/a.o nested/x huge; test ! -e "
         "new");
  must(goBackTo(box, second));
  CHECK(Sandbox::filesOf(box.repo) == after);
}

TEST_CASE("a restore that cannot be done whole changes nothing") {
  const auto [work, reason] = GENERATE(table<std::string, std::string>({
      {"echo z > .gitignore; echo other > z", "\"z\" is in the way"},
      {"truncate -s 11M z", "\"z\" is in the way"},
      {"rm z; mkdir z; echo '*.o' > .gitignore; touch z/a z/a.o", "\"z\" is in the way"},
      {"rm z; git init -q z", "\"z\" is in the way"},
      {"rm -r y; mkdir ../outside; ln -s ../outside y; echo y > .gitignore", "\"y\" is in the way"},
      {"echo x > z; echo 'z filter=bad' > .git/info/attributes; git config filter.bad.required true;"
       "git config filter.bad.clean cat; git config filter.bad.smudge false; echo '# new' > .gitattributes",
       "filter bad failed"},
  }));
  CAPTURE(work);
  const Sandbox box;
  box.sh("mkdir y; echo y > y/file; echo z > z");
  const std::string first = snapshotOf(box);
  box.sh("rm -r docs; echo changed > run; touch added;" + work);
  const std::string files = Sandbox::filesOf(box.root);
  CHECK_THAT(test::errorOf(goBackTo(box, first)).message,
             Contains(reason) && Contains("No file was changed"));
  CHECK(Sandbox::filesOf(box.root) == files);
}

TEST_CASE("going back past a commit does not fill in a sparse checkout") {
  const Sandbox box;
  box.sh("git checkout -q -b later; echo x > docs/b.txt; echo x > docs/new; echo x > src/a.txt; save;"
         "git checkout -q main; git sparse-checkout set --sparse-index src");
  const std::string files = Sandbox::filesOf(box.repo);
  const std::string first = snapshotOf(box);
  box.sh("git merge -q later");
  must(goBackTo(box, first));
  CHECK(Sandbox::filesOf(box.repo) == files);
}

TEST_CASE("a submodule's files and commit stay") {
  const Sandbox box;
  const std::string without = snapshotOf(box);
  box.sh("git init -q sub; (cd sub; save); save");
  const std::string with = snapshotOf(box);
  box.sh("cd sub; echo x > file; save");
  const std::string files = Sandbox::filesOf(box.repo);
  must(goBackTo(box, with));
  must(goBackTo(box, without));
  CHECK(Sandbox::filesOf(box.repo) == files);
}

} // namespace
} // namespace t3::git
