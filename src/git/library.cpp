#include "library.hpp"

#include "t3/base/text.hpp"

namespace t3::git {
namespace {

struct Library {
  int started = git_libgit2_init();

  Library() {
    // git obeys this variable and libgit2 does not.
    if (variableIsTrue("GIT_CONFIG_NOSYSTEM")) {
      git_libgit2_opts(GIT_OPT_SET_SEARCH_PATH, GIT_CONFIG_LEVEL_SYSTEM, "");
    }
  }
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  ~Library() { git_libgit2_shutdown(); }
};

using ConfigHandle = Handle<git_config, git_config_free>;

/// Opening such a repository searches its settings with a regular expression.
bool allowsExtensions(const Path& folder) {
  git_buf found{};
  const Handle<git_buf, git_buf_dispose> owner(&found);
  if (git_repository_discover(&found, folder.c_str(), 0, nullptr) != 0) {
    return false;
  }
  const Path own = found.ptr;
  const Path file = own / trim(readFile(own / "commondir", 8192).value_or(".")) / "config";
  ConfigHandle config;
  std::int32_t version = 0;
  const int opened = git_config_open_ondisk(Into(config), file.c_str());
  return opened == 0 && git_config_get_int32(&version, config.get(), "core.repositoryformatversion") == 0 &&
         version > 0;
}

} // namespace

Result<> check(int code) {
  if (code >= 0) {
    return {};
  }
  const git_error* error = git_error_last();
  return fail(ErrorCode::Internal, "libgit2 failed: {}.",
              error == nullptr ? "no reason given" : error->message);
}

Result<RepositoryHandle> openWithLibrary(const Path& folder) {
  static const Library library;
  T3_TRY(check(library.started));
  if (allowsExtensions(folder)) {
    return fail(ErrorCode::Unavailable, "Only git reads a repository that may have extensions.");
  }
  RepositoryHandle repository;
  const int code = git_repository_open_ext(Into(repository), folder.c_str(), 0, nullptr);
  if (code != GIT_ENOTFOUND) {
    T3_TRY(check(code));
  }
  return repository;
}

Result<std::vector<Setting>> settingsOf(git_repository* repository) {
  const auto add = [](const git_config_entry* entry, void* all) {
    int on = 1;
    const bool off = entry->value != nullptr && git_config_parse_bool(&on, entry->value) == 0 && on == 0;
    static_cast<std::vector<Setting>*>(all)->push_back({entry->name, off});
    return 0;
  };
  ConfigHandle config;
  std::vector<Setting> settings;
  T3_TRY(check(git_repository_config_snapshot(Into(config), repository)));
  T3_TRY(check(git_config_foreach(config.get(), add, &settings)));
  return settings;
}

TreeHandle treeOf(git_repository* repository, const std::string& revision) {
  git_object* tree = nullptr;
  git_revparse_single(&tree, repository, (revision + "^{tree}").c_str());
  return TreeHandle(reinterpret_cast<git_tree*>(tree));
}

bool variableIsTrue(const char* name) {
  int flag = 0;
  return git_config_parse_bool(&flag, ownVariable(name).c_str()) == 0 && flag != 0;
}

} // namespace t3::git
