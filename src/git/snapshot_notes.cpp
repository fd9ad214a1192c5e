#include "snapshot_notes.hpp"

#include "names.hpp"
#include "repository.hpp"
#include "workbench.hpp"

#include "t3/base/form.hpp"
#include "t3/base/text.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>

namespace t3::git {
namespace {

constexpr std::string_view snapshotSubject = "t3 snapshot";

std::uint32_t octal(const std::string& text) {
  return static_cast<std::uint32_t>(std::strtoul(text.c_str(), nullptr, 8));
}

void readNote(const std::string& line, SnapshotNotes& notes) {
  const std::string kind = line.substr(0, line.find(": "));
  const std::string rest = after(kind + ": ", line).value_or("");
  const std::string value = rest.substr(0, rest.find(' '));
  const std::string name = percentDecode(after(value + " ", rest).value_or(""));
  if (kind == "Left-out") {
    notes.leftOut.insert(rest);
  } else if (kind == "Usual-permissions") {
    notes.usualPermissions[octal(name)] = octal(value) & ALLPERMS;
  } else if (kind == "Permissions") {
    notes.permissions[name] = octal(value) & ALLPERMS;
  } else if (kind == "Folder") {
    notes.folders[name] = octal(value) & ALLPERMS;
  } else if (kind == "Raw") {
    notes.raw[name] = value;
  } else if (kind == "Submodule") {
    notes.submodules[name] = value;
  }
}

/// Most turns change nothing, and then no process need be started.
Result<std::string> commitText(const Path& folder, const std::string& commit) {
  const RepositoryHandle library = openIfLibraryCanRead(folder);
  Handle<git_commit, git_commit_free> found;
  if (git_oid id{}; library && commit.size() == GIT_OID_HEXSZ && git_oid_fromstr(&id, commit.c_str()) == 0 &&
                    git_commit_lookup(Into(found), library.get(), &id) == 0) {
    return fmt::format("{}\n{}", git_commit_raw_header(found.get()), git_commit_message_raw(found.get()));
  }
  return Runner{.folder = folder}.bytes({"cat-file", "--end-of-options", "commit", commit});
}

} // namespace

// Two odd names may share one, which at worst keeps a file.
std::string leftOutName(const std::string& path) {
  std::string name = cleanUtf8(path);
  std::ranges::replace(name, '\n', '?');
  return name;
}

bool SnapshotNotes::leavesOut(const std::string& path) const {
  const auto isListed = [&](const std::string& name) { return leftOut.contains(leftOutName(name)); };
  return isListed(path) || std::ranges::any_of(foldersAbove(path), isListed);
}

void SnapshotNotes::setPermissions(
    const std::vector<std::tuple<const std::string*, std::uint32_t, std::uint32_t>>& files) {
  std::map<std::uint32_t, std::map<std::uint32_t, std::size_t>> counts;
  for (const auto& [path, mode, bits] : files) {
    ++counts[mode][bits];
  }
  for (const auto& [mode, byBits] : counts) {
    usualPermissions[mode] =
        std::ranges::max_element(byBits, {}, [](const auto& each) { return each.second; })->first;
  }
  for (const auto& [path, mode, bits] : files) {
    if (bits != usualPermissions[mode]) {
      permissions[*path] = bits;
    }
  }
}

std::string SnapshotNotes::message() const {
  std::string lines;
  for (const std::string& name : leftOut) {
    lines += "Left-out: " + name + "\n";
  }
  for (const auto& [mode, bits] : usualPermissions) {
    lines += fmt::format("Usual-permissions: {:o} {:o}\n", bits, mode);
  }
  for (const auto& [path, bits] : permissions) {
    lines += fmt::format("Permissions: {:o} {}\n", bits, percentEncode(path));
  }
  for (const auto& [path, bits] : folders) {
    lines += fmt::format("Folder: {:o} {}\n", bits, percentEncode(path));
  }
  for (const auto& [path, blob] : raw) {
    lines += fmt::format("Raw: {} {}\n", blob, percentEncode(path));
  }
  for (const auto& [path, commit] : submodules) {
    lines += fmt::format("Submodule: {} {}\n", commit, percentEncode(path));
  }
  return fmt::format("{}\n{}{}", snapshotSubject, lines.empty() ? "" : "\n", lines);
}

Result<SnapshotCommit> readSnapshot(const Path& folder, const std::string& commit) {
  T3_LET(text, commitText(folder, commit));
  const std::size_t end = std::min(text.find("\n\n"), text.size());
  SnapshotCommit snapshot;
  Names parents;
  for (const std::string& line : splitLines(text.substr(0, end))) {
    snapshot.tree = after("tree ", line).value_or(snapshot.tree);
    if (auto parent = after("parent ", line)) {
      parents.push_back(std::move(*parent));
    } else if (line.starts_with("author ")) {
      snapshot.time = std::strtoll(line.c_str() + line.rfind('>') + 1, nullptr, 10);
    }
  }
  const Names lines = splitLines(text.substr(std::min(end + 2, text.size())));
  if (lines.empty() || lines.front() != snapshotSubject) {
    snapshot.head = commit;
    return snapshot;
  }
  for (const std::string& line : lines) {
    readNote(line, snapshot.notes);
  }
  if (parents.size() > (snapshot.notes.raw.empty() ? 0U : 1U)) {
    snapshot.head = parents.front();
  }
  return snapshot;
}

Result<OptionalName> holdRawBlobs(const Runner& git, const SnapshotNotes& notes) {
  if (notes.raw.empty()) {
    return std::nullopt;
  }
  std::set<std::string> entries;
  for (const auto& [path, blob] : notes.raw) {
    entries.insert(fmt::format("100644 blob {0}\t{0}\n", blob));
  }
  T3_LET(tree, git.synced().text({"mktree"}, fmt::format("{}", fmt::join(entries, ""))));
  return commitTree(git.synced(), tree, {}, "t3: raw files");
}

} // namespace t3::git
