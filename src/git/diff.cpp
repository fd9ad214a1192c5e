#include "names.hpp"
#include "repository.hpp"
#include "runner.hpp"
#include "stored_files.hpp"
#include "workbench.hpp"

#include "t3/base/text.hpp"
#include "t3/git/file_diff.hpp"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <map>
#include <numeric>

namespace t3::git {
namespace {

/// Most turns change nothing, and then no process need be started. False also when it cannot be told.
bool hasSameTrees(const Path& repository, const Range& range) {
  const RepositoryHandle library = openIfLibraryCanRead(repository);
  const TreeHandle from = library ? treeOf(library.get(), range.from) : nullptr;
  const TreeHandle to = from ? treeOf(library.get(), range.to) : nullptr;
  return to && git_oid_equal(git_tree_id(from.get()), git_tree_id(to.get())) != 0;
}

// diff-tree reads few of the user's settings. These two functions put those back to git's defaults.

Runner differIn(const Path& folder) {
  const Runner git{.folder = folder, .timeout = localTimeout, .maxOutputBytes = 64U << 20U};
  return git.quiet().with({"diff.suppressBlankEmpty=false", "core.quotePath=true", "core.abbrev=auto"});
}

Names diffArguments(const Range& range, const Names& format) {
  Names arguments{"diff-tree",
                  "-r",
                  "--find-renames",
                  "-l1000",
                  "--indent-heuristic",
                  "--no-color",
                  "--no-ext-diff",
                  "--no-textconv",
                  "--ignore-submodules=none"};
  arguments.insert(arguments.end(), format.begin(), format.end());
  if (range.ignoreWhitespace) {
    arguments.emplace_back("--ignore-all-space");
  }
  if (range.asText) {
    arguments.emplace_back("--text");
  }
  arguments.insert(arguments.end(), {"--end-of-options", range.from + "^{tree}", range.to + "^{tree}", "--",
                                     range.path.empty() ? ":/" : ":(top,literal)" + range.path});
  return arguments;
}

ChangeKind kindOf(char status) {
  switch (status) {
  case 'A':
    return ChangeKind::Added;
  case 'D':
    return ChangeKind::Deleted;
  case 'R':
    return ChangeKind::Renamed;
  default:
    return ChangeKind::Modified;
  }
}

/// The statuses come first, then the counts, which lack the files whose changes are all ignored.
std::vector<ChangedFile> parseChanges(const Names& fields) {
  std::map<std::string_view, ChangedFile> statuses;
  std::vector<ChangedFile> files;
  for (std::size_t at = 0; at < fields.size(); ++at) {
    const std::string& field = fields[at];
    if (field.starts_with(':')) {
      const ChangeKind kind = kindOf(field[field.rfind(' ') + 1]);
      at = std::min(at + (kind == ChangeKind::Renamed ? 2 : 1), fields.size() - 1);
      // The old and the new mode, then the old and the new id.
      const auto words = split(field, ' ');
      statuses[fields[at]] = {.kind = kind,
                              .oldPath = kind == ChangeKind::Renamed ? cleanUtf8(fields[at - 1]) : "",
                              .version = fmt::format("{} {}", words.at(1), words.at(3))};
      continue;
    }
    const std::size_t deletions = field.find('\t') + 1;
    std::string_view path = std::string_view(field).substr(field.find('\t', deletions) + 1);
    // A rename has its two paths in fields of their own.
    if (path.empty()) {
      at = std::min(at + 2, fields.size() - 1);
      path = fields[at];
    }
    ChangedFile& file = files.emplace_back(std::move(statuses[path]));
    file.path = cleanUtf8(path);
    file.additions = std::strtoll(field.c_str(), nullptr, 10);
    file.deletions = std::strtoll(field.c_str() + deletions, nullptr, 10);
  }
  return files;
}

/// A range in the checkout itself, or in one of its submodules.
struct Section {
  Path folder;
  /// From the top of the checkout. Empty, or with a slash at its end.
  std::string prefix;
  Range range;
};

Names diffArguments(const Section& section, const std::string& oldPath, const Names& format) {
  Names arguments = diffArguments(section.range, format);
  if (const auto inside = after(section.prefix, oldPath); inside && !inside->empty()) {
    arguments.push_back(":(top,literal)" + *inside);
  }
  return arguments;
}

bool mayHaveSubmodules(const Path& folder, const Range& range) {
  const auto hasEdits = [&](const std::string& commit) {
    const auto snapshot = readSnapshot(folder, commit);
    return snapshot && !snapshot->notes.submodules.empty();
  };
  return pathExists(folder / ".gitmodules") || hasEdits(range.from) || hasEdits(range.to);
}

Result<> addSections(Section section, std::vector<Section>& sections) {
  const auto [folder, prefix, range] = sections.emplace_back(std::move(section));
  if (!mayHaveSubmodules(folder, range)) {
    return {};
  }
  T3_LET(from, readFiles(folder, range.from));
  T3_LET(to, readFiles(folder, range.to));
  for (const auto& [path, file] : to.files) {
    const StoredFile* before = fileAt(from.files, path);
    const bool differs =
        file.isSubmodule() && before != nullptr && before->isSubmodule() && before->inside() != file.inside();
    const auto inner = differs ? submoduleAt(folder, path) : std::nullopt;
    const auto below = after(path + "/", range.path);
    const bool isAsked = below || range.path.empty() || liesIn(path, range.path);
    // A submodule that was cloned again lacks the commits that were made in it.
    if (inner && isAsked && readSnapshot(*inner, before->inside()) && readSnapshot(*inner, file.inside())) {
      T3_TRY(addSections(
          {*inner,
           prefix + path + "/",
           {before->inside(), file.inside(), range.ignoreWhitespace, below.value_or(""), range.asText}},
          sections));
    }
  }
  return {};
}

/// Those whose trees differ.
Result<std::vector<Section>> sectionsOf(const Path& folder, const Range& range) {
  std::vector<Section> sections;
  T3_TRY(addSections({folder, "", range}, sections));
  std::erase_if(sections, [](const Section& each) { return hasSameTrees(each.folder, each.range); });
  return sections;
}

/// One file's part of a patch that git has written to a file.
struct PatchPart {
  Path file;
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;
};

void addParts(const Path& file, std::vector<PatchPart>& parts) {
  constexpr std::string_view heading = "diff --git ";
  std::ifstream stream(file, std::ios::binary);
  std::uint64_t offset = 0;
  // Only the start of each line is held, since a line may be as long as a file.
  for (std::array<char, heading.size() + 1> start{}; stream.peek() != EOF;) {
    stream.get(start.data(), start.size());
    auto bytes = static_cast<std::uint64_t>(stream.gcount());
    stream.clear();
    bytes +=
        static_cast<std::uint64_t>(stream.ignore(std::numeric_limits<std::streamsize>::max(), '\n').gcount());
    if (offset == 0 || start.data() == heading) {
      parts.push_back({file, offset});
    }
    parts.back().bytes += bytes;
    offset += bytes;
  }
}

/// The small parts are whole, and the others share the room that is left.
Patch fit(const std::vector<PatchPart>& parts, std::size_t maxBytes) {
  std::vector<std::size_t> bySize(parts.size());
  std::iota(bySize.begin(), bySize.end(), 0);
  std::ranges::sort(bySize, {}, [&](std::size_t at) { return std::pair(parts[at].bytes, at); });
  Patch made;
  Names texts(parts.size());
  for (std::size_t room = maxBytes, left = parts.size(); const std::size_t at : bySize) {
    const PatchPart& part = parts[at];
    const std::size_t share = room / left--;
    std::string bytes(std::min<std::uint64_t>(part.bytes, share), '\0');
    std::ifstream(part.file, std::ios::binary)
        .seekg(static_cast<std::streamoff>(part.offset))
        .read(bytes.data(), std::ssize(bytes));
    std::string& text = texts[at] = cleanUtf8(bytes);
    if (part.bytes > share || text.size() > share) {
      text.resize(std::string_view(text).substr(0, share).rfind('\n') + 1);
      made.truncated = true;
    }
    room -= text.size();
  }
  for (const std::string& text : texts) {
    made.text += text;
  }
  return made;
}

} // namespace

Result<std::vector<ChangedFile>> changedFiles(const Path& folder, const Range& range) {
  return changedFiles(folder, range, "");
}

Result<std::vector<ChangedFile>> changedFiles(const Path& folder, const Range& range,
                                              const std::string& oldPath) {
  T3_LET(sections, sectionsOf(folder, range));
  std::vector<ChangedFile> files;
  for (const Section& section : sections) {
    T3_LET(fields,
           differIn(section.folder).fields(diffArguments(section, oldPath, {"-z", "--raw", "--numstat"})));
    for (ChangedFile& file : parseChanges(fields)) {
      file.path.insert(0, cleanUtf8(section.prefix));
      file.oldPath.insert(0, file.oldPath.empty() ? "" : cleanUtf8(section.prefix));
      files.push_back(std::move(file));
    }
  }
  return files;
}

Result<OptionalName> contentAt(const Path& folder, const std::string& commit, const std::string& path) {
  const Runner git = quietlyIn(folder);
  T3_LET(id, git.lookUp({"rev-parse", "--quiet", "--verify", commit + ":" + path}));
  if (!id) {
    return std::nullopt;
  }
  return git.bytes({"cat-file", "blob", *id});
}

Result<std::string> bytesAt(const Path& folder, const std::string& commit, const std::string& path,
                            std::size_t maxBytes) {
  Runner git = quietlyIn(folder);
  git.maxOutputBytes = maxBytes;
  return git.bytes({"cat-file", "blob", commit + ":" + path});
}

Result<Patch> patch(const Path& folder, const Range& range, std::size_t maxBytes, const std::string& prefix) {
  return patch(folder, range, "", maxBytes, prefix);
}

Result<Patch> patch(const Path& folder, const Range& range, const std::string& oldPath, std::size_t maxBytes,
                    const std::string& prefix) {
  T3_LET(sections, sectionsOf(folder, range));
  T3_LET(scratch, ScratchFolder::makeTemporary(folder));
  std::vector<PatchPart> parts;
  for (int number = 0; const Section& section : sections) {
    const Path file = scratch.path() / std::to_string(number++);
    const Names format{"--patch", "--output=" + file.string(), "--src-prefix=a/" + prefix + section.prefix,
                       "--dst-prefix=b/" + prefix + section.prefix};
    T3_TRY(differIn(section.folder).run(diffArguments(section, oldPath, format)));
    addParts(file, parts);
  }
  return fit(parts, maxBytes);
}

} // namespace t3::git
