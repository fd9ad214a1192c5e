#include "library.hpp"
#include "names.hpp"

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
    git_strarray list{};
    const Handle<git_strarray, git_strarray_dispose> owner(&list);
    T3_TRY(check(git_remote_list(&list, repository_)));
    return Names(list.strings, list.strings + list.count);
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

  [[nodiscard]] Result<> createRef(const std::string& ref, const std::string& commit,
                                   const std::string& message) const override {
    git_oid id{};
    T3_TRY(check(git_oid_fromstr(&id, commit.c_str())));
    // A transaction holds the ref's lock, and writes the log before the ref.
    Handle<git_transaction, git_transaction_free> change;
    T3_TRY(check(git_transaction_new(Into(change), repository_)));
    T3_TRY(check(git_transaction_lock_ref(change.get(), ref.c_str())));
    if (git_oid existing{}; git_reference_name_to_id(&existing, repository_, ref.c_str()) != GIT_ENOTFOUND) {
      return invalid("{} exists.", shown(ref));
    }
    T3_LET(log, logWith(ref, id, message));
    T3_TRY(check(git_transaction_set_reflog(change.get(), ref.c_str(), log.get())));
    T3_TRY(check(git_transaction_set_target(change.get(), ref.c_str(), &id, nullptr, message.c_str())));
    return check(git_transaction_commit(change.get()));
  }

  [[nodiscard]] Result<> deleteRef(const std::string& ref, const std::string& commit) const override {
    ReferenceHandle found;
    T3_TRY(check(git_reference_lookup(Into(found), repository_, ref.c_str())));
    const git_oid* target = git_reference_target(found.get());
    if (target == nullptr || git_oid_streq(target, commit.c_str()) != 0) {
      return invalid("{} has moved.", shown(ref));
    }
    return check(git_reference_delete(found.get()));
  }

  [[nodiscard]] Result<> addWorktree(const Path& path, const std::string& branch) const override {
    ReferenceHandle ref;
    T3_TRY(check(git_reference_lookup(Into(ref), repository_, (branchPrefix + branch).c_str())));
    git_worktree_add_options options{};
    T3_TRY(check(git_worktree_add_options_init(&options, GIT_WORKTREE_ADD_OPTIONS_VERSION)));
    options.ref = ref.get();
    options.checkout_options.checkout_strategy = GIT_CHECKOUT_FORCE;
    Handle<git_worktree, git_worktree_free> made;
    return check(git_worktree_add(Into(made), repository_, freeEntry(path).c_str(), path.c_str(), &options));
  }

private:
  [[nodiscard]] Result<ReflogHandle> logWith(const std::string& ref, const git_oid& id,
                                             const std::string& message) const {
    Handle<git_signature, git_signature_free> signature;
    T3_TRY(check(git_signature_now(Into(signature), "t3", "t3@localhost")));
    ReflogHandle log;
    T3_TRY(check(git_reflog_read(Into(log), repository_, ref.c_str())));
    T3_TRY(check(git_reflog_append(log.get(), &id, signature.get(), message.c_str())));
    return log;
  }

  [[nodiscard]] std::string freeEntry(const Path& worktree) const {
    const Path entries = Path(git_repository_commondir(repository_)) / "worktrees";
    std::string name = entryStem(worktree);
    for (int number = 1; pathExists(entries / name); ++number) {
      name = entryStem(worktree) + std::to_string(number);
    }
    return name;
  }

  git_repository* repository_;
};

} // namespace

std::unique_ptr<Backend> libraryBackend(git_repository* repository) {
  return std::make_unique<LibraryBackend>(repository);
}

} // namespace t3::git
