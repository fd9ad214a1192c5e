#pragma once

#include "t3/base/files.hpp"
#include "t3/store/transaction.hpp"

#include <memory>

namespace t3::store {

/// The one connection that writes, on a thread of its own. Transactions that arrive while a commit is
/// being synced share the next one.
class Writer {
public:
  /// Called on the writer's thread: the next so many transactions are durable, or a commit failed. After
  /// a failure nothing is written until `resume`, so no transaction lands without those before it.
  using Report = std::function<void(Result<std::size_t>)>;

  /// Creates or migrates the database. One made by another program or a newer t3d is refused
  /// untouched. The caller holds the lock.
  static Result<std::unique_ptr<Writer>> open(const Path& file, Report report);

  /// Commits what was submitted.
  virtual ~Writer() = default;

  virtual void submit(std::shared_ptr<const Transaction> transaction) = 0;
  /// Drops every transaction that was not committed, and takes new ones.
  virtual void resume() = 0;
};

} // namespace t3::store
