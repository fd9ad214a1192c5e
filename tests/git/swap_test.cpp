#include "own_tree.hpp"

#include <fstream>

namespace t3::git {
namespace {

using Catch::Contains;
using test::must;

std::string snapshotOf(const Sandbox& box) {
  return must(checkpoint(box.repo, "refs/t3/test/1")).commit;
}

Result<SwapEnd> goBackTo(const Sandbox& box, const std::string& wanted) {
  return changeFiles(box.repo, snapshotOf(box), wanted);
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
      {"echo secret > key; chmod 600 key; chmod 444 it*; chmod 750 run", "rm -f key it* run"},
      {"", "chmod 600 src/a.txt"},
      {"git config core.fileMode false; chmod +x src/a.txt", "echo x > src/a.txt; chmod -x src/a.txt run"},
      {R"(git config core.autocrlf input; printf 'a\r\nb\n' > mixed)", R"(printf 'a\nb\n' > mixed)"},
      {"git config core.autocrlf true; echo unix > plain", "echo x > plain"},
      {"git config filter.strip.clean 'grep -v output'; echo 'book filter=strip' > .gitattributes;"
       R"(printf 'cell\noutput\n' > book; save)",
       "echo cell > book"},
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

  must(changeFiles(box.repo, second, first));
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

  must(changeFiles(box.repo, second, first));
  box.sh("grep -q secret .env; grep -q small data; ls .gitignore build/out src/a.o nested/x huge; test ! -e "
         "new");
  must(goBackTo(box, second));
  CHECK(Sandbox::filesOf(box.repo) == after);
}

TEST_CASE("a swap that cannot be done whole changes nothing") {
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
  CHECK_THAT(test::errorOf(goBackTo(box, first)).message, Contains(reason));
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

TEST_CASE("a submodule that was added stays") {
  const Sandbox box;
  const std::string without = snapshotOf(box);
  box.sh("git init -q sub; (cd sub; echo x > file; save); save");
  const std::string files = Sandbox::filesOf(box.repo);
  must(goBackTo(box, without));
  CHECK(Sandbox::filesOf(box.repo) == files);
}

TEST_CASE("files in submodules go back and forward, committed there or not") {
  const OwnTree box(nestedSubmodules);
  const std::string before = Sandbox::filesOf(box.repo);
  const std::string first = snapshotOf(box);
  box.sh(std::string("cd lib/mid; echo new > new; rm leaf/file;") + GENERATE("", "(cd leaf; save); save"));
  const std::string after = Sandbox::filesOf(box.repo);
  const std::string second = snapshotOf(box);
  must(keepSnapshot(box.repo, second, "refs/t3/test/2", Keep::AllSubmodules));
  must(goBackTo(box, first));
  CHECK(Sandbox::filesOf(box.repo) == before);
  box.sh(
      "git submodule -q foreach --recursive 'git reflog expire --expire=now --all; git gc -q --prune=now'");
  must(goBackTo(box, second));
  CHECK(Sandbox::filesOf(box.repo) == after);
}

TEST_CASE("a file that is written after the snapshot, or is open for writing, stops a swap whole") {
  const Sandbox box;
  const std::string first = snapshotOf(box);
  box.sh("echo x > docs/b.txt; echo x > run; echo x > src/a.txt");
  const std::string second = snapshotOf(box);
  std::ofstream writer(box.repo / "src/a.txt", std::ios::app);
  if (GENERATE(false, true)) {
    writer << "later\n";
    writer.close();
  }
  const std::string files = Sandbox::filesOf(box.repo);
  CHECK_THAT(test::errorOf(changeFiles(box.repo, second, first)).message, Contains("src/a.txt"));
  CHECK(Sandbox::filesOf(box.repo) == files);
}

TEST_CASE("undoing a swap keeps a file that was written since") {
  const Sandbox box;
  const std::string first = snapshotOf(box);
  box.sh("echo x > run; echo x > src/a.txt");
  const Swap swap{.top = box.repo, .record = box.root / "record"};
  must(swapFiles(swap, snapshotOf(box), first));
  box.sh("echo mine > run");
  CHECK(must(finishSwap(swap, SwapOutcome::Undo, rescueRef)).kept == std::vector<std::string>{"run"});
  CHECK(box.sh("cat run src/a.txt") == "mine\nx");
}

} // namespace
} // namespace t3::git
