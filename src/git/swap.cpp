#include "t3/git/swap.hpp"

#include "file_swap.hpp"
#include "folders.hpp"
#include "names.hpp"
#include "object_sync.hpp"
#include "processes.hpp"
#include "rescue.hpp"
#include "swap_plan.hpp"
#include "workbench.hpp"

#include "t3/base/text.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

namespace t3::git {
namespace {

constexpr std::size_t maxSwapRecordBytes = 1U << 30U;

/// All that is needed to finish or undo a swap.
struct SwapRecord {
  /// Removals come first, since they may make room for the rest.
  std::vector<FileStep> steps;
  /// Those that the steps make.
  std::set<std::string> newFolders;
  std::vector<HeadMove> headMoves;

  [[nodiscard]] std::string text() const {
    std::string text;
    for (const auto& [path, before, after] : steps) {
      text += joinWithNul({"file", path, before, after});
    }
    for (const std::string& folder : newFolders) {
      text += joinWithNul({"folder", folder, "", ""});
    }
    for (const auto& [path, from, to] : headMoves) {
      text += joinWithNul({"head", path, from, to});
    }
    return text;
  }

  static SwapRecord parse(std::string_view text) {
    SwapRecord record;
    const Names fields = splitAtNul(text);
    for (std::size_t at = 0; at + 3 < fields.size(); at += 4) {
      if (fields[at] == "file") {
        record.steps.push_back({fields[at + 1], fields[at + 2], fields[at + 3]});
      } else if (fields[at] == "folder") {
        record.newFolders.insert(fields[at + 1]);
      } else {
        record.headMoves.push_back({fields[at + 1], fields[at + 2], fields[at + 3]});
      }
    }
    return record;
  }
};

/// Only in the checkout is it sure to be on the files' own file system.
Path slotsOf(const Swap& swap) {
  return swap.top / (".t3-swap-" + swap.record.filename().string());
}

FileSwap swapAt(const Swap& swap, const SwapRecord& record, std::size_t at) {
  return {swap.top, record.steps[at], slotsOf(swap) / std::to_string(at)};
}

std::unexpected<Error> inTheWay(const std::string& path) {
  return invalid(
      "{} is in the way, and no snapshot has it, as it is ignored or was left out. Move it away and "
      "try again.",
      shown(path));
}

/// The steps of a plan, as far as they follow from what is in the checkout. `after` is not known yet.
Result<SwapRecord> stepsOf(const Path& top, const SwapPlan& plan) {
  SwapRecord record{.headMoves = plan.headMoves};
  std::set<std::string> removed;
  for (const SwapSection& section : plan.sections) {
    for (const std::string& inner : section.removed) {
      const std::string& path = *removed.insert(section.prefix + inner).first;
      record.steps.push_back({path, fingerprintAt(top, path)});
    }
  }
  for (const SwapSection& section : plan.sections) {
    for (const auto& [inner, file] : section.written) {
      const std::string path = section.prefix + inner;
      for (const std::string& folder : foldersAbove(path)) {
        const bool isThere = isPresentBelow(top, folder) && !removed.contains(folder);
        if (isThere && !isRealFolder(top / folder)) {
          return inTheWay(folder);
        }
        if (!isThere) {
          record.newFolders.insert(folder);
        }
      }
      const bool isFolderNow = isPresentBelow(top, path) && isRealFolder(top / path);
      const auto isRemoved = [&](const std::string& each) { return removed.contains(path + "/" + each); };
      if (isFolderNow && !std::ranges::all_of(filesBelow(top / path), isRemoved)) {
        return inTheWay(path);
      }
      if (isFolderNow) {
        record.steps.push_back({path, emptyFolderPrint});
      }
      record.steps.push_back({path, isFolderNow ? "" : fingerprintAt(top, path), "?"});
    }
  }
  return record;
}

/// Puts each new file in its slot, and drops the steps that would change nothing.
Result<> stage(const Swap& swap, const SwapPlan& plan, SwapRecord& record) {
  const Path slots = slotsOf(swap);
  T3_TRY(makePrivateFolder(slots));
  T3_TRY(replaceFile(slots / ".gitignore", "*\n", Durability::Unsynced));
  std::map<std::string, std::pair<Path, const StoredFile*>> staged;
  Names regular;
  for (int number = 0; const SwapSection& section : plan.sections) {
    const Path folder = slots / fmt::format("new-{}", number++);
    T3_TRY(section.written.empty() ? Result<>() : stageFiles(section, folder));
    for (const auto& [inner, file] : section.written) {
      staged[section.prefix + inner] = {folder / inner, &file};
      if (file.isRegular()) {
        regular.push_back((folder / inner).string());
      }
    }
  }
  T3_TRY(syncFiles(regular));
  for (FileStep& step : std::exchange(record.steps, {})) {
    if (!step.after.empty()) {
      const auto& [file, wanted] = staged.at(step.path);
      if (wanted->permissions && chmod(file.c_str(), *wanted->permissions) != 0) {
        return systemFailure("Cannot set the permissions of " + shown(step.path));
      }
      step.after = fingerprintAt(file.parent_path(), file.filename().string());
      if (step.after == step.before) {
        continue;
      }
      if (!step.before.empty() && !plan.known.contains(step.path)) {
        return inTheWay(step.path);
      }
      T3_TRY(movePath(file, slots / std::to_string(record.steps.size())));
    }
    record.steps.push_back(std::move(step));
  }
  return {};
}

/// Fingerprints say nothing of `now` unless the files were still as it has them when they were taken.
Result<> checkUnchanged(const Path& top, const std::string& now, const std::vector<FileStep>& steps) {
  T3_LET(again, capture(top, now));
  T3_LET(changed, again.commit == now ? std::set<std::string>() : pathsBetween(top, now, again.commit));
  const auto step =
      std::ranges::find_if(steps, [&](const FileStep& each) { return changed.contains(each.path); });
  return step == steps.end() ? Result<>() : changedMeanwhile(step->path);
}

Result<std::vector<ChangedFile>> describeSteps(const Path& top, const Range& range,
                                               const std::vector<FileStep>& steps) {
  T3_LET(counted, changedFiles(top, range));
  std::map<std::string, ChangedFile> byPath;
  for (ChangedFile& file : counted) {
    byPath[file.path] = file;
  }
  std::vector<ChangedFile> files;
  for (const auto& [path, before, after] : steps) {
    if (before != emptyFolderPrint) {
      ChangedFile& file = files.emplace_back(byPath[cleanUtf8(path)]);
      file.path = cleanUtf8(path);
      file.kind = before.empty()  ? ChangeKind::Added
                  : after.empty() ? ChangeKind::Deleted
                                  : ChangeKind::Modified;
    }
  }
  std::ranges::sort(files, {}, &ChangedFile::path);
  return files;
}

/// As `git submodule update` would. One that is on a branch stays there, and has the files as edits.
Result<> moveSubmodule(const Path& top, const HeadMove& move) {
  const auto folder = submoduleAt(top, move.path);
  const Runner git = quietlyIn(folder.value_or(Path()));
  T3_LET(branch, folder ? git.lookUp({"symbolic-ref", "--quiet", "HEAD"}) : OptionalName());
  T3_LET(head, folder && !branch ? git.commitOf("HEAD") : OptionalName());
  // git refuses where that would lose something staged.
  if (head == move.from &&
      git.run({"read-tree", "-m", "-i", "--no-recurse-submodules", move.from, move.to})) {
    return git.run({"update-ref", "--no-deref", "HEAD", move.to, move.from});
  }
  return {};
}

void removeIfEmpty(const Path& top, const std::set<std::string>& folders) {
  for (auto folder = folders.rbegin(); folder != folders.rend(); ++folder) {
    if (isPresentBelow(top, *folder)) {
      rmdir((top / *folder).c_str());
    }
  }
}

Result<> keepSteps(const Swap& swap, const SwapRecord& record) {
  std::set<std::string> emptied;
  for (const FileStep& step : record.steps) {
    if (step.after.empty()) {
      std::ranges::move(foldersAbove(step.path), std::inserter(emptied, emptied.end()));
    }
  }
  removeIfEmpty(swap.top, emptied);
  for (const HeadMove& move : record.headMoves) {
    T3_TRY(moveSubmodule(swap.top, move));
  }
  return {};
}

Result<> undoSteps(const Swap& swap, const SwapRecord& record, Names& kept) {
  for (std::size_t at = record.steps.size(); at-- > 0;) {
    const FileStep& step = record.steps[at];
    // A file may have been where one of the new folders is.
    if (step.after.empty() && record.newFolders.contains(step.path)) {
      removeIfEmpty(swap.top, record.newFolders);
    }
    T3_LET(isBack, swapAt(swap, record, at).takeBack());
    if (!isBack) {
      kept.push_back(cleanUtf8(step.path));
    }
  }
  removeIfEmpty(swap.top, record.newFolders);
  return {};
}

} // namespace

Result<std::vector<ChangedFile>> previewSwap(const Path& top, const std::string& now,
                                             const std::string& wanted) {
  T3_LET(plan, planSwap(top, now, wanted));
  T3_LET(record, stepsOf(top, plan));
  return describeSteps(top, {now, wanted}, record.steps);
}

Result<> swapPlanned(const Swap& swap, const SwapPlan& plan, const SwapJudge& judge) {
  T3_LET(record, stepsOf(swap.top, plan));
  if (record.steps.empty() && record.headMoves.empty()) {
    return {};
  }
  // Filters are what is slow and may fail, so they run before anything moves.
  T3_TRY(stage(swap, plan, record));
  T3_LET(goesOn, judge(record.steps));
  if (!goesOn) {
    return {};
  }
  T3_TRY(replaceFile(swap.record, record.text()));
  for (std::size_t at = 0; at < record.steps.size(); ++at) {
    T3_TRY(swapAt(swap, record, at).take());
  }
  for (const auto& [folder, bits] : plan.folderPermissions) {
    if (record.newFolders.contains(folder) && chmod((swap.top / folder).c_str(), bits | S_IRWXU) != 0) {
      return systemFailure("Cannot set the permissions of " + shown(folder));
    }
  }
  return {};
}

Result<std::vector<ChangedFile>> swapFiles(const Swap& swap, const std::string& now,
                                           const std::string& wanted) {
  T3_LET(plan, planSwap(swap.top, now, wanted));
  std::vector<ChangedFile> files;
  T3_TRY(swapPlanned(swap, plan, [&](const std::vector<FileStep>& steps) -> Result<bool> {
    T3_TRY(checkUnchanged(swap.top, now, steps));
    T3_LET(described, describeSteps(swap.top, {now, wanted}, steps));
    files = std::move(described);
    return true;
  }));
  return files;
}

Result<SwapEnd> finishSwap(const Swap& swap, SwapOutcome outcome, const std::string& rescueRef) {
  const Path slots = slotsOf(swap);
  if (!isFolder(swap.top)) {
    return pathExists(swap.record) ? invalid("It is gone.") : Result<SwapEnd>();
  }
  T3_LET(text,
         pathExists(swap.record) && isRealFolder(slots) ? readFile(swap.record, maxSwapRecordBytes) : "");
  const SwapRecord record = SwapRecord::parse(text);
  SwapEnd end;
  T3_TRY(outcome == SwapOutcome::Keep ? keepSteps(swap, record) : undoSteps(swap, record, end.kept));
  std::map<std::string, Path> foreign;
  for (std::size_t at = 0; at < record.steps.size(); ++at) {
    if (swapAt(swap, record, at).holdsForeignWrite()) {
      foreign[record.steps[at].path] = slots / std::to_string(at);
    }
  }
  T3_TRY(rescueFiles(swap.top, rescueRef, foreign));
  T3_LET(rescued, rescuedFiles(swap.top, rescueRef));
  end.rescued = std::move(rescued);
  T3_TRY(removeRecord(swap.record));
  // A git that was staging files has outlived the daemon that started it.
  T3_TRY(text.empty() && isPresent(slots) ? endMarkedProcesses(stagingMark, slots.string()) : Result<>());
  T3_TRY(removeTree(slots));
  return end;
}

} // namespace t3::git
