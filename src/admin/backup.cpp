
#include "t3/admin/backup.hpp"

#include "t3/daemon/serve.hpp"
#include "t3/engine/terminals.hpp"
#include "t3/store/lock.hpp"
#include "t3/store/upkeep.hpp"

#include <algorithm>
#include <csignal>

namespace t3::admin {
namespace {

using namespace daemon;

/// All that the database refers to. Secrets that were given for a day, and those of this daemon's own
/// processes, stay out.
Result<std::vector<Path>> filesToKeep(const config::Layout& layout) {
  std::vector<Path> files{layout.settings(), layout.environmentId(), layout.links(), ownCertificate(layout)};
  for (const Path& folder : {layout.signingSecrets(), layout.attachments()}) {
    std::error_code problem;
    for (fs::recursive_directory_iterator entry(folder, problem); entry != fs::end(entry);
         entry.increment(problem)) {
      if (std::error_code gone; entry->is_regular_file(gone)) {
        files.push_back(entry->path());
      }
    }
    if (problem && problem != std::errc::no_such_file_or_directory) {
      return invalid("{} cannot be read: {}. Fix that, and try again.", folder.string(), problem.message());
    }
  }
  return files;
}

/// Lays the backup out in `draft`, with no access that `layout` has given up since.
Result<store::Revocations> unpack(const Path& file, const config::Layout& draft,
                                  const config::Layout& layout) {
  constexpr std::size_t maxBytes = 16U << 20U;
  T3_TRY(store::unpackBackup(file, draft.database()));
  T3_TRY(store::noteRestore(draft.database(), currentTime()));
  if (const auto id = readFile(layout.environmentId(), maxBytes);
      id && *id == readFile(draft.environmentId(), maxBytes).value_or("")) {
    // These say what other machines accept now.
    for (const auto& [from, to] : {std::pair{layout.links(), draft.links()},
                                   std::pair{ownCertificate(layout), ownCertificate(draft)}}) {
      if (const auto bytes = readFile(from, maxBytes)) {
        T3_TRY(replaceFile(to, *bytes));
      }
    }
  }
  return store::keepRevocations(draft.database(), layout.database());
}

/// Puts `fresh` in the place of the data, and gives where that went, if there was any.
Result<std::optional<Path>> swapIn(const config::Layout& layout, const Path& fresh) {
  std::error_code unreadable;
  const bool hadData = std::ranges::any_of(fs::recursive_directory_iterator(layout.userdata(), unreadable),
                                           [&](const fs::directory_entry& entry) {
                                             return !isFolder(entry.path()) && entry.path() != layout.lock();
                                           }) ||
                       unreadable;
  std::string stamp = formatTime(currentTime());
  std::ranges::replace(stamp, ':', '-');
  const Path aside = layout.base / ("userdata-before-" + stamp);
  if (rename(layout.userdata().c_str(), aside.c_str()) != 0 ||
      rename(fresh.c_str(), layout.userdata().c_str()) != 0) {
    auto failure = systemFailure("Cannot replace " + layout.userdata().string());
    rename(aside.c_str(), layout.userdata().c_str());
    return failure;
  }
  if (!hadData) {
    removeAll(aside);
  }
  return hadData ? std::optional(aside) : std::nullopt;
}

} // namespace

Result<std::uintmax_t> backUp(const config::Layout& layout, const Path& file, bool replaces) {
  T3_TRY(checkIsPerson(layout, "make a backup"));
  if (!pathExists(layout.database())) {
    return invalid("There is nothing to back up in {}. Check --base-dir.", layout.base.string());
  }
  if (isFolder(file) || liesIn(realPath(file), realPath(layout.userdata()))) {
    return invalid("{} is a folder, or lies in the data that is copied. Name a file elsewhere.",
                   file.string());
  }
  if (!isFolder(file.parent_path())) {
    return invalid("There is no folder {}. Make it, or name a file elsewhere.", file.parent_path().string());
  }
  if (pathExists(file) && !replaces) {
    return invalid("{} exists. Name another file, or add --force.", file.string());
  }
  std::signal(SIGXFSZ, SIG_IGN);
  T3_LET(files, filesToKeep(layout));
  T3_TRY(store::writeBackup(layout.database(), files, file));
  std::error_code ignored;
  return fs::file_size(file, ignored);
}

Result<Restored> restore(const Client& client, const Path& file) {
  const config::Layout& layout = client.layout;
  T3_TRY(checkIsPerson(layout, "restore a backup"));
  T3_TRY(layout.create());
  T3_LET(lock, store::DataLock::tryForCommand(layout.lock()));
  if (!lock || hasLiveAgents(layout) || engine::countLiveTerminals(layout) > 0) {
    return invalid("A daemon or its agents are running, or a terminal. Run `{}` first.",
                   client.suggest({"stop"}));
  }
  std::signal(SIGXFSZ, SIG_IGN);
  const config::Layout draft{layout.runtime() / "restoring"};
  removeAll(draft.base);
  T3_TRY(draft.create());
  const auto unpacked = unpack(file, draft, layout);
  const auto aside = unpacked ? swapIn(layout, draft.userdata()) : std::unexpected(unpacked.error());
  removeAll(draft.base);
  T3_TRY(aside);
  return Restored{*aside, *unpacked};
}

} // namespace t3::admin
