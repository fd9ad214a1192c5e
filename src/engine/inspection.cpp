#include "t3/engine/inspection.hpp"

#include "t3/base/hash.hpp"
#include "t3/base/json.hpp"
#include "t3/base/text.hpp"
#include "t3/config/settings.hpp"
#include "t3/core/check_files.hpp"
#include "t3/engine/changes.hpp"
#include "t3/engine/companions.hpp"
#include "t3/store/workspaces.hpp"

#include <fnmatch.h>
#include <nlohmann/json.hpp>
#include <sys/stat.h>

#include <algorithm>
#include <map>

namespace t3::engine {
namespace {

using namespace core;

constexpr std::size_t maxCheckEdits = 100;
constexpr std::size_t maxProtectedDiffs = 20;
constexpr std::size_t maxProtectedDiffBytes = 64U << 10U;
/// Past this, files share one digest.
constexpr std::size_t maxProtectedFiles = 200;

std::string digestOfFile(std::string_view path, std::string_view version) {
  return toHex(sha256(fmt::format("{} {}", version, path))).substr(0, 32);
}

/// From `top`. A script that is reached through a link is there under both names.
std::set<std::string> scriptsBelow(const Path& top, const InspectionRequest& request) {
  std::set<std::string> scripts;
  for (const std::string& script : scriptsRunBy(request.record.control.check.value().command)) {
    const Path named = (realPath(request.folder) / script).lexically_normal();
    for (const Path& path : {named, realPath(named)}) {
      if (path != top && liesIn(path, top)) {
        scripts.insert(path.lexically_relative(top).string());
      }
    }
  }
  return scripts;
}

/// Unlike the time of the last write, this one cannot be set back.
Time changeTimeOf(const struct stat& status) {
#ifdef __APPLE__
  const timespec time = status.st_ctimespec;
#else
  const timespec time = status.st_ctim;
#endif
  return Time(Duration(time.tv_sec * 1000 + time.tv_nsec / 1'000'000));
}

/// With no base to compare with, a script counts as changed if it was written since the thread was made.
Result<ChangeInspected> inspectWithoutGit(const InspectionRequest& request) {
  if (!request.globs.empty()) {
    return invalid("verifyProtect needs a git repository, and the thread's folder is in none.");
  }
  const Path top = realPath(request.folder);
  ChangeInspected found;
  for (const std::string& path : scriptsBelow(top, request)) {
    found.protectsFiles = true;
    struct stat status{};
    if (lstat((top / path).c_str(), &status) != 0 ||
        changeTimeOf(status) <= request.record.thread.createdAt) {
      continue;
    }
    std::error_code ignored;
    const std::string text = S_ISREG(status.st_mode)
                                 ? readFile(top / path, 256U << 20U).value_or("It cannot be read.")
                                 : "A link to " + fs::read_symlink(top / path, ignored).string();
    // A program that was built is no script.
    if (!text.starts_with("\177ELF") && !text.starts_with("\xCF\xFA\xED\xFE")) {
      found.changed.push_back(
          {path, digestOfFile(path, text),
           fmt::format("{} is now:\n{}\n", path, keepHeadAndTail(cleanUtf8(text), maxProtectedDiffBytes))});
    }
  }
  return found;
}

/// A thread's change leaves out what its tasks or its source did in its checkout, and what it did before it
/// moved. None of that may rewrite its check, so in those cases the files are compared with its first ones.
Result<std::optional<std::string>> earlierBase(store::Reader& reader, Thread thread,
                                               const ChangeSource& source) {
  const Path checkout = source.worktree ? source.worktree->path : Path(source.last->checkout);
  T3_LET(beside, source.worktree ? std::vector<store::TurnEdits>()
                                 : store::turnsBeside(reader, thread, checkout.string(), thread.createdAt));
  bool isNeeded = std::ranges::any_of(beside, [&](const store::TurnEdits& turn) {
    const auto other = reader.thread(turn.run.threadId);
    return !other || other->thread.createdBy == CreatedBy::Agent;
  });
  while (!source.worktree && thread.forkedFrom) {
    auto origin = reader.thread(thread.forkedFrom->threadId);
    if (!origin) {
      break;
    }
    thread = std::move(origin->thread);
    isNeeded = true;
  }
  T3_LET(first, store::checkpointOf(reader, thread.id, 0));
  const bool applies = first && !first->error && (isNeeded || first->checkout != checkout);
  return applies ? std::optional(first->commit) : std::nullopt;
}

class Protection {
public:
  static Result<Protection> read(const InspectionRequest& request, const Path& top, const std::string& base,
                                 bool isCompanion = false) {
    Protection made;
    made.scripts_ = scriptsBelow(top, request);
    made.project_ = isCompanion ? "." : realPath(request.folder).lexically_relative(top);
    made.globs_ = isCompanion ? std::vector<std::string>() : request.globs;
    T3_LET(text, git::contentAt(top, base, (made.project_ / "t3.json").lexically_normal().string()));
    const auto file = text ? config::parseProjectFile(*text) : config::ProjectFile{};
    if (!file) {
      return invalid("The t3.json that the thread started from is faulty. {}", file.error().message);
    }
    if (!file->verifyProtect.empty()) {
      made.globs_.insert(made.globs_.end(), file->verifyProtect.begin(), file->verifyProtect.end());
      made.globs_.emplace_back("t3.json");
    }
    return made;
  }

