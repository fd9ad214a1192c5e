#include "file_swap.hpp"

#include "names.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <iterator>

namespace t3::git {
namespace {

namespace fs = std::filesystem;
using Type = fs::file_type;

Type typeOf(const Path& path) {
  std::error_code ignored;
  return fs::symlink_status(path, ignored).type();
}

bool holdsOnlyFolders(const Path& folder) {
  std::error_code problem;
  for (fs::recursive_directory_iterator at(folder, problem); at != fs::recursive_directory_iterator();
       at.increment(problem)) {
    if (typeOf(at->path()) != Type::directory) {
      return false;
    }
  }
  return !problem;
}

/// Any two folders are alike: a staged one stands for a submodule, whose files are its own affair.
bool areAlike(const Path& first, const Path& second) {
  const Type type = typeOf(first);
  if (type != typeOf(second)) {
    return false;
  }
  if (std::error_code problem; type == Type::symlink) {
    return fs::read_symlink(first, problem) == fs::read_symlink(second, problem) && !problem;
  }
  if (type != Type::regular) {
    return type == Type::directory;
  }
  using Bytes = std::istreambuf_iterator<char>;
  std::ifstream one(first, std::ios::binary);
  std::ifstream other(second, std::ios::binary);
  return one && other && std::equal(Bytes(one), Bytes(), Bytes(other), Bytes());
}

std::unexpected<Error> inTheWay(const std::string& path) {
  return invalid(
      "{} is in the way, and no snapshot has it, as it is ignored or was left out. Move it away and "
      "try again.",
      shown(path));
}

} // namespace

Result<FileSwap> FileSwap::begin(const Path& top) {
  // Only here is it sure to be on the files' own file system. It ignores itself, in case of a crash.
  T3_LET(folder, ScratchFolder::make(top));
  T3_TRY(replaceFile(folder.path() / ".gitignore", "*\n", Durability::Unsynced));
  return FileSwap(top, std::move(folder));
}

bool FileSwap::has(const std::string& path) const {
  const auto isRealFolder = [&](const std::string& folder) {
    return typeOf(top_ / folder) == Type::directory;
  };
  return std::ranges::all_of(foldersAbove(path), isRealFolder) && typeOf(top_ / path) != Type::not_found;
}

Result<> FileSwap::remove(const std::string& path) {
  if (!has(path) || (typeOf(top_ / path) == Type::directory && !holdsOnlyFolders(top_ / path))) {
    return {};
  }
  removed_.push_back(path);
  return setAside(path);
}

Result<> FileSwap::place(const std::string& path) {
  T3_TRY(makeFoldersAbove(path));
  const Path staged = staging() / path;
  const Path target = top_ / path;
  if (const Type type = typeOf(target); type != Type::not_found) {
    if (areAlike(staged, target)) {
      return {};
    }
    if (type != Type::directory || !holdsOnlyFolders(target)) {
      return inTheWay(path);
    }
    T3_TRY(setAside(path));
  }
  return move(staged, target);
}

void FileSwap::finish() const {
  for (const std::string& path : removed_) {
    // A symlink may have taken a folder's place.
    Names folders = foldersAbove(path);
    while (!folders.empty() && (!has(folders.back()) || rmdir((top_ / folders.back()).c_str()) == 0)) {
      folders.pop_back();
    }
  }
}

Error FileSwap::undo(const Error& cause) {
  bool whole = true;
  for (; !steps_.empty(); steps_.pop_back()) {
    const auto& [from, to] = steps_.back();
    if (from.empty()) {
      rmdir(to.c_str());
    } else if (std::rename(to.c_str(), from.c_str()) != 0) {
      whole = false;
    }
  }
  if (whole) {
    return {cause.code, cause.message + " No file was changed."};
  }
  const std::string kept = folder_.path().string();
  folder_.keep();
  return {cause.code,
          fmt::format("{} Some files could not be put back, and are in {}.", cause.message, kept)};
}

Result<> FileSwap::move(const Path& from, const Path& to) {
  if (std::rename(from.c_str(), to.c_str()) != 0) {
    return systemFailure(fmt::format("Cannot move {} to {}", shown(from.string()), shown(to.string())));
  }
  steps_.push_back({.from = from, .to = to});
  return {};
}

Result<> FileSwap::setAside(const std::string& path) {
  return move(top_ / path, folder_.path() / fmt::format("old-{}", steps_.size()));
}

Result<> FileSwap::makeFoldersAbove(const std::string& path) {
  for (const std::string& name : foldersAbove(path)) {
    const Path folder = top_ / name;
    const Type type = typeOf(folder);
    if (type == Type::directory) {
      continue;
    }
    if (type != Type::not_found) {
      return inTheWay(name);
    }
    if (mkdir(folder.c_str(), 0777) != 0) {
      return systemFailure("Cannot make the folder " + shown(name));
    }
    steps_.push_back({.to = folder});
  }
  return {};
}

} // namespace t3::git
