#include "step.hpp"

#include "t3/base/json.hpp"
#include "t3/base/text.hpp"
#include "t3/core/masking.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace t3::core {
namespace {

constexpr std::size_t previewCharacters = 160;
constexpr std::size_t overflowTailBytes = 64U << 10U;
constexpr std::size_t maxNoticeBytes = 4096;
constexpr std::size_t storedSummaryBytes = 8192;

OpenItem* findOpen(ThreadState& state, const std::string& key, bool streaming) {
  const auto found = std::ranges::find_if(state.openItems, [&](const OpenItem& open) {
    return open.item.key == key && isStreaming(open.item) == streaming;
  });
  return found == state.openItems.end() ? nullptr : &*found;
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

/// For output that goes on growing, so its mark cannot say how much was cut.
std::string withinLimit(std::string output, std::size_t bytes) {
  if (output.size() <= bytes) {
    return output;
  }
  return fmt::format("{}\n[… output cut …]\n{}", firstBytes(output, bytes / 2), lastBytes(output, bytes / 2));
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

const OpenItem* appendText(ThreadState& state, const TextDelta& delta) {
  OpenItem* open = findOpen(state, delta.key, true);
  if (open != nullptr) {
    append(*open, delta.text);
  }
  return open;
}

TurnItem Step::newItem(ItemDetail detail, ItemStatus status, std::string text) {
  return {.ordinal = thread_.itemCount++,
          .runId = state_.activeRun ? std::optional(state_.activeRun->id) : std::nullopt,
          .status = status,
          .startedAt = context_.now,
          .updatedAt = context_.now,
          .detail = std::move(detail),
          .text = std::move(text)};
}

void Step::addClosedItem(ItemDetail detail, ItemStatus status, std::string text) {
  emit(newItem(std::move(detail), status, std::move(text)));
}

OpenItem& Step::addOpenItem(TurnItem item) {
  // An agent that never closes its items must not make the state grow without end.
  if (const auto oldest = oldestOfAgent(state_, true); oldest && state_.openItems.size() >= maxOpenItems) {
    closeItem(*oldest, ItemStatus::Completed);
  }
  return state_.openItems.emplace_back(OpenItem{.item = std::move(item)});
}

void Step::preview(const TurnItem& item, Role role) {
  thread_.latestVisibleMessage = MessagePreview{*messageIdOf(thread_.id, item), role,
                                                ellipsize(trim(item.text), previewCharacters), context_.now};
}

void Step::closeItem(std::int64_t ordinal, ItemStatus status) {
  const auto place = std::ranges::find_if(state_.openItems,
                                          [&](const OpenItem& open) { return open.item.ordinal == ordinal; });
  if (place == state_.openItems.end()) {
    return;
  }
  OpenItem open = std::move(*place);
  state_.openItems.erase(place);
  takeOutput(open);
  if (open.overflowBytes > 0) {
    foldOverflow(open);
  }
  if (control_.agent) {
    std::erase_if(control_.agent->overflows, [&](const Overflow& stored) { return stored.item == ordinal; });
  }
  TurnItem& item = open.item;
  item.status = status;
  item.updatedAt = context_.now;
  item.key.reset();
  if ((item.is<AssistantMessage>() || item.is<ProposedPlan>()) && status != ItemStatus::Cancelled &&
      !trim(item.text).empty()) {
    if (state_.activeRun && item.runId == state_.activeRun->id) {
      state_.activeRun->replyItem = std::max(state_.activeRun->replyItem, std::optional(ordinal));
      if (control_.task && state_.activeRun->replyItem == ordinal) {
        control_.task->summary = firstBytes(item.text, storedSummaryBytes);
        control_.task->replyItem = ordinal;
      }
    }
    if (item.is<AssistantMessage>()) {
      preview(item, Role::Assistant);
    } else {
      thread_.hasActionableProposedPlan = status == ItemStatus::Completed;
      state_.control.planItem = ordinal;
    }
  }
  emit(item);
}

void Step::closeItems(ItemStatus status) {
  // A request belongs to the process, whose background work goes on after the turn.
  for (std::size_t index = state_.pendingRequests.size(); status != ItemStatus::Completed && index-- > 0;) {
    if (!state_.openItem(state_.pendingRequests[index].itemOrdinal)->item.background) {
      closeRequest(index, RequestStatus::Expired);
    }
  }
  const bool agentGone = !state_.control.agent;
  for (auto open = oldestOfAgent(state_, agentGone); open; open = oldestOfAgent(state_, agentGone)) {
    closeItem(*open, status);
  }
}

void Step::on(TextDelta event) {
  if (event.text.empty() || appendText(state_, event) != nullptr) {
    return;
  }
  noteWork();
  TurnItem item = newItem(detailOf(event.kind), ItemStatus::Running, {});
  item.key = std::move(event.key);
  OpenItem& open = addOpenItem(std::move(item));
  emit(open.item);
  append(open, event.text);
}

void Step::on(const TextEnded& event) {
  if (const OpenItem* open = findOpen(state_, event.key, true)) {
    closeItem(open->item.ordinal, isOpen(event.status) ? ItemStatus::Completed : event.status);
  }
}

void Step::on(ItemUpdated event) {
  if (event.detail && !event.background) {
    noteWork();
  }
  OpenItem* open = findOpen(state_, event.key, false);
  if (open == nullptr && !event.detail) {
    return;
  }
  if (open == nullptr) {
    open = &addOpenItem(newItem(*event.detail, event.status, {}));
    open->item.key = std::move(event.key);
  }
  TurnItem& item = open->item;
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
    open->newOutput.clear();
  }
  if (state_.activeRun) {
    state_.activeRun->usedTools = true;
  }
  if (isOpen(event.status)) {
    item.status = event.status;
    item.updatedAt = context_.now;
    emit(item);
  } else {
    closeItem(item.ordinal, event.status);
  }
}

// It is stored with the next flush, since each event of a tool call holds all of its output.
void Step::on(const OutputDelta& event) {
  if (OpenItem* open = findOpen(state_, event.key, false)) {
    open->newOutput += event.text;
    if (open->newOutput.size() > 2 * context_.toolOutputBytes) {
      open->newOutput = withinLimit(std::move(open->newOutput), context_.toolOutputBytes);
    }
  }
}

void Step::takeOutput(OpenItem& open) const {
  if (!open.newOutput.empty()) {
    open.item.text =
        withinLimit(open.item.text + std::exchange(open.newOutput, {}), context_.toolOutputBytes);
  }
}

void Step::on(const Notice& event) {
  addClosedItem(SystemNotice{}, ItemStatus::Completed, keepHeadAndTail(event.text, maxNoticeBytes));
}

Result<> Step::apply(AgentFault input) {
  addClosedItem(ErrorReport{input.failure.code}, ItemStatus::Failed, std::move(input.failure.message));
  return {};
}

Result<> Step::apply(FlushText /*input*/) {
  for (OpenItem& open : state_.openItems) {
    if (!open.newOutput.empty()) {
      takeOutput(open);
      open.item.updatedAt = context_.now;
      emit(open.item);
    }
    const std::string& text = open.item.text;
    if (isStreaming(open.item) && open.flushedBytes < text.size()) {
      decided_.changes.emplace_back(
          TextEvent{open.item.ordinal, open.flushedBytes, text.substr(open.flushedBytes)});
      open.flushedBytes = text.size();
    }
    if (control_.agent && storeOverflow(open, control_.agent->overflows)) {
      dirty_ = true;
    }
  }
  return {};
}

} // namespace t3::core
