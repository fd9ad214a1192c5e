#include "commit_writer.hpp"

#include "names.hpp"
#include "object_sync.hpp"
#include "repository.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <iterator>

namespace t3::git {
namespace {

constexpr const char* authorName = "t3";
constexpr const char* authorEmail = "t3@localhost";

/// Stores objects with libgit2, and notes which of them are new.
struct ObjectStore {
  Handle<git_odb, git_odb_free> objects;
  Names* written;

  [[nodiscard]] Result<git_oid> put(const std::string& content, git_object_t type) const {
    git_oid id{};
    T3_TRY(check(git_odb_hash(&id, content.data(), content.size(), type)));
    if (git_odb_exists_ext(objects.get(), &id, GIT_ODB_LOOKUP_NO_REFRESH) == 0) {
      written->emplace_back(git_oid_tostr_s(&id));
    }
    // For an object that exists this renews its date, which keeps a running git gc from pruning it.
    T3_TRY(check(git_odb_write(&id, objects.get(), content.data(), content.size(), type)));
    return id;
  }

  /// The tree of `folder`, which is empty or ends with a slash. Moves `at` past the entries in it.
  Result<git_oid> putTree(const IndexEntry*& at, const IndexEntry* end, const std::string& folder) const {
    std::string content;
    const auto add = [&](std::uint32_t mode, const char* name, std::size_t length, const void* id) {
      std::array<char, 12> digits{};
      content.append(digits.data(), std::to_chars(digits.begin(), digits.end(), mode, 8).ptr - digits.data());
      content.append(" ")
          .append(name, length)
          .append(1, '\0')
          .append(static_cast<const char*>(id), sha1Bytes);
    };
    // An index and a tree sort their entries alike.
    while (at != end && std::strncmp(at->path.c_str(), folder.c_str(), folder.size()) == 0) {
      const char* path = at->path.c_str();
      const char* name = path + folder.size();
      if (const char* slash = std::strchr(name, '/')) {
        T3_LET(tree, putTree(at, end, std::string(path, slash + 1)));
        add(GIT_FILEMODE_TREE, name, slash - name, tree.id);
      } else {
        add(at->mode, name, std::strlen(name), at->id.data());
        ++at;
      }
    }
    return put(content, GIT_OBJECT_TREE);
  }
};

/// libgit2 would not give new objects the permissions that this setting asks for.
bool isShared(git_repository* repository) {
  Handle<git_config, git_config_free> config;
  if (git_repository_config_snapshot(Into(config), repository) != 0) {
    return true;
  }
  const char* value = nullptr;
  return git_config_get_string(&value, config.get(), "core.sharedRepository") != GIT_ENOTFOUND;
}

} // namespace

Result<CommitWriter> CommitWriter::open(const Workbench& bench) {
  CommitWriter writer(bench);
  if (!writer.startLibrary()) {
    T3_TRY(writer.startProgram());
  }
  return writer;
}

bool CommitWriter::startLibrary() {
  RepositoryHandle opened = openIfLibraryCanRead(bench_->top);
  const char* top = opened ? git_repository_workdir(opened.get()) : nullptr;
  if (top == nullptr || realPath(top) != bench_->top || isShared(opened.get())) {
    return false;
  }
  if (git_oid head{}; git_reference_name_to_id(&head, opened.get(), "HEAD") == 0) {
    head_ = git_oid_tostr_s(&head);
  } else if (git_repository_head_unborn(opened.get()) != 1) {
    return false;
  }
  library_ = std::move(opened);
  return true;
}

Result<> CommitWriter::startProgram() {
  // It exits with 1 when there is no commit yet.
  const Names question{"rev-parse", "--is-inside-work-tree", "--show-object-format", "--quiet", "--verify",
                       "HEAD"};
  T3_LET(finished, bench_->runner().finish(question, "", 1));
  const Names lines = splitLines(finished.output);
  if (lines.size() < 2) {
    return gitFailure(finished);
  }
  if (lines[0] != "true") {
    return invalid("{} has no working files. Use a worktree of it.", bench_->top.string());
  }
  idBytes_ = lines[1] == "sha256" ? sha256Bytes : sha1Bytes;
  head_ = lines.size() > 2 ? OptionalName(lines[2]) : std::nullopt;
  return {};
}

Names CommitWriter::parentsOf(const Draft& draft) const {
  Names parents;
  for (const OptionalName& parent : {head_, draft.secondParent}) {
    if (parent) {
      parents.push_back(*parent);
    }
  }
  return parents;
}

Result<OptionalName> CommitWriter::write(const IndexEntries& entries, const Draft& draft,
                                         Names newBlobs) const {
  Names unsynced = std::move(newBlobs);
  Result<OptionalName> commit;
  if (library_) {
    commit = writeWithLibrary(entries, draft, unsynced);
  }
  if (!library_ || !commit) {
    commit = writeWithProgram(entries, draft, unsynced);
  }
  if (commit) {
    T3_TRY(syncObjects(bench_->commonDir, unsynced));
  }
  return commit;
}

Result<OptionalName> CommitWriter::writeWithLibrary(const IndexEntries& entries, const Draft& draft,
                                                    Names& written) const {
  ObjectStore store{.written = &written};
  T3_TRY(check(git_repository_odb(Into(store.objects), library_.get())));
  const IndexEntry* first = entries.data();
  T3_LET(tree, store.putTree(first, first + entries.size(), ""));
  if (draft.unlessTree == git_oid_tostr_s(&tree)) {
    return std::nullopt;
  }
  std::string text = fmt::format("tree {}\n", git_oid_tostr_s(&tree));
  for (const std::string& parent : parentsOf(draft)) {
    text += "parent " + parent + "\n";
  }
  const std::string author = fmt::format("{} <{}> {} +0000", authorName, authorEmail, draft.time);
  T3_LET(commit, store.put(fmt::format("{0}author {1}\ncommitter {1}\n\n{2}", text, author, draft.message),
                           GIT_OBJECT_COMMIT));
  return git_oid_tostr_s(&commit);
}

Result<OptionalName> CommitWriter::writeWithProgram(const IndexEntries& entries, const Draft& draft,
                                                    Names& written) const {
  T3_TRY(replaceFile(bench_->indexFile(), formatIndex(entries, idBytes_), Durability::Unsynced));
  Runner git = bench_->runner().with({"i18n.commitEncoding=UTF-8"});
  for (const std::string role : {"GIT_AUTHOR_", "GIT_COMMITTER_"}) {
    git.variables.insert({{role + "NAME", authorName},
                          {role + "EMAIL", authorEmail},
                          {role + "DATE", fmt::format("@{} +0000", draft.time)}});
  }
  // A partial clone would otherwise fetch every blob that it lacks.
  T3_LET(tree, git.text({"write-tree", "--missing-ok"}));
  if (tree == draft.unlessTree) {
    return std::nullopt;
  }
  Names arguments{"commit-tree", "--no-gpg-sign", tree};
  for (const std::string& parent : parentsOf(draft)) {
    arguments.insert(arguments.end(), {"-p", parent});
  }
  T3_LET(commit, git.text(arguments, draft.message));
  arguments = {"rev-list",           "--objects",           "--no-object-names",
               "--filter=blob:none", "--missing=allow-any", commit};
  if (head_) {
    arguments.push_back("^" + *head_);
  }
  arguments.emplace_back("--");
  T3_LET(ids, bench_->git(arguments));
  std::ranges::move(splitLines(ids), std::back_inserter(written));
  return std::move(commit);
}

} // namespace t3::git
