#include "handlers.hpp"

#include "t3/contract/thread_reads.hpp"
#include "t3/ops/views.hpp"

namespace t3::ops {
namespace {

/// A code block whose fence is longer than any in the text.
std::string fenced(std::string_view text) {
  std::size_t longest = 2;
  for (std::size_t run = 0; const char letter : text) {
    run = letter == '`' ? run + 1 : 0;
    longest = std::max(longest, run);
  }
  return fmt::format("{0}\n{1}{2}{0}\n\n", std::string(longest + 1, '`'), text,
                     text.ends_with('\n') ? "" : "\n");
}

std::string markdownOf(const TurnItem& item) {
  const std::string state =
      item.status == ItemStatus::Completed ? "" : fmt::format(" ({})", nameOf(item.status));
  if (item.is<UserMessage>() || item.is<AssistantMessage>() || item.is<ProposedPlan>()) {
    const std::string_view who = item.is<UserMessage>()    ? "User"
                                 : item.is<ProposedPlan>() ? "Plan"
                                                           : "Assistant";
    return fmt::format("## {}{}\n\n{}\n\n", who, state, item.text);
  }
  if (const Attachment* render = renderOf(item)) {
    return fmt::format("*render*\n\n{}", fenced(fmt::format("{}\nt3 file link {}", item.text, render->id)));
  }
  std::string label(typeOf(item));
  std::ranges::replace(label, '_', ' ');
  const auto input = inputOf(item);
  return fmt::format("*{}{}*\n\n{}{}", label, state, input ? fenced(*input) : "",
                     item.text.empty() ? "" : fenced(item.text));
}

std::string markdownHead(const Thread& thread) {
  return fmt::format("# {}\n\n- Thread: {}\n- Model: {}/{}\n- Created: {}\n{}\n", thread.title,
                     thread.id.value, thread.providerInstanceId, thread.modelSelection.model,
                     formatTime(thread.createdAt),
                     thread.branch ? fmt::format("- Branch: {}\n", *thread.branch) : "");
}

Result<std::string> jsonHead(const Call& call, store::Reader& reader, const Thread& thread) {
  T3_LET(runs, reader.recentRuns(thread.id, thread.runCount));
  Json views = Json::array();
  for (auto run = runs.rbegin(); run != runs.rend(); ++run) {
    views.push_back(encode(runView(*run)));
    if (run->message && !run->firstItem) {
      views.back()["queuedText"] = run->message->text;
    }
  }
  Json summary = encode(threadSummary(call.engine.environmentId(), thread));
  summary.update({{"branch", encode(thread.branch)}, {"worktreePath", encode(thread.worktreePath)}});
  return fmt::format(R"({{"thread":{},"runs":{},"items":[)", dumpJson(summary), dumpJson(views));
}

Result<ThreadExport::Result> exportPiece(const Call& call, const ThreadExport::Args& args,
                                         store::Reader& reader, const ThreadId& id) {
  const bool asJson = args.format == ExportFormat::Json;
  const std::int64_t first = args.cursor.value_or(0);
  T3_LET(record, reader.thread(id));
  T3_LET(page, reader.items({.threadId = id, .first = first, .limit = 1000, .maxBytes = 1U << 20U}));
  T3_LET(text, first > 0 ? std::string()
               : asJson  ? jsonHead(call, reader, record.thread)
                         : markdownHead(record.thread));
  for (const char* comma = first > 0 ? "," : ""; const TurnItem& item : page.items) {
    text += asJson ? std::exchange(comma, ",") + dumpJson(encode(itemView(id, item, 0, SIZE_MAX)))
                   : markdownOf(item);
  }
  text += asJson && !page.cut ? "]}\n" : "";
  return ThreadExport::Result{id, std::move(text),
                              page.cut ? std::optional(page.items.back().ordinal + 1) : std::nullopt};
}

Reply<ThreadExport> exportThread(Call& call, const ThreadExport::Args& args) {
  T3_CO_LET(id, call.threadId());
  co_return co_await call.engine.read(
      [&](store::Reader& reader) { return exportPiece(call, args, reader, id); });
}

} // namespace

Handlers exportHandlers() {
  return {serve<ThreadExport, exportThread>()};
}

} // namespace t3::ops
