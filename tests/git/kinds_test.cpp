// A thread's whole life in every kind of repository, each step compared with what git itself gives.

#include "sandbox.hpp"

#include "t3/base/text.hpp"
#include "t3/git/snapshots.hpp"
#include "t3/git/worktrees.hpp"
#include "t3/process/command.hpp"

#include <sys/stat.h>

namespace t3::git {
namespace {

using test::must;

struct RepositoryKind {
  std::string name;
  std::string setUp;
  /// Work that involves the feature, beyond what is done in every kind.
  std::string work;
  /// Must succeed after the work, to show that the feature took effect. $after is the snapshot.
  std::string proof;
  /// What is passed as the repository, from `repo`.
  std::string folder = ".";
  std::string initOptions;
  bool needsRecentGit = false;
};

/// Puts the git that scripts/test installs first on PATH, for as long as it lives.
class RecentGit {
public:
  RecentGit() {
    const char* folder = std::getenv("T3_RECENT_GIT");
    INFO("T3_RECENT_GIT must name a folder with git 2.48 or later. scripts/test sets it.");
    REQUIRE((folder != nullptr && pathExists(Path(folder) / "git")));
    setenv("PATH", fmt::format("{}:{}", folder, path_).c_str(), 1);
  }
  RecentGit(const RecentGit&) = delete;
  ~RecentGit() { setenv("PATH", path_.c_str(), 1); }

private:
  std::string path_ = process::currentEnvironment().at("PATH");
};

const std::string keepsDocs = "test ! -e docs; git cat-file -e $after:docs/b.txt";

const std::vector<RepositoryKind> repositoryKinds{
    {.name = "plain"},
    {.name = "libgit2 ruled out", .setUp = "git config extensions.preciousObjects true"},
    {.name = "LFS",
     .setUp = "git lfs install --skip-repo; git lfs track '*.bin'; echo large > a.bin; save",
     .work = "echo larger > a.bin; echo other > b.bin",
     .proof = "git show $after:a.bin | grep -q oid; git show $after:b.bin | grep -q oid"},
    {.name = "git-crypt",
     .setUp = "git-crypt init; echo '*.key filter=git-crypt diff=git-crypt' > .gitattributes;"
              "echo secret > a.key; save",
     .work = "grep -q secret a.key; echo other secret > a.key; echo secret > b.key",
     .proof = "for f in a b; do git cat-file blob $after:$f.key | grep -aq GITCRYPT; done"},
    {.name = "a required filter",
     .setUp =
         "git config filter.up.smudge 'tr a-z A-Z'; git config filter.up.clean 'tr A-Z a-z';"
         "git config filter.up.required true; echo '*.up filter=up' > .gitattributes; echo ONE > a.up; save",
     .work = "echo TWO > a.up",
     .proof = "git show $after:a.up | grep -q two"},
    {.name = "working-tree-encoding",
     .setUp = R"(echo 'wide working-tree-encoding=UTF-16LE' > .gitattributes; printf 'h\0i\0' > wide; save)",
     .work = R"(printf 'h\0o\0' > wide)",
     .proof = "test $(git show $after:wide) = ho"},
    {.name = "CRLF",
     .setUp = R"(printf 'a\r\n' > kept.dos; save; echo '*.dos text=auto eol=crlf' > .gitattributes; save)",
     .work = R"(printf 'b\r\n' >> kept.dos; printf 'c\r\n' > new.dos)",
     .proof = "test $(git cat-file -s $after:kept.dos) = 6; test $(git cat-file -s $after:new.dos) = 2"},
    {.name = "sparse", .setUp = "git sparse-checkout set src", .proof = keepsDocs},
    {.name = "sparse by patterns",
     .setUp = "git sparse-checkout set --no-cone '/*' '!/docs/'",
     .proof = keepsDocs},
    {.name = "a sparse index", .setUp = "git sparse-checkout set --sparse-index src", .proof = keepsDocs},
    {.name = "a split index", .setUp = "git config core.splitIndex true; git update-index --split-index"},
    {.name = "index version 4", .setUp = "git config index.version 4; git update-index --index-version 4"},
    {.name = "feature.manyFiles", .setUp = "git config feature.manyFiles true; rm .git/index; git reset -q"},
    {.name = "a post-checkout hook",
     .setUp = R"(printf '#!/bin/sh\necho $3 > hooked\n' > .git/hooks/post-checkout
                 chmod +x .git/hooks/post-checkout; git checkout -q main)",
     .proof = "git cat-file -e $after:hooked"},
    {.name = "worktree configuration in format 0", .setUp = "git config extensions.worktreeConfig true"},
    {.name = "worktree configuration in format 1",
     .setUp = "git config core.repositoryFormatVersion 1; git config extensions.worktreeConfig true"},
    {.name = "sha256", .proof = "test ${#after} = 64", .initOptions = "--object-format=sha256"},
    {.name = "reftable", .initOptions = "--ref-format=reftable", .needsRecentGit = true},
    {.name = "relative worktrees",
     .setUp = "git config worktree.useRelativePaths true",
     .needsRecentGit = true},
    {.name = "a partial clone",
     .setUp =
         "git config uploadpack.allowFilter true; git clone -q --sparse --no-local --filter=blob:none . ../c;"
         "git -C ../c sparse-checkout set src",
     .proof = "git rev-list --objects --missing=print $after | grep -q '^?'",
     .folder = "../c"},
    {.name = "shallow", .setUp = "save; git clone -q --depth 1 --no-local . ../c", .folder = "../c"},
    {.name = "a submodule",
     .setUp = "git init -q sub; (cd sub; save); git submodule -q add ./sub; save",
     .proof = "git ls-tree $after sub | grep -q ^160000"},
    {.name = "shared with a group",
     .proof =
         R"sh(cd "$(git rev-parse --git-path objects)"; find $(echo $after | cut -c1-2) -prune -perm -g+w | grep -q .)sh",
     .initOptions = "--shared=group"},
    {.name = "another owner", .setUp = "git config --global safe.directory '*'; chown -R 12345 ."},
    {.name = "a separate git folder", .setUp = "git init -q --separate-git-dir ../elsewhere"},
    {.name = "bare root",
     .setUp = "git clone -q --bare . ../b/.bare; echo 'gitdir: ./.bare' > ../b/.git",
     .folder = "../b"},
};

const std::string commonWork = R"(
    echo staged >> src/a.txt; git add src/a.txt; echo unstaged >> src/a.txt; mv "it's é.txt" src/moved.txt
    chmod -x run; ln -sfn run link; mkdir -p src/new; echo new > src/new/c.txt; printf 'a\0b' > src/binary
)";

