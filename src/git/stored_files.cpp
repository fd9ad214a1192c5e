#include "stored_files.hpp"

#include "folders.hpp"
#include "index_file.hpp"
#include "sandbox/private_folder.hpp"
#include "workbench.hpp"

#include "t3/base/ranges.hpp"

#include <algorithm>
#include <cstdlib>

namespace t3::git {

bool StoredFile::isSubmodule() const {
  return mode == submoduleMode;
}

std::uint32_t permissionsFor(std::uint32_t mode, std::uint32_t before) {
  return mode == executableMode ? before | ((before & 0444U) >> 2U) : before & ~0111U;
}

const StoredFile* fileAt(const FileTable& files, const std::string& path) {
  const auto found = files.find(path);
  return found == files.end() ? nullptr : &found->second;
}

void setFile(FileTable& files, const std::string& path, const StoredFile* file) {
  if (file != nullptr) {
    files[path] = *file;
  } else {
    files.erase(path);
  }
}

bool sameContent(const StoredFile* one, const StoredFile* other) {
  return one == nullptr || other == nullptr ? one == other
                                            : std::tie(one->mode, one->id, one->raw, one->edits) ==
                                                  std::tie(other->mode, other->id, other->raw, other->edits);
}

Names differingPaths(const FileTable& one, const FileTable& other) {
  Names paths;
  for (const auto& [path, file] : one) {
    if (const StoredFile* twin = fileAt(other, path); twin == nullptr || *twin != file) {
      paths.push_back(path);
    }
  }
  for (const auto& [path, file] : other) {
    if (!one.contains(path)) {
      paths.push_back(path);
    }
  }
  std::ranges::sort(paths);
  return paths;
}

void forgetWorkingState(FileTable& files) {
  for (auto& [path, file] : files) {
    file.raw.clear();
    file.permissions.reset();
  }
}

Result<StoredFiles> readFiles(const Path& folder, const OptionalName& commit) {
  if (!commit) {
    return {};
  }
  T3_LET(snapshot, readSnapshot(folder, *commit));
  const SnapshotNotes& notes = snapshot.notes;
  // Each is "<mode> <type> <id>\t<path>".
  T3_LET(entries, quietlyIn(folder).fields({"ls-tree", "-r", "-z", "--full-tree", snapshot.tree}));
  StoredFiles stored{.head = snapshot.head, .leftOut = notes.leftOut, .folders = notes.folders};
  for (const std::string& entry : entries) {
    const std::size_t tab = entry.find('\t');
    const std::size_t id = entry.rfind(' ', tab) + 1;
    std::string path = entry.substr(tab + 1);
    StoredFile file{.mode = static_cast<std::uint32_t>(std::strtoul(entry.c_str(), nullptr, 8)),
                    .id = entry.substr(id, tab - id),
                    .raw = valueIn(notes.raw, path).value_or(""),
                    .edits = valueIn(notes.submodules, path).value_or(""),
                    .permissions = valueIn(notes.permissions, path)};
    file.permissions = file.permissions ? file.permissions : valueIn(notes.usualPermissions, file.mode);
    stored.files.emplace_hint(stored.files.end(), std::move(path), std::move(file));
  }
  return stored;
}

std::string indexInfo(const FileTable& files) {
  std::string info;
  for (const auto& [path, file] : files) {
    info += fmt::format("{:o} {}\t{}", file.mode, file.id, path) + '\0';
  }
  return info;
}

Result<std::string> writeTree(const Path& folder, const FileTable& files) {
  T3_LET(scratch, ScratchFolder::makeTemporary(folder));
  const Runner git = quietlyIn(folder).synced().onIndex(scratch.path() / "index");
  T3_TRY(git.run({"update-index", "-z", "--index-info"}, indexInfo(files)));
  // A partial clone would otherwise fetch every blob that it lacks.
  return git.text({"write-tree", "--missing-ok"});
}

Result<std::string> writeFiles(const Path& folder, const StoredFiles& stored) {
  SnapshotNotes notes{.leftOut = stored.leftOut, .folders = stored.folders};
  std::vector<std::tuple<const std::string*, std::uint32_t, std::uint32_t>> permissions;
  for (const auto& [path, file] : stored.files) {
    if (!file.raw.empty()) {
      notes.raw[path] = file.raw;
    }
    if (!file.edits.empty()) {
      notes.submodules[path] = file.edits;
    }
    if (file.permissions) {
      permissions.emplace_back(&path, file.mode, *file.permissions);
    }
  }
  notes.setPermissions(permissions);
  const Runner git = quietlyIn(folder).synced();
  T3_LET(tree, writeTree(folder, stored.files));
  T3_LET(holder, holdRawBlobs(git, notes));
  Names parents;
  for (const OptionalName& parent : {stored.head, holder}) {
    if (parent) {
      parents.push_back(*parent);
    }
  }
  return commitTree(git, tree, parents, notes.message());
}

std::optional<Path> submoduleAt(const Path& folder, const std::string& path) {
  const auto isRealAt = [&](const std::string& part) { return isRealFolder(folder / part); };
  if (!isRealAt(path) || !std::ranges::all_of(foldersAbove(path), isRealAt)) {
    return std::nullopt;
  }
  const auto outer = gitFoldersOf(folder);
  const auto inner = gitFoldersOf(folder / path);
  // A repository that a sandbox made may have been staged since, and git would run its filters.
  const bool isTrusted = outer && inner &&
                         (liesIn(inner->own, outer->own / "modules") ||
                          (outer->own == outer->shared && predatesSandbox(folder, path)));
  return isTrusted ? std::optional(folder / path) : std::nullopt;
}

Runner quietlyIn(const Path& folder) {
  const Runner git{.folder = folder,
                   .variables = {{"GIT_CEILING_DIRECTORIES", folder.parent_path().string()}}};
  return git.quiet();
}

} // namespace t3::git
