#pragma once

#include "t3/base/files.hpp"
#include "t3/store/batch.hpp"

#include <memory>

namespace t3::store {

/// The one connection that writes, on a thread of its own. Batches that arrive while a commit is
/// being synced share the next one.
class Writer {
public:
  /// Called on the writer's thread: the next so many batches are durable, or a commit failed. After
  /// a failure nothing is written until `resume`, so no batch lands without those before it.
  using Report = std::function<void(Result<std::size_t>)>;

  /// Creates or migrates the database. One made by another program or a newer t3d is refused
  /// untouched. The caller holds the lock.
  static Result<std::unique_ptr<Writer>> open(const Path& file, Report report);

  /// Commits what was submitted.
  virtual ~Writer() = default;

  virtual void submit(std::shared_ptr<const Batch> batch) = 0;
  /// Drops every batch that was not committed, and takes new ones.
  virtual void resume() = 0;
};

} // namespace t3::store