std::string numbersOf(const std::vector<ChangedFile>& files) {
  std::string lines;
  for (const ChangedFile& file : files) {
    lines += fmt::format("{}\t{}\t{}\n", file.additions, file.deletions, file.path);
  }
  return std::string(trim(lines));
}

std::string captureAsGitWould(const Path& top, const std::string& ref) {
  const std::string state = Sandbox::gitStateOf(top);
  const Snapshot snapshot = must(checkpoint(top, ref));
  CHECK(Sandbox::gitStateOf(top) == state);
  CHECK(snapshot.leftOut.empty());
  CHECK(Sandbox::sh(top, "git rev-parse " + ref + " " + ref + "^") ==
        snapshot.commit + "\n" + Sandbox::sh(top, "git rev-parse HEAD"));
  CHECK(Sandbox::sh(top, "git ls-tree -r " + ref) == Sandbox::whatGitWouldAdd(top));
  return snapshot.commit;
}

void checkDiff(const Path& top, const Range& range) {
  const std::string diff = "git diff -M --no-textconv " + range.from + " " + range.to;
  CHECK(must(patch(top, range, 1U << 20U)).text == Sandbox::sh(top, diff) + "\n");
  CHECK(numbersOf(must(changedFiles(top, range))) ==
        Sandbox::sh(top, diff + R"( --numstat | sed 's/^-\t-/0\t0/; s/\t[^\t]* => /\t/')"));
}

