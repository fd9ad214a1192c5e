#pragma once

#include "../saved_state.hpp"

#include "t3/drivers/driver.hpp"

namespace t3::drivers::codex {

struct StreamedText {
  std::string key;
  bool open = true;
};
T3_FIELDS(StreamedText, key, open)

/// The thread's messages, reasoning and plans.
struct Texts {
  /// Those that have had a delta and no `item/completed`.
  std::vector<StreamedText> streamed;

  /// Whether the notification was about a text.
  bool onNotification(std::string_view method, const Json& params, Output& out);
  /// Ends the open ones. Codex never completes a text whose stream was cut.
  void close(core::ItemStatus status, Output& out);

private:
  void append(std::string key, core::TextKind kind, const std::string& text, Output& out);
  bool onCompleted(const Json& item, Output& out);
  void finish(const std::string& key, core::TextKind kind, const Json& whole, Output& out);
};
T3_FIELDS(Texts, streamed)

/// None for an item that is no tool call, and one for each file of a change.
std::vector<core::ItemUpdated> toolItemsOf(const Json& item, bool completed);

/// Of one entry of a `fileChange` item.
std::string diffOf(const Json& change);

/// From `turn/plan/updated`.
core::ItemUpdated todoUpdateOf(const Json& params);

} // namespace t3::drivers::codex
