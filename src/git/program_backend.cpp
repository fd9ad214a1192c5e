#include "names.hpp"
#include "program.hpp"
#include "runner.hpp"

namespace t3::git {
namespace {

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
    return runner().lookUp({"symbolic-ref", "--quiet", "--", ref});
  }

  [[nodiscard]] Result<OptionalName> commitOf(const std::string& revision) const override {
    return runner().commitOf(revision);
  }

  [[nodiscard]] Result<Names> reflogMessages(const std::string& ref) const override {
    return lines({"log", "--walk-reflogs", "--no-show-signature", "--format=%gs", ref, "--"});
  }

private:
  [[nodiscard]] Runner runner() const { return {.folder = folder_, .timeout = localTimeout}; }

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

  Path folder_;
};

} // namespace

std::unique_ptr<Backend> programBackend(Path folder) {
  return std::make_unique<ProgramBackend>(std::move(folder));
}

} // namespace t3::git
