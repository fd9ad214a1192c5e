#include "names.hpp"
#include "program.hpp"

#include "t3/base/text.hpp"

namespace t3::git {
namespace {

/// Filters may download, and hooks may build.
constexpr Duration checkoutTimeout = std::chrono::minutes(30);

class ProgramBackend final : public Backend {
public:
  explicit ProgramBackend(Path folder) : folder_(std::move(folder)) {}

  [[nodiscard]] Result<std::optional<Checkout>> checkout() const override {
    // One path per call, since a path may hold a line end.
    const auto gitDir = gitOutput(folder_, {"rev-parse", "--absolute-git-dir"});
    if (!gitDir) {
      if (gitDir.error().message.contains("not a git repository")) {
        return std::nullopt;
      }
      return std::unexpected(gitDir.error());
    }
    T3_LET(commonDir, gitOutput(folder_, {"rev-parse", "--path-format=absolute", "--git-common-dir"}));
    T3_LET(top, topOf(*gitDir));
    T3_LET(head, symbolicTarget("HEAD"));
    return Checkout{.top = realPath(top),
                    .commonDir = realPath(commonDir),
                    .branch = after(branchPrefix, head),
                    .linked = realPath(*gitDir) != realPath(commonDir)};
  }

  [[nodiscard]] Result<Names> remotes() const override { return lines({"remote"}); }

  [[nodiscard]] Result<Names> branchRefs() const override {
    return lines({"for-each-ref", "--format=%(refname)", branchPrefix});
  }

  [[nodiscard]] Result<OptionalName> symbolicTarget(const std::string& ref) const override {
    return lookUp({"symbolic-ref", "--quiet", "--", ref});
  }

  [[nodiscard]] Result<OptionalName> commitOf(const std::string& revision) const override {
    T3_LET(commit, lookUp({"rev-parse", "--verify", "--quiet", "--end-of-options", revision + "^{commit}"}));
    // "^main" passes for one revision.
    return commit && commit->starts_with('^') ? std::nullopt : commit;
  }

  [[nodiscard]] Result<Names> reflogMessages(const std::string& ref) const override {
    return lines({"log", "--walk-reflogs", "--no-show-signature", "--format=%gs", ref, "--"});
  }

  [[nodiscard]] Result<> createRef(const std::string& ref, const std::string& commit,
                                   const std::string& message) const override {
    return change({"update-ref", "--create-reflog", "-m", message, ref, commit, ""});
  }

  [[nodiscard]] Result<> deleteRef(const std::string& ref, const std::string& commit) const override {
    return change({"update-ref", "-d", ref, commit});
  }

  [[nodiscard]] Result<> addWorktree(const Path& path, const std::string& branch) const override {
    return change({"worktree", "add", "--quiet", "--", path.string(), branch}, checkoutTimeout);
  }

private:
  [[nodiscard]] Result<Path> topOf(const Path& gitDir) const {
    if (auto top = gitOutput(folder_, {"rev-parse", "--show-toplevel"})) {
      return *top;
    }
    // The repository is bare, or the folder is inside its git folder.
    T3_LET(bare, gitOutput(folder_, {"rev-parse", "--is-bare-repository"}));
    return bare == "false" && gitDir.filename() == ".git" ? gitDir.parent_path() : gitDir;
  }

  [[nodiscard]] Result<Names> lines(const Names& arguments) const {
    T3_LET(output, gitOutput(folder_, arguments));
    return splitLines(output);
  }

  /// For commands that exit with 1 to say "there is none".
  [[nodiscard]] Result<OptionalName> lookUp(const Names& arguments) const {
    T3_LET(finished, runGit(folder_, arguments));
    if (finished.status.succeeded()) {
      return std::string(trim(finished.output));
    }
    return finished.status.code == 1 ? Result<OptionalName>{} : gitFailure(finished);
  }

  [[nodiscard]] Result<> change(const Names& arguments, Duration timeout = localTimeout) const {
    T3_TRY(gitOutput(folder_, arguments, timeout));
    return {};
  }

  Path folder_;
};

} // namespace

std::unique_ptr<Backend> programBackend(Path folder) {
  return std::make_unique<ProgramBackend>(std::move(folder));
}

} // namespace t3::git
