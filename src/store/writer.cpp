#include "t3/store/writer.hpp"

#include "schema.hpp"
#include "write_transaction.hpp"

#include <condition_variable>
#include <mutex>
#include <thread>

namespace t3::store {
namespace {

constexpr std::size_t writesBetweenPrunes = 1000;

class GroupWriter final : public Writer {
public:
  GroupWriter(std::unique_ptr<Database> database, Report report)
      : database_(std::move(database)), report_(std::move(report)), thread_([this] { work(); }) {}

  ~GroupWriter() override {
    {
      const std::lock_guard lock(mutex_);
      closing_ = true;
    }
    wake_.notify_one();
    thread_.join();
  }

  void submit(std::shared_ptr<const Transaction> transaction) override {
    {
      const std::lock_guard lock(mutex_);
      waiting_.push_back(std::move(transaction));
    }
    wake_.notify_one();
  }

  void resume() override {
    const std::lock_guard lock(mutex_);
    waiting_.clear();
    failed_ = false;
  }

private:
  using Group = std::vector<std::shared_ptr<const Transaction>>;

  void work() {
    for (Group group = take(); !group.empty(); group = take()) {
      Result<std::size_t> result = commit(group);
      if (!result) {
        database_->rollBack();
        const std::lock_guard lock(mutex_);
        failed_ = true;
      }
      group.clear();
      report_(std::move(result));
    }
  }

  /// Empty once the writer is closing and has nothing more to do.
  Group take() {
    std::unique_lock lock(mutex_);
    wake_.wait(lock, [this] { return closing_ || (!failed_ && !waiting_.empty()); });
    return failed_ ? Group{} : std::exchange(waiting_, {});
  }

  Result<std::size_t> commit(const Group& group) {
    return guarded([&]() -> Result<std::size_t> {
      database_->run("BEGIN IMMEDIATE");
      for (const auto& transaction : group) {
        writeTransaction(*database_, *transaction);
        writesSincePrune_ += std::max<std::size_t>(1, transaction->events.size());
      }
      if (writesSincePrune_ >= writesBetweenPrunes) {
        prune(*database_, group.back()->time);
        writesSincePrune_ = 0;
      }
      database_->run("COMMIT");
      shrinkFile();
      return group.size();
    });
  }

  /// Pages that a delete has freed leave the file only at a checkpoint, which an idle store never reaches.
  void shrinkFile() noexcept {
    constexpr std::int64_t worthPages = 64;
    std::ignore = guarded([this]() -> Result<> {
      const std::int64_t pages = database_->number("PRAGMA page_count");
      if (pages + worthPages < std::exchange(pages_, pages)) {
        database_->run("PRAGMA wal_checkpoint(PASSIVE)");
      }
      return {};
    });
  }

  std::unique_ptr<Database> database_;
  std::int64_t pages_ = database_->number("PRAGMA page_count");
  Report report_;
  /// Starts full, so that a store that only short-lived commands write is pruned too.
  std::size_t writesSincePrune_ = writesBetweenPrunes;

  std::mutex mutex_;
  std::condition_variable wake_;
  Group waiting_;
  bool failed_ = false;
  bool closing_ = false;

  std::thread thread_;
};

} // namespace

Result<std::unique_ptr<Writer>> Writer::open(const Path& file, Report report) {
  return guarded([&]() -> Result<std::unique_ptr<Writer>> {
    return std::make_unique<GroupWriter>(openMigrated(file), std::move(report));
  });
}

} // namespace t3::store
