#pragma once

#include "../saved_state.hpp"

#include "t3/drivers/driver.hpp"

namespace t3::drivers::claude {

struct StreamedBlock {
  std::int64_t index = 0;
  bool isReasoning = false;
  bool open = true;
  /// Its whole text has come too, as an `assistant` frame.
  bool repeated = false;
};
T3_FIELDS(StreamedBlock, index, isReasoning, open, repeated)

/// The main agent's text and reasoning. A block stays open until its message stops, because only
/// then does the CLI say whether it keeps it.
struct Texts {
  /// The latest message that was streamed.
  std::string messageId;
  std::vector<StreamedBlock> blocks;

  void onStreamEvent(const Json& frame, Output& out);
  void onMessage(const Json& frame, Output& out);
  /// Ends the open blocks. Those that the CLI never repeated get `unfinished`.
  void close(core::ItemStatus unfinished, Output& out);

private:
  void onDelta(const Json& event, Output& out);
  void end(StreamedBlock& block, core::ItemStatus status, Output& out) const;
  [[nodiscard]] std::string keyOf(std::int64_t index) const;
};
T3_FIELDS(Texts, messageId, blocks)

} // namespace t3::drivers::claude
