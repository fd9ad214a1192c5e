#include "../step.hpp"

#include "t3/core/masking.hpp"

namespace t3::core {
namespace {

constexpr std::size_t previewCharacters = 160;
constexpr std::size_t overflowTailBytes = 64U << 10U;
constexpr auto ordinalOf = [](const OpenItem& open) { return open.item.ordinal; };

OpenItem* findOpen(std::vector<OpenItem>& items, const std::string& key, bool streaming) {
  const auto found = std::ranges::find_if(items, [&](const OpenItem& open) {
    return open.item.key == key && isStreaming(open.item) == streaming;
  });
  return found == items.end() ? nullptr : &*found;
}

/// The oldest open text or tool call. The items of requests have no key.
std::optional<std::int64_t> oldestOfAgent(const ThreadState& state, bool inBackgroundToo) {
  const auto found = std::ranges::find_if(state.openItems, [&](const OpenItem& open) {
    return open.item.key && (inBackgroundToo || !open.item.background);
  });
  return found == state.openItems.end() ? std::nullopt : std::optional(found->item.ordinal);
}

void append(OpenItem& open, std::string_view text) {
  if (open.overflowBytes == 0) {
    const std::string_view fitting =
        firstBytes(text, maxMessageBytes - std::min(maxMessageBytes, open.item.text.size()));
    open.item.text += fitting;
    text.remove_prefix(fitting.size());
  }
  open.overflowBytes += text.size();
  open.overflowTail += lastBytes(text, overflowTailBytes);
  if (open.overflowTail.size() > 2 * overflowTailBytes) {
    open.overflowTail = std::string(lastBytes(open.overflowTail, overflowTailBytes));
  }
}

/// False if nothing is new.
bool storeOverflow(const OpenItem& open, std::vector<Overflow>& overflows) {
  auto stored = std::ranges::find(overflows, open.item.ordinal, &Overflow::item);
  if (open.overflowBytes == (stored == overflows.end() ? 0 : stored->bytes)) {
    return false;
  }
  (stored == overflows.end() ? overflows.emplace_back() : *stored) = {open.item.ordinal, open.overflowBytes,
                                                                      open.overflowTail};
  return true;
}

void foldOverflow(OpenItem& open) {
  constexpr std::size_t roomForNote = 64;
  std::string& text = open.item.text;
  const std::size_t total = text.size() + open.overflowBytes;
  const std::string tail(lastBytes(open.overflowBytes > open.overflowTail.size()
                                       ? open.overflowTail
                                       : std::string(lastBytes(text, overflowTailBytes)) + open.overflowTail,
                                   overflowTailBytes));
  text.resize(firstBytes(text, maxMessageBytes - tail.size() - roomForNote).size());
  text += fmt::format("\n[… {} bytes cut …]\n{}", total - text.size() - tail.size(), tail);
}

void takeOutput(OpenItem& open, std::size_t maxBytes) {
  if (!open.newOutput.empty()) {
    open.item.text = limitOutput(open.item.text + std::exchange(open.newOutput, {}), maxBytes);
  }
}

ItemDetail detailOf(TextKind kind) {
  switch (kind) {
  case TextKind::Reasoning:
    return Reasoning{};
  case TextKind::Plan:
    return ProposedPlan{};
  case TextKind::Message:
    break;
  }
  return AssistantMessage{};
}

void limitInput(ItemDetail& detail, std::size_t bytes) {
  if (auto* command = std::get_if<CommandExecution>(&detail)) {
    command->input = keepHeadAndTail(command->input, bytes);
  } else if (auto* tool = std::get_if<DynamicTool>(&detail)) {
    maskSecrets(*tool);
    tool->input = keepHeadAndTail(tool->input, bytes);
  }
}

} // namespace

std::string limitOutput(std::string output, std::size_t bytes) {
  if (output.size() <= bytes) {
    return output;
  }
  return fmt::format("{}\n[… output cut …]\n{}", firstBytes(output, bytes / 2), lastBytes(output, bytes / 2));
}

const OpenItem* appendText(ThreadState& state, const TextDelta& delta) {
  OpenItem* open = findOpen(state.openItems, delta.key, true);
  if (open != nullptr) {
    append(*open, delta.text);
  }
  return open;
}

TurnItem Timeline::newItem(ItemDetail detail, ItemStatus status, std::string text) {
  return {.ordinal = count_++,
          .runId = run_ ? std::optional(run_->id) : std::nullopt,
          .status = status,
          .startedAt = context_.now,
          .updatedAt = context_.now,
          .detail = std::move(detail),
          .text = std::move(text)};
}

TurnItem& Timeline::open(ItemDetail detail, ItemStatus status, std::string text) {
  // An agent that never closes its items must not make the state grow without end.
  if (const auto oldest = oldestOfAgent(state_, true); oldest && items_.size() >= maxOpenItems) {
    close(*oldest, ItemStatus::Completed);
  }
  return items_.emplace_back(OpenItem{newItem(std::move(detail), status, std::move(text))}).item;
}

TurnItem* Timeline::find(std::int64_t ordinal) {
  OpenItem* found = findBy(items_, ordinal, ordinalOf);
  return found == nullptr ? nullptr : &found->item;
}

void Timeline::preview(const TurnItem& item) {
  preview_ =
      MessagePreview{*messageIdOf(thread_.id, item), item.is<UserMessage>() ? Role::User : Role::Assistant,
                     ellipsize(trim(item.text), previewCharacters), context_.now};
}

void Timeline::offerPlan(std::int64_t ordinal, bool awaitsAnswer) {
  hasPlan_ = awaitsAnswer;
  planItem_ = ordinal;
}

void Timeline::close(std::int64_t ordinal, ItemStatus status) {
  const auto place = std::ranges::find(items_, ordinal, ordinalOf);
  if (place == items_.end()) {
    return;
  }
  OpenItem closed = std::move(*place);
  items_.erase(place);
  takeOutput(closed, context_.toolOutputBytes);
  if (closed.overflowBytes > 0) {
    foldOverflow(closed);
  }
  if (control_.agent) {
    std::erase_if(step_.agents.overflows(), [&](const Overflow& stored) { return stored.item == ordinal; });
  }
  TurnItem& item = closed.item;
  item.status = status;
  item.updatedAt = context_.now;
  item.key.reset();
  if ((item.is<AssistantMessage>() || item.is<ProposedPlan>()) && status != ItemStatus::Cancelled &&
      !trim(item.text).empty()) {
    if (run_ && item.runId == run_->id && run_->replyItem <= ordinal) {
      step_.turns.active().replyItem = ordinal;
      step_.tasks.noteReply(item);
    }
    item.is<AssistantMessage>() ? preview(item) : offerPlan(ordinal, status == ItemStatus::Completed);
  }
  emit(item);
}

void Timeline::closeTurn(ItemStatus status) {
  // Requests belong to the agent's process, so a turn that completes leaves them open.
  if (status != ItemStatus::Completed) {
    step_.requests.closeIf(RequestStatus::Expired,
                           [&](const Request& each) { return !find(each.itemOrdinal)->background; });
  }
  while (const auto oldest = oldestOfAgent(state_, !control_.agent)) {
    close(*oldest, status);
  }
}

void Timeline::apply(TextDelta event) {
  if (!event.text.empty() && appendText(own(), event) == nullptr) {
    step_.messages.noteWork();
    TurnItem& item = open(detailOf(event.kind), ItemStatus::Running);
    item.key = std::move(event.key);
    emit(item);
    append(items_.back(), event.text);
  }
}

void Timeline::apply(const TextEnded& event) {
  if (const OpenItem* found = findOpen(items_, event.key, true)) {
    close(found->item.ordinal, isOpen(event.status) ? ItemStatus::Completed : event.status);
  }
}

void Timeline::apply(ItemUpdated event) {
  if (event.detail && !event.background) {
    step_.messages.noteWork();
  }
  OpenItem* found = findOpen(items_, event.key, false);
  if (found == nullptr && !event.detail) {
    return;
  }
  if (found == nullptr) {
    open(*event.detail, event.status).key = std::move(event.key);
    found = &items_.back();
  }
  TurnItem& item = found->item;
  if (event.detail) {
    item.detail = std::move(*event.detail);
    limitInput(item.detail, context_.toolOutputBytes);
  }
  if (auto* subagent = std::get_if<Subagent>(&item.detail)) {
    *subagent = {keepHeadAndTail(subagent->prompt, context_.toolOutputBytes), state_.providerThread->driver,
                 state_.providerThread->providerInstanceId};
  }
  if (event.background) {
    item.background = true;
  }
  if (event.title) {
    item.title = ellipsize(oneLine(*event.title), maxTitleCharacters);
  }
  if (event.text) {
    item.text = keepHeadAndTail(*event.text, context_.toolOutputBytes);
    found->newOutput.clear();
  }
  if (run_) {
    step_.turns.active().usedTools = true;
  }
  if (isOpen(event.status)) {
    item.status = event.status;
    item.updatedAt = context_.now;
    emit(item);
  } else {
    close(item.ordinal, event.status);
  }
}

// It is stored with the next flush, since each event of a tool call holds all of its output.
void Timeline::apply(const OutputDelta& event) {
  if (OpenItem* found = findOpen(items_, event.key, false)) {
    found->newOutput += event.text;
    if (found->newOutput.size() > 2 * context_.toolOutputBytes) {
      found->newOutput = limitOutput(std::move(found->newOutput), context_.toolOutputBytes);
    }
  }
}

void Timeline::apply(AgentFault input) {
  addClosed(ErrorReport{input.failure.code}, ItemStatus::Failed, std::move(input.failure.message));
}

void Timeline::apply(FlushText /*input*/) {
  for (OpenItem& each : items_) {
    if (!each.newOutput.empty()) {
      takeOutput(each, context_.toolOutputBytes);
      each.item.updatedAt = context_.now;
      emit(each.item);
    }
    const std::string& text = each.item.text;
    if (isStreaming(each.item) && each.flushedBytes < text.size()) {
      addEvent(TextEvent{each.item.ordinal, each.flushedBytes, text.substr(each.flushedBytes)});
      each.flushedBytes = text.size();
    }
    dirty_ |= control_.agent && storeOverflow(each, step_.agents.overflows());
  }
}

void Timeline::apply(InheritHistory command) {
  edit(count_) = command.itemCount;
  step_.agents.setFork(std::move(command.fork));
  addEffect(CopyItems{std::move(command.source), command.itemCount});
}

void Timeline::apply(AdoptConversation command) {
  step_.agents.openConversation(thread_.modelSelection.instanceId, 1, std::move(command.nativeId));
  addImported(command.messages, command.leftOut);
}

void Timeline::addImported(const std::vector<ImportedMessage>& messages, std::size_t leftOut) {
  if (leftOut > 0) {
    notice(fmt::format("{} earlier messages are not shown here. The agent still has them.", leftOut));
  }
  for (const ImportedMessage& message : messages) {
    ItemDetail detail = AssistantMessage{};
    if (message.role == Role::User) {
      detail = UserMessage{{context_.newId()}, {CreatedBy::User, CreationSource::Provider}};
    }
    TurnItem item =
        newItem(std::move(detail), ItemStatus::Completed, keepHeadAndTail(message.text, maxMessageBytes));
    item.startedAt = item.updatedAt = message.time.value_or(context_.now);
    preview(item);
    emit(item);
  }
}

} // namespace t3::core
