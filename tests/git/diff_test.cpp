#include "sandbox.hpp"

#include "t3/base/text.hpp"
#include "t3/git/snapshots.hpp"

namespace t3::git {
namespace {

using Catch::Contains;
using test::must;

constexpr std::size_t plenty = 1U << 20U;
const Range lastCommit{.from = "HEAD^", .to = "HEAD"};

std::string described(const std::vector<ChangedFile>& files) {
  std::string text;
  for (const ChangedFile& file : files) {
    text += fmt::format("{} {} +{} -{}; ", "AMDR"[static_cast<int>(file.kind)], file.path, file.additions,
                        file.deletions);
  }
  return text;
}

TEST_CASE("a diff is git's default one, whatever the settings") {
  const Sandbox box(GENERATE(Use::Probe, Use::ProgramOnly));
  box.sh(
      R"(seq 20 > old; seq 100 120 > old2; printf 'a\n\nb\n' > gap; save; mv old new; mv old2 new2; echo 21 >> new
            echo 1 >> new2; echo c >> gap; rm it* link; echo x > link; printf '\0' > :binary; save)");
  const std::string expected = box.sh("git diff HEAD^ HEAD") + "\n";
  box.sh(R"(for setting in diff.noprefix=true diff.mnemonicPrefix=true diff.renames=false diff.renameLimit=1 \
                diff.context=0 diff.external=false diff.suppressBlankEmpty=true diff.relative=true color.ui=always \
                diff.orderFile=missing diff.algorithm=timeout diff.up.textconv=rev core.abbrev=20 core.quotePath=false
            do git config ${setting%=*} ${setting#*=}; done; echo '* diff=up' > .git/info/attributes)");
  for (const char* folder : {".", "src", ".git"}) {
    CHECK(must(patch(box.repo / folder, lastCommit, plenty)).text == expected);
    CHECK(described(must(changedFiles(box.repo / folder, lastCommit))) ==
          "A :binary +0 -0; M gap +1 -0; D it's é.txt +0 -1; M link +1 -1; R new +1 -0; R new2 +1 -0; ");
  }
}

TEST_CASE("white space can be ignored") {
  const Sandbox box;
  box.sh("echo ' one' > src/a.txt; printf 'two \\nmore\\n' > docs/b.txt; save");
  const Range range{.from = "HEAD^", .to = "HEAD", .ignoreWhitespace = true};
  CHECK(must(patch(box.repo, range, plenty)).text == box.sh("git diff -w HEAD^ HEAD") + "\n");
  CHECK(described(must(changedFiles(box.repo, range))) == "M docs/b.txt +1 -0; ");
}

TEST_CASE("a diff is valid UTF-8, and is cut at the end of a line") {
  const Sandbox box;
  box.sh(R"sh(printf '\377\377\377\n\355\240\275\n😀😀😀\n' > "$(printf 'a\377\tb')"; save)sh");
  CHECK(described(must(changedFiles(box.repo, lastCommit))) == "A a\uFFFD\tb +3 -0; ");
  const Patch whole = must(patch(box.repo, lastCommit, plenty));
  CHECK(whole.text == cleanUtf8(box.sh("git diff HEAD^ HEAD") + "\n"));
  CHECK_FALSE(must(patch(box.repo, lastCommit, whole.text.size())).truncated);
  for (const std::size_t limit : {std::size_t{0}, whole.text.size() - 20, whole.text.size() - 3}) {
    const Patch cut = must(patch(box.repo, lastCommit, limit));
    CHECK(cut.truncated);
    CHECK(cut.text == whole.text.substr(0, whole.text.substr(0, limit).rfind('\n') + 1));
  }
}

TEST_CASE("a huge file leaves room for the others, and is read alone by its path") {
  const Sandbox box;
  box.sh("seq 9999 > big; echo small > src/a.txt; save");
  const Patch cut = must(patch(box.repo, lastCommit, 1000));
  CHECK(cut.truncated);
  CHECK_THAT(cut.text, Contains("+1\n") && Contains("+small\n"));
  const Range one{.from = "HEAD^", .to = "HEAD", .path = "src"};
  CHECK(must(patch(box.repo, one, 1000)).text == box.sh("git diff HEAD^ HEAD src") + "\n");
}

TEST_CASE("equal trees have no diff, and a missing snapshot is an error") {
  const Sandbox box(GENERATE(Use::Probe, Use::ProgramOnly));
  box.sh("save");
  CHECK(must(changedFiles(box.repo, lastCommit)).empty());
  CHECK(must(patch(box.repo, lastCommit, 0)).text.empty());
  for (const char* missing : {"refs/t3/gone", "--output=written"}) {
    CHECK_THAT(test::errorOf(patch(box.repo, {.from = missing, .to = missing}, plenty)).message,
               Contains(missing));
    CHECK_FALSE(changedFiles(box.repo, {.from = "HEAD", .to = missing}));
  }
  CHECK(box.sh("git status --porcelain").empty());
}

} // namespace
} // namespace t3::git
