#include "items.hpp"

#include "../translate.hpp"

namespace t3::drivers::codex {
namespace {

using namespace core;

/// A reasoning item can have both a summary and the model's raw thoughts.
std::string rawReasoningKey(const std::string& id) {
  return id + ":raw";
}

ItemStatus statusOf(const Json& item, bool completed) {
  const std::string& status = textAt(item, "status");
  if (!completed) {
    return ItemStatus::Running;
  }
  if (status == "declined") {
    return ItemStatus::Cancelled;
  }
  return status == "failed" ? ItemStatus::Failed : ItemStatus::Completed;
}

std::vector<ItemUpdated> fileChangesOf(const Json& item, ItemStatus status) {
  std::vector<ItemUpdated> updates;
  for (const Json& change : arrayAt(item, "changes")) {
    std::string diff = diffOf(change);
    updates.push_back({.key = fmt::format("{}:{}", textAt(item, "id"), updates.size()),
                       .status = status,
                       .detail = fileChangeOf(textAt(change, "path"), diff),
                       .text = std::move(diff)});
  }
  return updates;
}

} // namespace

bool Texts::onNotification(std::string_view method, const Json& params, Output& out) {
  const std::string& id = textAt(params, "itemId");
  const std::string& delta = textAt(params, "delta");
  if (method == "item/agentMessage/delta") {
    append(id, TextKind::Message, delta, out);
  } else if (method == "item/reasoning/summaryTextDelta") {
    append(id, TextKind::Reasoning, delta, out);
  } else if (method == "item/reasoning/textDelta") {
    append(rawReasoningKey(id), TextKind::Reasoning, delta, out);
  } else if (method == "item/plan/delta") {
    append(id, TextKind::Plan, delta, out);
  } else if (method == "item/reasoning/summaryPartAdded" && findEntry(streamed, id) != nullptr) {
    append(id, TextKind::Reasoning, "\n\n", out);
  } else if (method == "item/started" && textAt(member(params, "item"), "type") == "userMessage") {
    // A steered message has cut the stream.
    close(ItemStatus::Interrupted, out);
  } else {
    return method == "item/completed" && onCompleted(member(params, "item"), out);
  }
  return true;
}

void Texts::close(ItemStatus status, Output& out) {
  for (auto& text : streamed) {
    if (std::exchange(text.open, false)) {
      out.events.emplace_back(TextEnded{text.key, status});
    }
  }
  // If a text that was thrown away is completed after all, it must come whole.
  if (status == ItemStatus::Cancelled) {
    streamed.clear();
  }
}

void Texts::append(std::string key, TextKind kind, const std::string& text, Output& out) {
  if (text.empty()) {
    return;
  }
  if (auto* known = findEntry(streamed, key)) {
    known->open = true;
  } else {
    remember(streamed, {key});
  }
  out.events.emplace_back(TextDelta{std::move(key), kind, text});
}

bool Texts::onCompleted(const Json& item, Output& out) {
  const std::string& type = textAt(item, "type");
  const std::string& id = textAt(item, "id");
  if (type == "contextCompaction") {
    out.events.emplace_back(Notice{"Codex compacted a conversation."});
  } else if (type == "agentMessage" || type == "plan") {
    finish(id, type == "plan" ? TextKind::Plan : TextKind::Message, member(item, "text"), out);
  } else if (type == "reasoning") {
    finish(id, TextKind::Reasoning, member(item, "summary"), out);
    finish(rawReasoningKey(id), TextKind::Reasoning, member(item, "content"), out);
  } else {
    return false;
  }
  return true;
}

void Texts::finish(const std::string& key, TextKind kind, const Json& whole, Output& out) {
  if (const auto text = takeEntry(streamed, key); !text) {
    emitWholeText(key, kind, joinedText(whole, "\n\n"), out);
  } else if (text->open) {
    out.events.emplace_back(TextEnded{key});
  }
}

std::vector<ItemUpdated> toolItemsOf(const Json& item, bool completed) {
  const std::string& type = textAt(item, "type");
  ItemUpdated update{.key = textAt(item, "id"), .status = statusOf(item, completed)};
  if (type == "commandExecution") {
    update.detail = CommandExecution{textAt(item, "command"), integerAt(item, "exitCode")};
    update.text = optionalTextAt(item, "aggregatedOutput");
  } else if (type == "fileChange") {
    return fileChangesOf(item, update.status);
  } else if (type == "webSearch") {
    update.detail = WebSearch{{textAt(item, "query")}};
  } else if (type == "mcpToolCall") {
    update.detail = DynamicTool{fmt::format("{}.{}", textAt(item, "server"), textAt(item, "tool")),
                                dumpJson(member(item, "arguments"))};
    update.text = optionalTextAt(member(item, "error"), "message")
                      .value_or(joinedText(member(member(item, "result"), "content")));
  } else if (type == "collabAgentToolCall" && textAt(item, "tool") != "spawnAgent") {
    update.detail = DynamicTool{textAt(item, "tool"), dumpJson({{"prompt", member(item, "prompt")}})};
  } else if (type == "imageView") {
    update.detail = DynamicTool{"view_image", dumpJson({{"path", member(item, "path")}})};
  }
  return update.detail ? std::vector{std::move(update)} : std::vector<ItemUpdated>{};
}

// For a new or deleted file, `diff` is its plain content.
std::string diffOf(const Json& change) {
  const std::string& kind = textAt(member(change, "kind"), "type");
  const std::string& diff = textAt(change, "diff");
  return kind == "add" || kind == "delete" ? signedLines(kind == "add" ? '+' : '-', diff) : diff;
}

ItemUpdated todoUpdateOf(const Json& params) {
  return todoUpdate(stepsOf(arrayAt(params, "plan"), "step"));
}

} // namespace t3::drivers::codex
