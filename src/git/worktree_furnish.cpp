#include "folders.hpp"
#include "names.hpp"
#include "submodules.hpp"

#include <algorithm>

namespace t3::git {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t maxListBytes = 1U << 20U;
constexpr std::size_t maxFiles = 10'000;
constexpr std::uint64_t maxBytes = 512U << 20U;
constexpr std::size_t maxWarnings = 20;

/// The untracked files that the list names and that are ignored too. git follows no links to find them.
Result<Names> includedFiles(const Path& source) {
  const Path list = source / ".worktreeinclude";
  std::error_code ignored;
  if (!fs::is_regular_file(list, ignored) || !liesIn(realPath(list), source) ||
      fs::file_size(list, ignored) > maxListBytes) {
    return invalid("It must be a file of the checkout, of at most 1 MiB.");
  }
  const Runner git{.folder = source};
  T3_LET(named, git.fields({"ls-files", "-z", "--others", "--ignored", "--exclude-from=.worktreeinclude"}));
  // A slash marks a nested repository.
  std::erase_if(named, [](const std::string& path) { return path.ends_with('/'); });
  // Without the dot, a colon at the start would be pathspec magic.
  std::ranges::for_each(named, [](std::string& path) { path.insert(0, "./"); });
  T3_LET(listing, git.lookUp({"check-ignore", "-z", "--stdin", "--no-index"}, joinWithNul(named)));
  Names files = splitAtNul(listing.value_or(""));
  std::ranges::for_each(files, [](std::string& path) { path.erase(0, 2); });
  return files;
}

Result<> copyIncluded(const Path& source, const Path& worktree, const std::string& file) {
  const Path from = source / file;
  std::error_code notLink;
  const Path target = fs::read_symlink(from, notLink);
  if (!notLink && (target.is_absolute() || !liesIn(realPath(from), source) ||
                   (Path(file).parent_path() / target).lexically_normal().string().starts_with("../"))) {
    return invalid("It is a link that would lead out of the worktree.");
  }
  T3_TRY(makeParents(worktree, file));
  if (!notLink) {
    fs::create_symlink(target, worktree / file, notLink);
    return notLink ? invalid("{}.", notLink.message()) : Result<>();
  }
  // A part of a file must not pass for all of it after a crash.
  const ScratchFile part((worktree / file).parent_path() / ".t3-copying");
  T3_TRY(copyFile(from, part.path()));
  return movePath(part.path(), worktree / file);
}

void copyAllIncluded(const Path& source, const Path& worktree, Names& warnings) {
  const auto files = includedFiles(source);
  if (!files) {
    warnings.push_back(".worktreeinclude was not used. " + files.error().message);
    return;
  }
  std::size_t count = 0;
  std::uint64_t bytes = 0;
  Names pastLimit;
  for (const std::string& file : *files) {
    const std::uint64_t size = treeBytes(source / file);
    if (count == maxFiles || size > maxBytes - bytes) {
      pastLimit.push_back(file);
      continue;
    }
    ++count;
    bytes += size;
    const auto copied = isPresent(worktree / file) ? Result<>() : copyIncluded(source, worktree, file);
    if (!copied && warnings.size() < maxWarnings) {
      warnings.push_back(fmt::format("{} was not copied. {}", shown(file), copied.error().message));
    }
  }
  if (!pastLimit.empty()) {
    warnings.push_back(fmt::format(
        ".worktreeinclude names more than {} files or {} MiB, so {} were not copied, such as {}. Narrow it.",
        maxFiles, maxBytes >> 20U, pastLimit.size(), shown(pastLimit.front())));
  }
}

} // namespace

Result<std::vector<std::string>> furnishWorktree(const Path& source, const Path& worktree,
                                                 Submodules submodules) {
  T3_LET(repository, Repository::open(source));
  const Path& from = repository.checkout().top;
  const Path to = realPath(worktree);
  T3_LET(warnings, checkOutSubmodules(repository, to, submodules));
  if (isPresent(from / ".worktreeinclude")) {
    copyAllIncluded(from, to, warnings);
  }
  return warnings;
}

} // namespace t3::git
