#pragma once

#include "../part.hpp"

namespace t3::core {

/// The items of the conversation: what the agent streams, and what the other parts show.
class Timeline : public Part {
public:
  using Part::Part;
  void apply(TextDelta event);
  void apply(const TextEnded& event);
  void apply(ItemUpdated event);
  void apply(const OutputDelta& event);
  void apply(const Notice& event) { notice(event.text, {event.refusedHost}); }
  void apply(FlushText input);
  void apply(AgentFault input);
  void apply(InheritHistory command);
  void apply(AdoptConversation command);

  void addClosed(ItemDetail detail, ItemStatus status, std::string text) {
    emit(newItem(std::move(detail), status, std::move(text)));
  }
  void addImported(const std::vector<ImportedMessage>& messages, std::size_t leftOut);
  /// The part that opens an item fills it in and emits it.
  TurnItem& open(ItemDetail detail, ItemStatus status, std::string text = {});
  /// Null if it is not open.
  TurnItem* find(std::int64_t ordinal);
  void close(std::int64_t ordinal, ItemStatus status);
  /// Closes the agent's items, except those that go on in the background.
  void closeTurn(ItemStatus status);
  void preview(const TurnItem& item);
  void setPreview(std::optional<MessagePreview> preview) { preview_ = std::move(preview); }
  void offerPlan(std::int64_t ordinal, bool awaitsAnswer);
  void dropPlan() { hasPlan_ = false; }

private:
  TurnItem newItem(ItemDetail detail, ItemStatus status, std::string text);

  std::vector<OpenItem>& items_ = own().openItems;
  std::int64_t& count_ = own().thread.itemCount;
  Nullable<MessagePreview>& preview_ = own().thread.latestVisibleMessage;
  bool& hasPlan_ = own().thread.hasActionableProposedPlan;
  std::optional<std::int64_t>& planItem_ = own().control.planItem;
};

/// Cuts the middle out of output that is still growing, so the mark cannot say how much was cut.
std::string limitOutput(std::string output, std::size_t bytes);

} // namespace t3::core
