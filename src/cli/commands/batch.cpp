#include "../batch.hpp"

#include "../command.hpp"
#include "../inbox.hpp"
#include "../input.hpp"
#include "../landing.hpp"
#include "../launch_flags.hpp"
#include "../lookup.hpp"
#include "../table.hpp"
#include "../waiting.hpp"
#include "task_display.hpp"

#include <fmt/ranges.h>

namespace t3::cli {
namespace {

constexpr Rules backlogArgument =
    argument("[file]", "A Markdown list, plain lines or JSON Lines, or - for stdin");

// clang-format off
T3_RECORD(BatchStartFlags,
  (string, project, projectOrFolder)
  (optional<string>, file, backlogArgument)
  (BatchStart::Args, args, inlined)
  (LaunchFlags, launch, inlined)
  (vector<string>, files, attachFlag)
  (bool, wait, flag("--wait", "Wait for its end, as `batch wait` does"))
  (optional<Int>, timeout, timeoutFlag));
T3_RECORD(BatchAddFlags, (BatchAdd::Args, args, inlined) (optional<string>, file, backlogArgument));
T3_RECORD(BatchWaitFlags, (string, batchId, namesBatchOrLast, "last") (optional<Int>, timeout, timeoutFlag));
T3_RECORD(BatchPickFlags, (BatchPick::Args, args, inlined) (bool, noWait, flag("--no-wait", "Return once its landing is queued")));
// clang-format on

/// Here, since JSON cannot carry bytes that are not UTF-8.
Result<> readBacklogFile(const optional<string>& file, ItemSource& source) {
  if (file.has_value() == source.issues.has_value()) {
    return invalid("Give the items in one way: a backlog file, - for stdin, or --issues LABEL.");
  }
  if (file) {
    T3_LET(bytes, readInput(*file));
    T3_LET(text, core::backlogText(bytes));
    source.backlog = std::move(text);
  }
  return {};
}

Exit printDryRun(const Context& context, const Answer<AddedItems>& read) {
  printWarnings(read.raw);
  if (context.json) {
    return context.report(read.raw, "");
  }
  for (const auto& [item, line, isNew] : read.items.value()) {
    printLine("{}{}{}{}{}", line ? fmt::format("Line {}, key ", *line) : "Key ", item.key.value_or(""),
              isNew ? "" : ", there already",
              item.after.empty() ? "" : fmt::format(", after {}", fmt::join(item.after, ", ")),
              item.verify ? ", checked by " + *item.verify : "");
    printText(quotedLines(item.message));
  }
  printNote("{} would be added{}. Without --dry-run, they start.",
            counted(static_cast<std::size_t>(read.added), "item"), describeRest(read));
  return {};
}

Exit startBacklog(const Context& context, BatchStartFlags& flags) {
  BatchStart::Args& args = flags.args;
  if ((flags.timeout && !flags.wait) || (flags.wait && args.source.dryRun)) {
    return invalid("--timeout needs --wait, and a dry run has nothing to wait for. Change the flags.");
  }
  T3_TRY(applyLaunchFlags(flags.launch, args.setup));
  T3_TRY(readBacklogFile(flags.file, args.source));
  T3_LET(folder, projectFolder(flags.project));
  if (folder) {
    args.projectPath = folder->string();
  } else {
    T3_LET(id, wholeProjectId(context, flags.project));
    args.projectId = id;
  }
  args.variables = variablesToPass(context);
  if (args.source.dryRun) {
    T3_TRY(checkAttachments(flags.files));
    T3_LET(read, context.call<BatchStart>(args));
    return printDryRun(context, read);
  }
  T3_LET(attachments, uploadFiles(context, flags.files));
  args.setup.attachments = attachments;
  T3_LET(started, context.callOnce<BatchStart>(args));
  return reportStart(context, started, flags.wait, deadlineIn(flags.timeout));
}

Exit addBacklog(const Context& context, BatchAddFlags& flags) {
  T3_TRY(readBacklogFile(flags.file, flags.args.source));
  T3_LET(added, context.callOnce<BatchAdd>(flags.args));
  return flags.args.source.dryRun ? printDryRun(context, added) : reportStart(context, added, false, {});
}

Exit listBatches(const Context& context, const BatchList::Args& args) {
  T3_LET(page, context.call<BatchList>(args));
  const auto rowOf = [](const BatchView& batch) -> vector<string> {
    return {shortId(batch.batchId.value), string(nameOf(batch.state)), describeAge(batch.createdAt),
            batch.title, describeProgress(batch)};
  };
  if (context.json) {
    printJson(page.raw["batches"]);
  } else if (page.batches.empty()) {
    printNote("There are no batches. Start one with `t3 batch start . backlog.md`.");
  } else {
    printText(drawTable({{"BATCH"}, {"STATE"}, {"AGE"}, {"TITLE", 16}, {"ITEMS", 24}},
                        mapped(page.batches, rowOf)));
  }
  if (std::ranges::any_of(page.batches, [](const BatchView& batch) { return !batch.outcome; })) {
    warnIfNoDaemon(context);
  }
  if (page.nextCursor) {
    printNote("There are older batches. Raise --limit to see them.");
  }
  return {};
}

Exit showBatch(const Context& context, const BatchShow::Args& args) {
  T3_LET(shown, readBatch(context, args.batchId));
  if (!context.json) {
    printBatch(shown, true);
    adviseOnBatch(context, shown.batch, shown.items);
    return {};
  }
  printJson(shown.raw);
  if (!shown.batch.outcome) {
    warnIfNoDaemon(context);
  }
  return {};
}

Exit waitForBatch(const Context& context, const BatchWaitFlags& flags) {
  return awaitBatch(context, flags.batchId, deadlineIn(flags.timeout));
}

void printBatchChange(const Context& context, const BatchView& batch) {
  printLine(trim(fmt::format("Batch {} ({}) is {}: {}. {}", shortId(batch.batchId.value), batch.title,
                             batch.state == BatchStatus::Ended ? "at its end" : nameOf(batch.state),
                             describeProgress(batch), batch.reason.value_or(""))));
  adviseOnBatch(context, batch);
}

Exit retryItems(const Context& context, const BatchRetry::Args& args) {
  T3_LET(result, context.callOnce<BatchRetry>(args));
  context.report(result.raw, trim(fmt::format("Queued {} again. {}",
                                              counted(static_cast<std::size_t>(result.retried), "item"),
                                              result.batch.reason.value_or(""))));
  printWarnings(result.raw);
  adviseOnBatch(context, result.batch);
  return {};
}

Exit adviseOnPicked(const Context& context, const BatchPick::Result& picked) {
  T3_LET(shown, readBatch(context, picked.batch.batchId.value));
  const BatchItemView* item = findBy(shown.items, picked.batch.picked.value_or(""), &BatchItemView::key);
  const core::WorkState state = item != nullptr ? item->state : core::WorkState::Closed;
  const string id = shortId(picked.threadId.value);
  if (state == core::WorkState::Ready) {
    printNote("`{}` lands it.", context.suggest({"land", id}));
  } else if (state == core::WorkState::Failed) {
    printNote("It has failed. {}", item->reason.value_or(""));
    printNote("`{}` has its agent go on, and `{}` lands it as it is.",
              context.suggest({"thread", "send", id, "MESSAGE"}), context.suggest({"land", id, "--force"}));
  } else {
    printNote("Its state is {}. `{}` says more.", nameOf(state), context.suggest({"thread", "show", id}));
  }
  return {};
}

Exit pickItem(const Context& context, const BatchPickFlags& flags) {
  T3_LET(picked, context.callOnce<BatchPick>(flags.args));
  const string id = shortId(picked.threadId.value);
  printWarnings(picked.raw);
  context.report(picked.raw, fmt::format("Kept {} ({}). The others are archived, and their work is saved.",
                                         id, picked.batch.picked.value_or("")));
  if (!flags.args.land && !flags.args.push) {
    return adviseOnPicked(context, picked);
  }
  T3_LET(landings, followLandings(context, {{.threadId = picked.threadId, .status = LandingStatus::Queued}},
                                  flags.noWait ? Deadline(Clock::now()) : std::nullopt));
  printNote(describeLanding(landings.front()));
  return concludeLandings(context, landings);
}

} // namespace

Commands batchCommands() {
  return {
      command<startBacklog>("batch start", "Work through a backlog, a few items at a time"),
      command<BatchList, listBatches>("batch list", "List the batches"),
      command<BatchShow, showBatch>("batch show", "Show a batch's items, or compare its alternatives"),
      command<BatchWait, waitForBatch>("batch wait", "Wait until a batch can go no further by itself"),
      command<BatchAdd, addBacklog>("batch add", "Add items to a batch"),
      printing<BatchPause, printBatchChange>("batch pause", "Start no more of a batch's items"),
      printing<BatchResume, printBatchChange>("batch resume", "Go on with a batch, or change its budget"),
      command<BatchRetry, retryItems>("batch retry", "Start a batch's failed items again"),
      printing<BatchStop, printBatchChange>("batch stop", "Stop a batch's running items, and start no more"),
      command<BatchPick, pickItem>("batch pick",
                                   "Keep one of a batch's alternatives, and discard the others"),
  };
}

} // namespace t3::cli
