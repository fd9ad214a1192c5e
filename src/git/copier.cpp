#include "copier.hpp"

#include "folders.hpp"
#include "names.hpp"

#include "t3/git/confinement.hpp"
#include "t3/process/platform.hpp"

#include <algorithm>

namespace t3::git {
namespace {

/// A copy must not take the last of a disk that the database may be on.
constexpr std::uintmax_t spareDiskBytes = 64U << 20U;
constexpr std::size_t maxComparedBytes = 1U << 20U;

Result<> copied(const std::error_code& problem, const Path& from) {
  if (problem) {
    return fail(ErrorCode::OperationFailed, "Cannot copy {}: {}.", from.string(), problem.message());
  }
  return {};
}

Result<> cloneOrCopyFile(const Path& from, const Path& to) {
  std::error_code problem;
  if (process::cloneFile(from, to)) {
    fs::last_write_time(to, fs::last_write_time(from, problem), problem);
    return copied(problem, from);
  }
  const std::uintmax_t size = fs::file_size(from, problem);
  if (!problem && fs::space(to.parent_path(), problem).available < size + spareDiskBytes) {
    problem = std::make_error_code(std::errc::no_space_on_device);
  }
  return problem ? copied(problem, from) : copyFile(from, to);
}

/// What the copy of a link is to hold.
Path targetForCopy(const Path& link, const Path& root) {
  std::error_code ignored;
  Path target = fs::read_symlink(link, ignored);
  const Path folder = link.parent_path();
  if (target.is_relative() && !liesIn((folder.lexically_relative(root) / target).lexically_normal(), "..")) {
    return target;
  }
  const Path destination = (folder / target).lexically_normal();
  return liesIn(destination, root) ? destination.lexically_relative(folder) : destination;
}

/// Has `make` fill another name first, so that a crash or a failure leaves no part under the real one.
template <class Make>
Result<> placeWhole(const Path& to, const Make& make) {
  const Path draft = to.parent_path() / ".t3-copying";
  T3_TRY(removeTree(draft));
  if (Result<> made = make(draft); !made) {
    std::ignore = removeTree(draft);
    return made;
  }
  return isPresent(draft) ? movePath(draft, to) : Result<>();
}

bool hasSameContent(const Path& copy, const Path& original) {
  std::error_code problem;
  if (fs::file_size(copy, problem) != fs::file_size(original, problem) || problem) {
    return false;
  }
  const auto bytes = readFile(copy, maxComparedBytes);
  if (!bytes) {
    // A copy has its original's time until it is written to.
    return fs::last_write_time(copy, problem) == fs::last_write_time(original, problem) && !problem;
  }
  const auto originalBytes = readFile(original, maxComparedBytes);
  return originalBytes && *bytes == *originalBytes;
}

} // namespace

Result<bool> Copier::makeRoomFor(const std::string& path) {
  const auto made = makeParents(worktree_, path);
  if (!made && made.error().code == ErrorCode::InvalidRequest) {
    warnings.push_back(fmt::format("{} was not copied. {}", shown(path), made.error().message));
    return false;
  }
  T3_TRY(made);
  return true;
}

Result<> Copier::copy(const std::string& path) {
  T3_LET(hasRoom, makeRoomFor(path));
  return hasRoom ? fill(source_ / path, worktree_ / path) : Result<>();
}

Result<> Copier::follow(const std::string& path) {
  const Path from = source_ / path;
  const Path to = worktree_ / path;
  T3_LET(hasRoom, makeRoomFor(path));
  if (!hasRoom || isPresent(to)) {
    return {};
  }
  if (!pathExists(from)) {
    warnings.push_back(fmt::format("{} is a link that leads nowhere, and so is its copy.", shown(path)));
    return fill(from, to);
  }
  const Path real = realPath(from);
  std::error_code problem;
  // An agent may have made the link, to have t3d read for it what it cannot read itself.
  const bool mayRead = liesIn(real, source_) || !HookGuard::inForce();
  const bool canCopy = !fs::is_other(real, problem) && !liesIn(source_, real) && !liesIn(worktree_, real);
  const Path like = worktree_ / real.lexically_relative(source_);
  const bool hasLike = liesIn(real, source_) && pathExists(like);
  if (hasLike || !mayRead || !canCopy) {
    fs::create_symlink(hasLike ? like.lexically_relative(to.parent_path()) : real, to, problem);
    return copied(problem, from);
  }
  return placeWhole(to, [&](const Path& draft) { return copyWhole(real, draft, real); });
}

Result<> Copier::fill(const Path& from, const Path& to) {
  if (!isPresent(to)) {
    return placeWhole(to, [&](const Path& draft) { return copyWhole(from, draft, source_); });
  }
  // Files of two states of a clone would not make a repository.
  if (!isRealFolder(from) || !isRealFolder(to) || isPresent(to / ".git")) {
    return {};
  }
  T3_LET(children, childrenOf(from));
  for (const Path& child : children) {
    T3_TRY(fill(child, to / child.filename()));
  }
  return {};
}

Result<> Copier::copyWhole(const Path& from, const Path& to, const Path& root, bool inClone) {
  std::error_code problem;
  const fs::file_status status = fs::symlink_status(from, problem);
  if (status.type() == fs::file_type::not_found || fs::is_other(status)) {
    return {};
  }
  T3_TRY(copied(problem, from));
  if (fs::is_symlink(status)) {
    fs::create_symlink(targetForCopy(from, root), to, problem);
    return copied(problem, from);
  }
  if (fs::is_regular_file(status)) {
    // A running tool may delete its cache files meanwhile.
    const auto done = cloneOrCopyFile(from, to);
    return done || isPresent(from) ? done : removeTree(to);
  }
  inClone = inClone || isRealFolder(from / ".git");
  if (!inClone && isPresent(from / ".git")) {
    warnings.push_back(fmt::format(
        "{} was not copied: it is a worktree, whose copy would share its git folder.", shown(from.string())));
    return {};
  }
  fs::create_directory(to, problem);
  T3_TRY(copied(problem, from));
  T3_LET(children, childrenOf(from));
  for (const Path& child : children) {
    T3_TRY(copyWhole(child, to / child.filename(), root, inClone));
  }
  fs::permissions(to, status.permissions(), problem);
  return copied(problem, from);
}

bool isUnchangedCopy(const Path& copy, const Path& original) {
  std::error_code problem;
  const fs::file_status status = fs::symlink_status(copy, problem);
  if (fs::is_symlink(status)) {
    return fs::is_symlink(original, problem) &&
           (fs::read_symlink(copy, problem) == fs::read_symlink(original, problem) ||
            realPath(copy) == realPath(original));
  }
  const fs::file_status wanted = fs::status(original, problem);
  // A link to the copy is no second one.
  if (problem || status.type() != wanted.type() || fs::equivalent(copy, original, problem)) {
    return false;
  }
  if (!fs::is_directory(status)) {
    return fs::is_regular_file(status) && status.permissions() == wanted.permissions() &&
           hasSameContent(copy, original);
  }
  const auto children = childrenOf(copy);
  return children && std::ranges::all_of(*children, [&](const Path& child) {
           return isUnchangedCopy(child, original / child.filename());
         });
}

} // namespace t3::git
