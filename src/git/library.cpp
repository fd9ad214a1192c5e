#include "library.hpp"

#include <cstdlib>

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
  RepositoryHandle repository;
  const int code = git_repository_open_ext(Into(repository), folder.c_str(), 0, nullptr);
  if (code != GIT_ENOTFOUND) {
    T3_TRY(check(code));
  }
  return repository;
}

TreeHandle treeOf(git_repository* repository, const std::string& revision) {
  git_object* tree = nullptr;
  git_revparse_single(&tree, repository, (revision + "^{tree}").c_str());
  return TreeHandle(reinterpret_cast<git_tree*>(tree));
}

bool variableIsTrue(const char* name) {
  const char* value = std::getenv(name);
  int flag = 0;
  return value != nullptr && git_config_parse_bool(&flag, value) == 0 && flag != 0;
}

} // namespace t3::git
