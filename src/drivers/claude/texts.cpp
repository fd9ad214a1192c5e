#include "texts.hpp"

#include "../translate.hpp"

namespace t3::drivers::claude {

using namespace core;

void Texts::onStreamEvent(const Json& frame, Output& out) {
  const Json& event = member(frame, "event");
  const std::string& type = textAt(event, "type");
  if (type == "content_block_delta") {
    onDelta(event, out);
  } else if (type == "message_start") {
    close(ItemStatus::Cancelled, out);
    blocks.clear();
    messageId = textAt(member(event, "message"), "id");
  } else if (type == "message_stop") {
    const auto abandonedFrom = integerAt(member(frame, "abandoned_blocks"), "from_block_index");
    const auto isAbandoned = [&](const StreamedBlock& block) {
      return abandonedFrom && block.index >= *abandonedFrom;
    };
    for (auto& block : blocks) {
      end(block, isAbandoned(block) ? ItemStatus::Cancelled : ItemStatus::Completed, out);
    }
    std::erase_if(blocks, isAbandoned);
  }
}

void Texts::onDelta(const Json& event, Output& out) {
  const Json& delta = member(event, "delta");
  const bool isReasoning = textAt(delta, "type") == "thinking_delta";
  const std::string& text = textAt(delta, isReasoning ? "thinking" : "text");
  if (text.empty()) {
    return;
  }
  const std::int64_t index = integerAt(event, "index").value_or(0);
  if (std::ranges::find(blocks, index, &StreamedBlock::index) == blocks.end()) {
    if (blocks.size() >= maxTracked) {
      end(blocks.front(), ItemStatus::Completed, out);
    }
    remember(blocks, {.index = index, .isReasoning = isReasoning});
  }
  out.events.emplace_back(
      TextDelta{keyOf(index), isReasoning ? TextKind::Reasoning : TextKind::Message, text});
}

void Texts::onMessage(const Json& frame, Output& out) {
  const Json& message = member(frame, "message");
  const std::string& id = textAt(message, "id");
  if (id != messageId) {
    // A broken stream can be retried without streaming.
    close(ItemStatus::Cancelled, out);
  }
  for (const Json& content : arrayAt(message, "content")) {
    const bool isReasoning = textAt(content, "type") == "thinking";
    const std::string& text = textAt(content, isReasoning ? "thinking" : "text");
    if (text.empty()) {
      continue;
    }
    const auto streamed = std::ranges::find_if(blocks, [&](const StreamedBlock& block) {
      return id == messageId && !block.repeated && block.isReasoning == isReasoning;
    });
    if (streamed == blocks.end()) {
      emitWholeText(id, isReasoning ? TextKind::Reasoning : TextKind::Message, text, out);
      continue;
    }
    streamed->repeated = true;
    if (flagAt(frame, "aborted")) {
      end(*streamed, ItemStatus::Interrupted, out);
    }
  }
}

void Texts::close(ItemStatus unfinished, Output& out) {
  for (auto& block : blocks) {
    end(block, block.repeated ? ItemStatus::Completed : unfinished, out);
  }
}

void Texts::end(StreamedBlock& block, ItemStatus status, Output& out) const {
  if (std::exchange(block.open, false)) {
    out.events.emplace_back(TextEnded{keyOf(block.index), status});
  }
}

std::string Texts::keyOf(std::int64_t index) const {
  return fmt::format("{}:{}", messageId, index);
}

} // namespace t3::drivers::claude
