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

  /// The commit's id, once it and its trees are on disk, and so are the blobs `newBlobs`.
  [[nodiscard]] Result<std::string> write(const IndexEntries& entries, const std::string& message,
                                          Names newBlobs) const;

private:
  explicit CommitWriter(const Workbench& bench) : bench_(&bench) {}

  bool startLibrary();
  Result<> startProgram();
  // These add the ids of the new trees and the commit to `written`.
  Result<std::string> writeWithLibrary(const IndexEntries& entries, const std::string& message,
                                       Names& written) const;
  Result<std::string> writeWithProgram(const IndexEntries& entries, const std::string& message,
                                       Names& written) const;

  const Workbench* bench_;
  RepositoryHandle library_;
  std::size_t idBytes_ = sha1Bytes;
  OptionalName head_;
};

} // namespace t3::git
