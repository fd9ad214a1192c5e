#include "names.hpp"
#include "runner.hpp"

namespace t3::git {
namespace {

class ProgramBackend final : public Backend {
public:
  explicit ProgramBackend(Path folder) : git_{.folder = std::move(folder), .timeout = localTimeout} {}

  [[nodiscard]] Result<std::optional<Checkout>> checkout() const override {
    // One path per call, since a path may hold a line end.
    const auto gitDir = git_.text({"rev-parse", "--absolute-git-dir"});
    if (!gitDir) {
      if (isFault(gitDir.error(), Fault::NotARepository)) {
        return std::nullopt;
      }
      return std::unexpected(gitDir.error());
    }
    T3_LET(commonDir, git_.text({"rev-parse", "--path-format=absolute", "--git-common-dir"}));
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
    return git_.lookUp({"symbolic-ref", "--quiet", "--", ref});
  }

  [[nodiscard]] Result<OptionalName> commitOf(const std::string& revision) const override {
    return git_.commitOf(revision);
  }

  [[nodiscard]] Result<Names> reflogMessages(const std::string& ref) const override {
    return lines({"log", "--walk-reflogs", "--no-show-signature", "--format=%gs", ref, "--"});
  }

private:
  [[nodiscard]] Result<Path> topOf(const Path& gitDir) const {
    if (auto top = git_.text({"rev-parse", "--show-toplevel"})) {
      return *top;
    }
    // The repository is bare, or the folder is inside its git folder.
    T3_LET(bare, git_.text({"rev-parse", "--is-bare-repository"}));
    return bare == "false" && gitDir.filename() == ".git" ? gitDir.parent_path() : gitDir;
  }

  [[nodiscard]] Result<Names> lines(const Names& arguments) const {
    T3_LET(output, git_.text(arguments));
    return splitLines(output);
  }

  Runner git_;
};

} // namespace

std::unique_ptr<Backend> programBackend(Path folder) {
  return std::make_unique<ProgramBackend>(std::move(folder));
}

} // namespace t3::git
