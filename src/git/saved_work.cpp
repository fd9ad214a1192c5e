#include "saved_work.hpp"

namespace t3::git {
namespace {

const std::string savedSubject = "t3: saved worktree";
const std::string removedSubject = "t3: removed worktree";

Result<std::string> commitRecord(const Runner& git, const WorkToSave& work) {
  // An intent-to-add entry names the empty blob, which no tree of the work need hold.
  auto files = work.record;
  files["empty"] = "";
  std::string listing;
  for (const auto& [name, content] : files) {
    T3_LET(blob, git.text({"hash-object", "-w", "--stdin"}, content));
    listing += fmt::format("100644 blob {}\t{}\n", blob, name);
  }
  T3_LET(tree, git.text({"mktree"}, listing));
  return commitTree(git, tree, {work.head}, "t3: worktree record");
}

Result<std::string> commitWork(const Runner& git, const WorkToSave& work) {
  T3_LET(headTree, git.text({"rev-parse", work.head + "^{tree}"}));
  const bool staged = work.indexTree != headTree && work.indexTree != work.filesTree;
  T3_LET(parent, staged ? commitTree(git, work.indexTree, {work.head}, "Keep staged changes")
                        : Result<std::string>(work.head));
  return staged || work.filesTree != headTree
             ? commitTree(git, work.filesTree, {parent}, "Keep uncommitted changes")
             : parent;
}

Result<> publish(const Runner& git, const std::string& ref, const std::string& tree, const Names& parents,
                 const std::string& subject) {
  T3_LET(commit, commitTree(git, tree, parents, subject));
  return patiently([&] { return git.run({"update-ref", ref, commit}); });
}

} // namespace

Result<> writeSavedWork(const Runner& git, const std::string& ref, const WorkToSave& work) {
  T3_LET(record, commitRecord(git, work));
  T3_LET(commits, commitWork(git, work));
  return publish(git, ref, work.filesTree, {commits, record}, savedSubject);
}

Result<std::optional<SavedWork>> readSavedWork(const Runner& git, const std::string& ref) {
  T3_LET(commit, git.commitOf(ref));
  if (!commit) {
    return std::nullopt;
  }
  T3_LET(text, git.text({"cat-file", "commit", *commit}));
  return SavedWork{.commit = *commit, .removed = text.ends_with(removedSubject)};
}

Result<OptionalName> readRecord(const Runner& git, const SavedWork& saved, const std::string& name) {
  T3_LET(blob, git.lookUp({"rev-parse", "--verify", "--quiet", saved.record() + ":" + name}));
  if (!blob) {
    return std::nullopt;
  }
  return git.bytes({"cat-file", "blob", *blob});
}

Result<> markRemoved(const Runner& git, const std::string& ref) {
  T3_LET(saved, readSavedWork(git, ref));
  if (!saved || saved->removed) {
    return {};
  }
  return publish(git.synced(), ref, saved->commit + "^{tree}", {saved->work(), saved->record()},
                 removedSubject);
}

Result<> dropSavedWork(const Runner& git, const std::string& ref) {
  return patiently([&] { return git.run({"update-ref", "-d", ref}); });
}

} // namespace t3::git
