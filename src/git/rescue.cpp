#include "rescue.hpp"

#include "folders.hpp"
#include "raw_files.hpp"
#include "repository.hpp"
#include "stored_files.hpp"

#include "t3/base/ranges.hpp"
#include "t3/base/text.hpp"

namespace t3::git {
namespace {

Result<> addToRescue(const Runner& git, std::string name, const Path& file, FileTable& files) {
  std::error_code problem;
  const bool isLink = fs::is_symlink(file, problem);
  if (!isLink && !fs::is_regular_file(file, problem)) {
    return {};
  }
  T3_LET(blob, isLink ? git.text({"hash-object", "-w", "--stdin"}, fs::read_symlink(file, problem).string())
                      : git.text({"hash-object", "-w", "--no-filters", "--", file.string()}));
  // The same name may have been rescued before, with other bytes.
  while (files.contains(name) && files.at(name).id != blob) {
    name += "~";
  }
  files[name] = {.mode = isLink ? 0120000 : plainMode, .id = blob};
  return {};
}

Result<OptionalName> rescueCommit(const Path& folder, const std::string& ref) {
  T3_LET(repository, Repository::open(folder));
  return repository.ask(&Backend::commitOf, ref);
}

} // namespace

Result<> rescueFiles(const Path& folder, const std::string& ref, const std::map<std::string, Path>& files) {
  if (files.empty()) {
    return {};
  }
  const Runner git = quietlyIn(folder).synced();
  T3_LET(earlier, rescueCommit(folder, ref));
  T3_LET(stored, readFiles(folder, earlier));
  for (const auto& [name, path] : files) {
    T3_TRY(addToRescue(git, name, path, stored.files));
    for (const std::string& inner : filesBelow(path)) {
      T3_TRY(addToRescue(git, name + "/" + inner, path / inner, stored.files));
    }
  }
  T3_LET(tree, writeTree(folder, stored.files));
  T3_LET(commit, commitTree(git, tree, {}, "t3: rescued writes"));
  return patiently([&] { return git.run({"update-ref", ref, commit}); });
}

Result<Names> rescuedFiles(const Path& folder, const std::string& ref) {
  T3_LET(commit, rescueCommit(folder, ref));
  T3_LET(stored, readFiles(folder, commit));
  return mapped(stored.files, [](const auto& entry) { return cleanUtf8(entry.first); });
}

} // namespace t3::git