  [[nodiscard]] bool isEmpty() const { return scripts_.empty() && globs_.empty(); }

  /// Or a link on the way to one.
  [[nodiscard]] bool isScript(const std::string& path) const {
    return std::ranges::any_of(scripts_, [&](const std::string& script) {
      return liesIn(script, path) || fnmatch(script.c_str(), path.c_str(), FNM_PATHNAME) == 0;
    });
  }

  [[nodiscard]] bool fitsGlob(const std::string& path) const {
    const std::string inside = Path(path).lexically_relative(project_).string();
    return std::ranges::any_of(globs_, [&](const std::string& glob) {
      return glob.starts_with("../") == inside.starts_with("../") && matchesProtectGlob(glob, inside);
    });
  }

private:
  std::set<std::string> scripts_;
  Path project_;
  std::vector<std::string> globs_;
};

Result<std::vector<ProtectedFile>> changedAmong(const Protection& protection, const Path& top,
                                                git::Range range) {
  T3_LET(files, git::changedFiles(top, range));
  std::map<std::string, std::string> versions;
  for (const git::ChangedFile& file : files) {
    const bool isNew = file.kind == git::ChangeKind::Added || file.kind == git::ChangeKind::Renamed;
    if (protection.fitsGlob(file.path) || (!isNew && protection.isScript(file.path))) {
      versions[file.path] = file.kind == git::ChangeKind::Deleted ? "" : file.version;
    }
    if (!file.oldPath.empty() && (protection.fitsGlob(file.oldPath) || protection.isScript(file.oldPath))) {
      versions[file.oldPath] = "";
    }
  }
  std::vector<ProtectedFile> changed;
  for (const auto& [path, version] : versions) {
    if (changed.size() < maxProtectedFiles) {
      changed.push_back({path, digestOfFile(path, version)});
    } else {
      changed.back().digest = digestOfFile(path, changed.back().digest + version);
    }
  }
  // Scripts are shown however many other files there are.
  for (std::size_t index = 0; ProtectedFile & file : changed) {
    range.path = file.path;
    range.asText = protection.isScript(file.path);
    if (range.asText || index++ < maxProtectedDiffs) {
      T3_LET(patch, git::patch(top, range, maxProtectedDiffBytes));
      file.diff = patch.text + (patch.truncated ? "[… cut: `t3 thread diff` has the rest …]\n" : "");
    }
  }
  return changed;
}

/// Of a package.json, only these say what a check does.
Json testSettingsAt(const Path& top, const std::string& commit, const std::string& path) {
  const Json package =
      parseJson(git::contentAt(top, commit, path).value_or("").value_or("")).value_or(Json());
  return Json::array({member(package, "scripts"), member(package, "jest"), member(package, "mocha"),
                      member(package, "ava")});
}

Result<std::vector<CheckEdit>> editsIn(const Path& top, const git::Range& range,
                                       const std::set<std::string>& contested) {
  T3_LET(files, git::changedFiles(top, range));
  std::erase_if(files, [&](const git::ChangedFile& file) { return contested.contains(file.path); });
  std::vector<CheckEdit> edits;
  for (std::size_t packages = 0; const git::ChangedFile& file : files) {
    const bool isRenamed = !file.oldPath.empty();
    const std::string& before = isRenamed ? file.oldPath : file.path;
    const bool isPackage = !isRenamed && Path(file.path).filename() == "package.json";
    if (isPackage && ++packages <= maxCheckEdits &&
        testSettingsAt(top, range.from, file.path) == testSettingsAt(top, range.to, file.path)) {
      continue;
    }
    // A runner finds tests by their names, so one that is given another kind of name is gone.
    const auto isNamedAsTest = [](const Path& path) { return isTestFile(path.filename().string()); };
    const bool isHidden =
        isRenamed && (!isTestFile(file.path) || isNamedAsTest(before) > isNamedAsTest(file.path) ||
                      Path(before).extension() != Path(file.path).extension());
    if (isBuildFile(before) || isBuildFile(file.path)) {
      edits.push_back({isBuildFile(before) ? before : file.path, EditKind::BuildChanged});
    } else if (isTestFile(before) && (file.kind == git::ChangeKind::Deleted || isHidden)) {
      edits.push_back({before, EditKind::TestDeleted});
    } else if (isTestFile(before) && file.deletions > file.additions) {
      edits.push_back({file.path, EditKind::TestShortened});
    }
  }
  std::ranges::sort(edits, {}, [](const CheckEdit& edit) { return std::tie(edit.kind, edit.path); });
  edits.resize(std::min(edits.size(), maxCheckEdits));
  return edits;
}

Result<> inspectCompanion(const InspectionRequest& request, const CurrentChange& part,
                          ChangeInspected& found) {
  T3_LET(protection, Protection::read(request, realPath(part.folder), part.withIgnored.from, true));
  T3_LET(changed, protection.isEmpty() ? std::vector<ProtectedFile>()
                                       : changedAmong(protection, part.folder, part.withIgnored));
  T3_LET(edits, editsIn(part.folder, part.change.range, {}));
  found.protectsFiles = found.protectsFiles || !protection.isEmpty();
  for (ProtectedFile& file : changed) {
    file.path.insert(0, part.prefix);
    found.changed.push_back(std::move(file));
  }
  for (const CheckEdit& edit : edits) {
    found.edits.push_back({part.prefix + edit.path, edit.kind});
  }
  return {};
}

} // namespace

Result<ChangeInspected> inspectChange(const config::Layout& layout, const InspectionRequest& request) {
  const auto& [thread, control] = request.record;
  // The check cannot start there either, and will say so.
  if (!isFolder(request.folder)) {
    return ChangeInspected{};
  }
  if (!control.worktree && !control.lastCheckpoint && control.repositories.empty()) {
    return inspectWithoutGit(request);
  }
  T3_LET(reader, store::Reader::open(layout.database()));
  T3_LET(source, changeSourceOf(reader, request.record));
  // Whichever of two agents has rewritten the check, it proves nothing.
  const std::set<std::string> contested = std::exchange(source.neighbours.contested, {});
  T3_LET(current, readChange(source));
  if (!liesIn(realPath(request.folder), realPath(current.folder))) {
    return invalid("Its folder is no longer a git checkout.");
  }
  T3_LET(earlier, earlierBase(reader, thread, source));
  const git::Range range{earlier.value_or(current.withIgnored.from), current.withIgnored.to};
  T3_LET(protection, Protection::read(request, realPath(current.folder), range.from));
  T3_LET(changed, protection.isEmpty() ? std::vector<ProtectedFile>()
                                       : changedAmong(protection, current.folder, range));
  T3_LET(edits, editsIn(current.folder, current.change.range, contested));
  ChangeInspected found{
      .protectsFiles = !protection.isEmpty(), .changed = std::move(changed), .edits = std::move(edits)};
  for (const CurrentChange& part : current.companions) {
    T3_TRY(inspectCompanion(request, part, found));
  }
  return found;
}

} // namespace t3::engine
