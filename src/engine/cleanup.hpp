#pragma once

#include "t3/engine/engine.hpp"

namespace t3::engine {

/// Applies `storageCleanup`, with one timer for the first thing that is due. It does nothing while that is
/// off.
class Cleaner final : private Observer {
public:
  explicit Cleaner(Engine& engine)
      : Observer(engine.feed(), std::nullopt), engine_(engine), timer_(engine.loop()) {}

  /// Takes up the settings as they now are.
  void wake();

private:
  void onCommit(const SharedBatch& batch) override;
  void sweepAt(Time due);
  Async<bool> sweep();

  Engine& engine_;
  config::StorageCleanup rules_;
  Timer timer_;
  Time due_ = Time::max();
  bool sweeping_ = false;
};

} // namespace t3::engine
