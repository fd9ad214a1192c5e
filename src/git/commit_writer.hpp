#pragma once

#include "index_file.hpp"
#include "library.hpp"
#include "workbench.hpp"

namespace t3::git {

/// Makes a commit on top of HEAD that no branch has, with libgit2 where the probe allows. It needs no
/// identity, signs nothing and runs no hook.
class CommitWriter {
public:
  /// `bench` must outlive the writer.
  static Result<CommitWriter> open(const Workbench& bench);

  [[nodiscard]] std::size_t idBytes() const { return idBytes_; }

  [[nodiscard]] const OptionalName& head() const { return head_; }

  struct Draft {
    std::string message;
    OptionalName secondParent;
    /// In seconds.
    std::int64_t time = 0;
    /// No commit is made if the entries give this tree.
    std::string unlessTree;
  };

  /// The commit's id, once it and its trees are on disk, and so are the blobs `newBlobs`.
  [[nodiscard]] Result<OptionalName> write(const IndexEntries& entries, const Draft& draft,
                                           Names newBlobs) const;

private:
  explicit CommitWriter(const Workbench& bench) : bench_(&bench) {}

  bool startLibrary();
  Result<> startProgram();
  [[nodiscard]] Names parentsOf(const Draft& draft) const;
  // These add the ids of the new trees and the commit to `written`.
  Result<OptionalName> writeWithLibrary(const IndexEntries& entries, const Draft& draft,
                                        Names& written) const;
  Result<OptionalName> writeWithProgram(const IndexEntries& entries, const Draft& draft,
                                        Names& written) const;

  const Workbench* bench_;
  RepositoryHandle library_;
  std::size_t idBytes_ = sha1Bytes;
  OptionalName head_;
};

} // namespace t3::git
