#pragma once

// Ownership and errors for libgit2.
// Version 1.5 leaks 20 KB each time that one of its regular expressions does not match, so no call may use
// one.

#include "backend.hpp"

#include <git2.h>

namespace t3::git {

template <auto release>
struct Release {
  void operator()(auto* held) const { release(held); }
};

template <class T, auto release>
using Handle = std::unique_ptr<T, Release<release>>;

using RepositoryHandle = Handle<git_repository, git_repository_free>;
using ReferenceHandle = Handle<git_reference, git_reference_free>;
using ObjectHandle = Handle<git_object, git_object_free>;
using TreeHandle = Handle<git_tree, git_tree_free>;

/// Stands in for a function's out-parameter, and hands the value to the handle after the call.
template <class H>
class Into {
public:
  explicit Into(H& handle) : handle_(&handle) {}
  Into(const Into&) = delete;
  Into& operator=(const Into&) = delete;
  ~Into() { handle_->reset(value_); }

  operator typename H::pointer *() { return &value_; }

private:
  H* handle_;
  typename H::pointer value_ = nullptr;
};

/// Turns a return code into a result.
Result<> check(int code);

/// Null if the folder is in no repository; fails for one that may have extensions. Starts libgit2 on first
/// use, as that takes milliseconds.
Result<RepositoryHandle> openWithLibrary(const Path& folder);

struct Setting {
  std::string key;
  bool isOff = false;
};

/// Those of every level and included file.
Result<std::vector<Setting>> settingsOf(git_repository* repository);

/// Null if the revision names no tree or commit.
TreeHandle treeOf(git_repository* repository, const std::string& revision);

/// `repository` must outlive the back end. Null stands for a folder that is in no repository.
std::unique_ptr<Backend> libraryBackend(git_repository* repository);

/// Whether git would take the environment variable for true.
bool variableIsTrue(const char* name);

} // namespace t3::git
