#include "leftovers.hpp"

#include "folders.hpp"
#include "names.hpp"
#include "repository.hpp"

#include "t3/base/ranges.hpp"
#include "t3/base/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>

namespace t3::git {
namespace {

constexpr std::uint64_t mebibyte = 1U << 20U;
constexpr std::uint64_t maxSideBytes = 100 * mebibyte;
/// Settings and notes that were written by hand take no space worth freeing.
constexpr std::uint64_t smallIgnoredBytes = mebibyte;

struct Leftover {
  std::string path;
  std::uint64_t bytes = 0;
};
using Leftovers = std::vector<Leftover>;

std::uint64_t totalOf(const Leftovers& leftovers) {
  return std::transform_reduce(leftovers.begin(), leftovers.end(), std::uint64_t{0}, std::plus(),
                               [](const Leftover& each) { return each.bytes; });
}

bool isMadeAgain(const Path& folder) {
  constexpr std::array names{"node_modules", ".venv",       "__pycache__", ".mypy_cache",   ".pytest_cache",
                             ".ruff_cache",  ".tox",        ".nox",        ".gradle",       ".next",
                             ".nuxt",        ".svelte-kit", ".turbo",      ".parcel-cache", ".pnpm-store",
                             ".dart_tool",   ".zig-cache"};
  constexpr std::array signs{"CACHEDIR.TAG", "pyvenv.cfg", "CMakeCache.txt"};
  return std::ranges::count(names, folder.filename().string()) > 0 ||
         std::ranges::any_of(signs, [&](const char* sign) { return isPresent(folder / sign); });
}

std::string below(const std::string& folder, const Path& child) {
  return (Path(folder) / child.filename()).string();
}

/// Goes by what is on the disk and not by what git lists, so that nothing is overlooked.
class Survey {
public:
  Survey(Path top, const Inventory& inventory) : top_(std::move(top)), inventory_(&inventory) {}

  Result<> visit(const std::string& folder) {
    T3_LET(children, childrenOf(top_ / folder));
    for (const Path& child : children) {
      const std::string path = below(folder, child);
      if (inventory_->held.contains(path) && !isRealFolder(child)) {
        continue;
      }
      if (inventory_->precious.contains(path) || child.filename() == ".git") {
        precious.push_back({path, treeBytes(child)});
      } else if (isRealFolder(child) &&
                 (leadsTo(inventory_->held, path) || leadsTo(inventory_->precious, path))) {
        T3_TRY(visit(path));
      } else if (!inventory_->held.contains(path)) {
        ignored.push_back({path, treeBytes(child)});
      }
    }
    return {};
  }

  /// Takes the folders that tools make again out of `ignored`, at any depth.
  Result<Names> shedCaches() {
    Names caches;
    Leftovers rest;
    for (const Leftover& each : ignored) {
      T3_TRY(split(each.path, caches, rest));
    }
    ignored = std::move(rest);
    return caches;
  }

  Leftovers precious;
  Leftovers ignored;

private:
  static bool leadsTo(const std::set<std::string>& paths, const std::string& folder) {
    const auto next = paths.lower_bound(folder + "/");
    return next != paths.end() && next->starts_with(folder + "/");
  }

  Result<> split(const std::string& path, Names& caches, Leftovers& rest) const {
    if (!isRealFolder(top_ / path) || isPresent(top_ / path / ".git")) {
      rest.push_back({path, treeBytes(top_ / path)});
      return {};
    }
    if (isMadeAgain(top_ / path)) {
      caches.push_back(path);
      return {};
    }
    const std::size_t cachesBefore = caches.size();
    Leftovers parts;
    T3_LET(children, childrenOf(top_ / path));
    for (const Path& child : children) {
      T3_TRY(split(below(path, child), caches, parts));
    }
    if (caches.size() == cachesBefore) {
      parts = {{path, totalOf(parts)}};
    }
    rest.insert(rest.end(), parts.begin(), parts.end());
    return {};
  }

  Path top_;
  const Inventory* inventory_;
};

void sortLargestFirst(Leftovers& leftovers) {
  std::ranges::sort(leftovers, [](const Leftover& one, const Leftover& other) {
    return one.bytes != other.bytes ? one.bytes > other.bytes : one.path < other.path;
  });
}

std::string largestOf(Leftovers leftovers) {
  sortLargestFirst(leftovers);
  leftovers.resize(std::min<std::size_t>(leftovers.size(), 3));
  return joined(leftovers, ", ", [](const Leftover& each) {
    return fmt::format("{} ({} MiB)", shown(each.path), (each.bytes + mebibyte - 1) / mebibyte);
  });
}

} // namespace

Result<Removal> planLeftovers(const Path& top, const Inventory& inventory, bool discardIgnored,
                              bool discardCaches) {
  Survey survey(top, inventory);
  T3_TRY(survey.visit(""));
  if (totalOf(survey.precious) > maxSideBytes) {
    return invalid(
        "{} has more than {} MiB of huge untracked files and nested repositories. The largest: {}. "
        "Move or delete them and try again.",
        top.string(), maxSideBytes / mebibyte, largestOf(survey.precious));
  }
  const std::uint64_t room =
      std::min(maxSideBytes - totalOf(survey.precious), discardIgnored ? smallIgnoredBytes : maxSideBytes);
  Removal removal;
  if (discardIgnored || discardCaches || totalOf(survey.ignored) > room) {
    T3_LET(caches, survey.shedCaches());
    removal.discarded = std::move(caches);
  }
  std::uint64_t left = totalOf(survey.ignored);
  if (left > room && !discardIgnored) {
    return invalid(
        "{} has more ignored files than fit in the {} MiB that t3 keeps. The largest: {}. Move or delete "
        "them, or give them up with --discard-ignored.",
        top.string(), maxSideBytes / mebibyte, largestOf(survey.ignored));
  }
  sortLargestFirst(survey.ignored);
  for (const Leftover& each : survey.ignored) {
    (left > room ? removal.discarded : removal.setAside).push_back(each.path);
    left -= each.bytes;
  }
  for (const Leftover& each : survey.precious) {
    removal.setAside.push_back(each.path);
  }
  std::ranges::sort(removal.setAside);
  std::ranges::sort(removal.discarded);
  return removal;
}

Result<std::vector<Path>> cachesSetAside(const OwnWorktree& worktree) {
  std::vector<Path> folders;
  const Inventory nothingHeld;
  Survey survey(worktree.sideFolder, nothingHeld);
  T3_TRY(isRealFolder(worktree.sideFolder) ? survey.visit("") : Result<>());
  T3_LET(caches, survey.shedCaches());
  for (const std::string& path : caches) {
    // Files that are not ignored are set aside too, and are never given up.
    T3_LET(repository, Repository::open(worktree.repository));
    T3_LET(ignored, Runner{.folder = repository.checkout().top}.lookUp(
                        {"check-ignore", "--no-index", "--", "./" + path + "/"}));
    if (ignored) {
      folders.push_back(worktree.sideFolder / path);
    }
  }
  return folders;
}

} // namespace t3::git
