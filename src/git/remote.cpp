#include "remote.hpp"

#include "folders.hpp"
#include "names.hpp"
#include "runner.hpp"

#include "t3/process/platform.hpp"

#include <unistd.h>

#include <algorithm>
#include <thread>

namespace t3::git {
namespace {

std::vector<Path> temporaryPacks(const Path& folder) {
  std::vector<Path> files = childrenOf(folder).value_or(std::vector<Path>());
  std::erase_if(files, [](const Path& file) { return !file.filename().string().starts_with("tmp_"); });
  return files;
}

/// git leaves the pack that it was receiving. Nothing says whose a pack is, so all stay if another process
/// is still writing one.
void removeNewTemporaryPacks(const Path& folder, const std::vector<Path>& before) {
  std::vector<Path> added = temporaryPacks(folder);
  std::erase_if(added, [&](const Path& file) { return std::ranges::count(before, file) > 0; });
  // A process that was just ended takes a moment to close its files.
  for (int round = 0; round < 20 && !added.empty(); ++round) {
    if (!process::isOpenSomewhere(realPath(folder) / "tmp_")) {
      std::ranges::for_each(added, [](const Path& file) { unlink(file.c_str()); });
      return;
    }
    std::this_thread::sleep_for(Duration(50));
  }
}

} // namespace

Result<bool> Remote::fetch(const std::string& branch) const {
  return fetchRef(branchPrefix + branch, trackingRef(branch));
}

Result<bool> Remote::fetchRef(const std::string& ref, const std::string& into) const {
  if (!isValidRef(ref)) {
    return false;
  }
  const Path packs = repository.commonDir / "objects/pack";
  const std::vector<Path> before = temporaryPacks(packs);
  // Without the empty refmap, a mirror's configuration would overwrite its local branch too.
  const auto fetched = patiently([&] {
    return Runner{.folder = repository.top, .timeout = timeout}.run(
        {"fetch", "--quiet", "--refmap=", "--no-tags", "--no-prune", "--no-recurse-submodules",
         "--no-write-fetch-head", "--no-auto-gc", "--", name, "+" + ref + ":" + into});
  });
  if (fetched || isFault(fetched.error(), Fault::NoSuchRemoteRef)) {
    return fetched.has_value();
  }
  removeNewTemporaryPacks(packs, before);
  return std::unexpected(fetched.error());
}

Result<OptionalName> Remote::defaultBranch() const {
  T3_LET(listing, Runner{.folder = repository.top, .timeout = timeout}.text(
                      {"ls-remote", "--symref", "--", name, "HEAD"}));
  for (const std::string& line : splitLines(listing)) {
    if (const auto target = after("ref: " + branchPrefix, line); target && target->ends_with("\tHEAD")) {
      return target->substr(0, target->find('\t'));
    }
  }
  return std::nullopt;
}

} // namespace t3::git
