#include "library.hpp"
#include "names.hpp"

#include <set>

namespace t3::git {
namespace {

using ReflogHandle = Handle<git_reflog, git_reflog_free>;

class LibraryBackend final : public Backend {
public:
  explicit LibraryBackend(git_repository* repository) : repository_(repository) {}

  [[nodiscard]] Result<std::optional<Checkout>> checkout() const override {
    if (repository_ == nullptr) {
      return std::nullopt;
    }
    T3_LET(head, symbolicTarget("HEAD"));
    const char* top = git_repository_workdir(repository_);
    return Checkout{.top = realPath(top == nullptr ? git_repository_path(repository_) : top),
                    .commonDir = realPath(git_repository_commondir(repository_)),
                    .branch = after(branchPrefix, head),
                    .linked = git_repository_is_worktree(repository_) != 0};
  }

  [[nodiscard]] Result<Names> remotes() const override {
    T3_LET(settings, settingsOf(repository_));
    std::set<std::string> names;
    for (const Setting& setting : settings) {
      const OptionalName rest = after("remote.", setting.key);
      if (rest && (rest->ends_with(".url") || rest->ends_with(".pushurl"))) {
        names.insert(rest->substr(0, rest->rfind('.')));
      }
    }
    return Names(names.begin(), names.end());
  }

  [[nodiscard]] Result<Names> branchRefs() const override {
    Names refs;
    const auto add = [](const char* name, void* found) {
      static_cast<Names*>(found)->emplace_back(name);
      return 0;
    };
    T3_TRY(check(git_reference_foreach_glob(repository_, "refs/heads/*", add, &refs)));
    return refs;
  }

  [[nodiscard]] Result<OptionalName> symbolicTarget(const std::string& ref) const override {
    ReferenceHandle found;
    const int code = git_reference_lookup(Into(found), repository_, ref.c_str());
    if (code == GIT_ENOTFOUND) {
      return std::nullopt;
    }
    T3_TRY(check(code));
    const char* target = git_reference_symbolic_target(found.get());
    return target == nullptr ? OptionalName() : target;
  }

  [[nodiscard]] Result<OptionalName> commitOf(const std::string& revision) const override {
    // A missing ref would be tried against the regular expression for `git describe`.
    ReferenceHandle ref;
    if (revision.starts_with("refs/") &&
        git_reference_lookup(Into(ref), repository_, revision.c_str()) == GIT_ENOTFOUND) {
      return std::nullopt;
    }
    ObjectHandle commit;
    const int code = git_revparse_single(Into(commit), repository_, (revision + "^{commit}").c_str());
    // Any other revision may be in a syntax that only git knows.
    if (code == GIT_ENOTFOUND && revision.starts_with("refs/")) {
      return std::nullopt;
    }
    T3_TRY(check(code));
    return git_oid_tostr_s(git_object_id(commit.get()));
  }

  [[nodiscard]] Result<Names> reflogMessages(const std::string& ref) const override {
    Names messages;
    // Reading a missing log would create it.
    if (git_reference_has_log(repository_, ref.c_str()) == 0) {
      return messages;
    }
    ReflogHandle log;
    T3_TRY(check(git_reflog_read(Into(log), repository_, ref.c_str())));
    for (std::size_t index = 0; index < git_reflog_entrycount(log.get()); ++index) {
      const char* message = git_reflog_entry_message(git_reflog_entry_byindex(log.get(), index));
      messages.emplace_back(message == nullptr ? "" : message);
    }
    return messages;
  }

private:
  git_repository* repository_;
};

} // namespace

std::unique_ptr<Backend> libraryBackend(git_repository* repository) {
  return std::make_unique<LibraryBackend>(repository);
}

} // namespace t3::git
