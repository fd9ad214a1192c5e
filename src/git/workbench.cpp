#include "workbench.hpp"

#include <cstdlib>

namespace t3::git {
namespace {

/// The folder that a file such as .git names after `label`, or else `otherwise`.
Path folderNamedIn(const Path& file, std::string_view label, const Path& otherwise) {
  std::string text = isFolder(file) ? "" : readFile(file, 8192).value_or("");
  text.erase(text.find_last_not_of("\r\n") + 1);
  return text.empty() || !text.starts_with(label) ? otherwise
                                                  : realPath(file.parent_path() / text.substr(label.size()));
}

} // namespace

Result<ScratchFolder> ScratchFolder::makeTemporary(const Path& otherwise) {
  std::error_code problem;
  const Path temporary = fs::temp_directory_path(problem);
  const Path parent = problem ? otherwise : realPath(temporary);
  std::string name = (parent / ".t3-scratch-XXXXXX").string();
  if (mkdtemp(name.data()) == nullptr) {
    return systemFailure("Cannot make a folder in " + parent.string());
  }
  return ScratchFolder(name);
}

std::optional<GitFolders> gitFoldersOf(const Path& top) {
  const Path real = realPath(top);
  const Path own = folderNamedIn(real / ".git", "gitdir: ", real / ".git");
  return pathExists(own / "HEAD") ? std::optional(GitFolders{own, folderNamedIn(own / "commondir", "", own)})
                                  : std::nullopt;
}

Result<Workbench> Workbench::open(const Path& top) {
  const auto folders = gitFoldersOf(top);
  if (!folders) {
    return invalid("{} is not the top of a git checkout. Check that it was not moved or removed.",
                   top.string());
  }
  T3_LET(scratch, ScratchFolder::makeTemporary(folders->own));
  return Workbench{.top = realPath(top),
                   .gitDir = folders->own,
                   .commonDir = folders->shared,
                   .scratch = std::move(scratch)};
}

Runner Workbench::runner() const {
  // These keep the index a plain list. The last would refuse a file for its line ends.
  const Runner git{.folder = top,
                   .settings = {"core.splitIndex=false", "index.sparse=false", "core.sparseCheckout=false",
                                "core.untrackedCache=false", "core.safecrlf=false"},
                   .variables = {{"GIT_INDEX_FILE", indexFile().string()},
                                 {"GIT_CEILING_DIRECTORIES", top.parent_path().string()}},
                   .timeout = std::chrono::minutes(10),
                   .maxOutputBytes = 64U << 20U};
  return git.quiet();
}

Names foldersAbove(const std::string& path) {
  Names folders;
  for (std::size_t end = path.find('/'); end != std::string::npos; end = path.find('/', end + 1)) {
    folders.push_back(path.substr(0, end));
  }
  return folders;
}

bool isNamed(std::string_view path, std::string_view name) {
  return path.substr(path.rfind('/') + 1) == name;
}

} // namespace t3::git
