#pragma once

#include "../part.hpp"

namespace t3::core {

/// Snapshots of the thread's files, the refs that keep them, and reverts to them.
class Checkpoints : public Part {
public:
  using Part::Part;
  void apply(CheckpointTaken input);
  void apply(RefsDropped input);
  Result<> apply(Revert command);
  Result<> apply(UndoRevert command);

  // For the active run. An end gets no order if the turn never began, or if too many are waiting.
  void orderStart();
  bool orderEnd(RunStatus status);
  void add(CheckpointOrder order);
  /// Carries out the oldest order. It comes last in a step, since the order may change until then.
  void take();
  void keepTurnOpen() { turnIsOpen_ = true; }
  void forgetReverts();
  void noteFolderBeforeMove();
  /// Whether the thread's folder has changed since its last turn.
  bool takeFolderChange();
  void relocate(const PathMoves& moves);
  void noteRepository(const std::string& repository);
  void dropRefsIfDeleted();
  void recover();

private:
  void record(const CheckpointOrder& order, Checkpoint checkpoint);
  void recordFailure(const CheckpointOrder& order, const std::string& error);
  void judgeMerge(const Checkpoint& checkpoint);

  std::vector<CheckpointOrder>& orders_ = own().control.checkpointOrders;
  std::optional<Checkpoint>& last_ = own().control.lastCheckpoint;
  bool& turnIsOpen_ = own().control.turnIsOpen;
  std::string& turnFolder_ = own().control.turnFolder;
  bool& folderMoved_ = own().control.folderMoved;
  std::vector<std::string>& repositories_ = own().control.repositories;
  std::vector<std::string>& missingRepositories_ = own().control.missingRepositories;
  bool& droppingRefs_ = own().control.droppingRefs;
  std::vector<Reversion>& reverts_ = own().control.reverts;
  std::int64_t& revertCount_ = own().control.revertCount;
  std::int64_t& hiddenItems_ = own().control.hiddenItems;
  std::optional<SavedFiles>& savedForRevert_ = own().control.savedForRevert;
  /// Nobody is working on the oldest order yet.
  bool isDue_ = false;
};

} // namespace t3::core