/// Leaves the work in place.
void workAndRevert(const RepositoryKind& kind, const Path& top) {
  CAPTURE(top);
  const std::string filesBefore = Sandbox::filesOf(top);
  const std::string before = captureAsGitWould(top, "refs/t3/test/0");
  Sandbox::sh(top, commonWork + kind.work);
  const std::string filesAfter = Sandbox::filesOf(top);
  const std::string after = captureAsGitWould(top, "refs/t3/test/1");
  Sandbox::sh(top, "after=" + after + "\n" + kind.proof);
  checkDiff(top, {.from = before, .to = after});

  const std::string state = Sandbox::gitStateOf(top);
  must(changeFiles(top, after, before));
  CHECK(Sandbox::filesOf(top) == filesBefore);
  must(changeFiles(top, must(checkpoint(top, "refs/t3/test/2")).commit, after));
  CHECK(Sandbox::filesOf(top) == filesAfter);
  CHECK(Sandbox::gitStateOf(top) == state);
}

void removeAndRestore(const OwnWorktree& worktree) {
  const auto everything = [&] {
    return Sandbox::filesOf(worktree.path) +
           Sandbox::sh(worktree.path, "git status --porcelain=2 --branch; git ls-files --stage -t");
  };
  const std::string before = everything();
  must(removeWorktree(worktree, must(saveWorktree(worktree, false))));
  CHECK_FALSE(pathExists(worktree.path));
  CHECK_THAT(Sandbox::sh(worktree.repository, "git worktree list"), !Catch::Contains(worktree.branch));
  must(restoreWorktree(worktree, std::nullopt));
  CHECK(everything() == before);
}

/// Sets the umask for as long as it lives.
class Umask {
public:
  explicit Umask(mode_t mask) : before_(umask(mask)) {}
  Umask(const Umask&) = delete;
  ~Umask() { umask(before_); }

private:
  mode_t before_;
};

TEST_CASE("create, checkpoint, diff, revert, remove and restore give what git gives") {
  const RepositoryKind& kind = GENERATE(from_range(repositoryKinds));
  CAPTURE(kind.name);
  const bool hasOwnUmask = kind.name == "sparse" || kind.name == "shared with a group";
  const Umask mask(GENERATE_COPY(take(hasOwnUmask ? 2 : 1, values<mode_t>({022, 077}))));
  std::optional<RecentGit> recentGit;
  if (kind.needsRecentGit) {
    recentGit.emplace();
  }
  const Sandbox box(Use::Probe, kind.initOptions);
  box.sh(kind.setUp);
  const Path repository = (box.repo / kind.folder).lexically_normal();
  const Base base = must(resolveBase(repository, {}));
  must(createWorktree(repository, {.path = box.tree, .branch = "t3/work", .commit = base.commit}));
  // git alone cannot check out a worktree of this kind, as the key is in the first checkout's git folder.
  if (kind.name == "git-crypt") {
    CHECK(Sandbox::filesOf(box.tree) == Sandbox::filesOf(repository));
  } else {
    Sandbox::sh(repository, "git worktree add -q -b reference ../reference main");
    CHECK(Sandbox::filesOf(box.tree) == Sandbox::filesOf(box.root / "reference"));
  }

  workAndRevert(kind, box.tree);
  if (pathExists(repository / "src")) {
    workAndRevert(kind, repository);
  }
  removeAndRestore({.repository = repository,
                    .path = box.tree,
                    .branch = "t3/work",
                    .baseCommit = base.commit,
                    .savedRef = "refs/t3/test/saved",
                    .sideFolder = box.root / "side"});

  Sandbox::sh(repository, "git fsck --strict; git pack-refs --all");
  must(dropRefs(repository, "refs/t3/test/"));
  CHECK(Sandbox::sh(repository, "git for-each-ref refs/t3/").empty());
}

} // namespace
} // namespace t3::git
