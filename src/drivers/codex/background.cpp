#include "background.hpp"

#include "../translate.hpp"

namespace t3::drivers::codex {
namespace {

using namespace core;

ItemUpdated runningItem(const Child& child, const std::string& prompt) {
  return {.key = child.key, .detail = Subagent{prompt}, .title = child.name, .background = true};
}

std::string reportOf(const Json& turn) {
  std::string text = textAt(member(turn, "error"), "message");
  for (const Json& item : arrayAt(turn, "items")) {
    if (textAt(item, "type") == "agentMessage" && member(turn, "error").is_null()) {
      text = textAt(item, "text");
    }
  }
  return text;
}

ItemStatus subagentStatusOf(const Json& turn) {
  const std::string& status = textAt(turn, "status");
  if (status == "completed") {
    return ItemStatus::Completed;
  }
  return status == "failed" ? ItemStatus::Failed : ItemStatus::Interrupted;
}

} // namespace

Usage usageOfRequest(const Json& last) {
  const std::int64_t cached = tokensAt(last, "cachedInputTokens");
  return {std::max<std::int64_t>(tokensAt(last, "inputTokens") - cached, 0), cached,
          tokensAt(last, "outputTokens")};
}

void Background::onCall(const std::string& threadId, const std::string& key, const Json& item, bool open,
                        Output& out) {
  if (const auto known = takeEntry(calls, key); known && known->isListed) {
    report(out);
  }
  if (open && calls.size() < maxTracked) {
    calls.push_back({key, threadId, asLabel(textAt(item, "command")), optionalTextAt(item, "processId")});
  }
}

// Codex has two generations of subagent tools, and the model decides which is used.
void Background::onItem(const Json& item, Output& out) {
  const std::string& type = textAt(item, "type");
  if (type == "subAgentActivity" && textAt(item, "kind") == "started") {
    const std::string_view path = textAt(item, "agentPath");
    introduce(textAt(item, "agentThreadId"), path.substr(path.rfind('/') + 1), "", out);
  } else if (type == "collabAgentToolCall" && textAt(item, "tool") == "spawnAgent") {
    for (const std::string& threadId : wordsIn(arrayAt(item, "receiverThreadIds"))) {
      introduce(threadId, textAt(item, "prompt"), textAt(item, "prompt"), out);
    }
  }
}

void Background::onChildNotification(std::string_view method, const Json& params, Output& out) {
  const std::string& threadId = textAt(params, "threadId");
  if (method == "turn/started" && findEntry(children, threadId) == nullptr) {
    introduce(threadId, "Subagent", "", out);
  }
  Child* child = findEntry(children, threadId);
  if (child == nullptr) {
    return;
  }
  if (method == "turn/started") {
    child->turnId = textAt(member(params, "turn"), "id");
    if (!std::exchange(child->working, true)) {
      out.events.emplace_back(runningItem(*child, ""));
      report(out);
    }
  } else if (method == "thread/tokenUsage/updated") {
    // The same figures come again after a broken request, and a fork begins with its parent's.
    const Json& figures = member(params, "tokenUsage");
    const std::int64_t total = integerAt(member(figures, "total"), "totalTokens").value_or(0);
    if (std::exchange(child->totalTokens, total) != total && textAt(params, "turnId") == child->turnId) {
      out.events.emplace_back(UsageAdded{usageOfRequest(member(figures, "last"))});
    }
  } else if (child->working && (method == "turn/completed" || method == "thread/closed")) {
    finish(*child, member(params, "turn"), out);
  }
}

void Background::onResponseOver(const std::string& threadId, Output& out) {
  bool changed = false;
  for (OpenCall& call : calls) {
    if (call.threadId == threadId && call.processId && !std::exchange(call.isListed, true)) {
      changed = true;
    }
  }
  if (changed) {
    report(out);
  }
}

void Background::onTurnOver(const std::string& threadId, bool completed, Output& out) {
  const auto isOfTurn = [&](const OpenCall& call) { return call.threadId == threadId && !call.isJob; };
  bool changed = false;
  for (OpenCall& call : calls) {
    if (isOfTurn(call) && completed && !call.command.empty()) {
      call.isJob = true;
      changed = !std::exchange(call.isListed, true) || changed;
      out.events.emplace_back(ItemUpdated{.key = call.key, .background = true});
    } else if (isOfTurn(call) && findEntry(children, threadId) != nullptr) {
      // The core closes only those of the conversation's own turn.
      out.events.emplace_back(ItemUpdated{.key = call.key, .status = ItemStatus::Interrupted});
    }
  }
  changed = changed ||
            std::ranges::any_of(calls, [&](const OpenCall& call) { return isOfTurn(call) && call.isListed; });
  std::erase_if(calls, isOfTurn);
  if (changed) {
    report(out);
  }
}

bool Background::isResting(std::string_view threadId) const {
  return std::ranges::any_of(children,
                             [&](const Child& child) { return child.key == threadId && !child.working; });
}

// Its turn can start, and even end, before the item that tells of it.
void Background::introduce(const std::string& threadId, std::string_view name, const std::string& prompt,
                           Output& out) {
  Child* child = findEntry(children, threadId);
  if (child == nullptr) {
    if (children.size() >= maxTracked) {
      std::erase_if(children, [](const Child& other) { return !other.working; });
    }
    if (threadId.empty() || children.size() >= maxTracked) {
      return;
    }
    child = &children.emplace_back(Child{threadId});
  }
  child->name = asLabel(name);
  if (child->working) {
    out.events.emplace_back(runningItem(*child, prompt));
    report(out);
  }
}

void Background::finish(Child& child, const Json& turn, Output& out) {
  const ItemStatus status = subagentStatusOf(turn);
  onTurnOver(child.key, status == ItemStatus::Completed, out);
  child.working = false;
  child.turnId.clear();
  out.events.emplace_back(ItemUpdated{.key = child.key, .status = status, .text = reportOf(turn)});
  report(out);
}

void Background::report(Output& out) const {
  BackgroundChanged changed;
  for (const Child& child : children) {
    if (child.working) {
      changed.tasks.push_back({.taskId = child.key, .description = child.name, .isSubagent = true});
    }
  }
  for (const OpenCall& call : calls) {
    if (call.isListed) {
      changed.tasks.push_back({call.processId.value_or(call.key), call.command});
    }
  }
  out.events.emplace_back(std::move(changed));
}

} // namespace t3::drivers::codex
