#include "brief.hpp"

#include "t3/base/hash.hpp"
#include "t3/base/random.hpp"
#include "t3/base/text.hpp"
#include "t3/core/untrusted.hpp"
#include "t3/engine/companions.hpp"

namespace t3::workflows {
namespace {

constexpr std::size_t maxReviewedTaskBytes = 12'000;
constexpr std::size_t maxReviewedListBytes = 6'000;
constexpr std::size_t maxReviewedPatchBytes = 88'000;

constexpr std::string_view reviewerOrders =
    "Review a change that another agent has made. Judge whether it does what its task asks, and whether it "
    "breaks anything. "
    "Look for wrong behaviour, missed cases, security holes, and tests that were weakened or cannot fail. "
    "Read the code around "
    "the change where you need to. Change nothing, and do the review yourself, in this turn.\n\n"
    "Give each finding a path from the top of the checkout, and a line of the changed file (0 for the file "
    "as a whole). It is "
    "`blocking` if the change should not be merged with it, and otherwise `minor`. Report only what you have "
    "confirmed. "
    "A sound change has no findings.";

} // namespace

std::string reviewSchema() {
  return R"({"type":"object","required":["summary","findings"],"additionalProperties":false,"properties":{)"
         R"("summary":{"type":"string"},"findings":{"type":"array","items":{"type":"object",)"
         R"("required":["path","line","severity","text"],"additionalProperties":false,"properties":{)"
         R"("path":{"type":"string"},"line":{"type":"integer","minimum":0,"maximum":1000000000},)"
         R"("severity":{"enum":["blocking","minor"]},"text":{"type":"string","minLength":1}}}}}})";
}

Result<std::string> taskToReview(store::Reader& reader, const core::ThreadId& id) {
  store::ItemQuery query{.threadId = id, .messagesOnly = true, .limit = 500};
  T3_LET(first, reader.items(query));
  if (first.cut) {
    query.first = first.items.back().ordinal + 1;
    query.keepNewest = true;
    T3_LET(latest, reader.items(query));
    std::ranges::move(latest.items, std::back_inserter(first.items));
  }
  std::string task;
  for (const core::TurnItem& item : first.items) {
    const auto* message = std::get_if<core::UserMessage>(&item.detail);
    if (message != nullptr && (task.empty() || message->origin.createdBy != core::CreatedBy::System)) {
      task += (task.empty() ? "" : "\n\n[a later message]\n") + item.text;
    }
  }
  return keepHeadAndTail(task, maxReviewedTaskBytes);
}

Result<std::string> reviewerBrief(const ReviewOrder& order, const std::string& task, bool hasFiles) {
  T3_LET(files, engine::filesOf(order.change));
  if (files.empty()) {
    return invalid("The thread has no change to review.");
  }
  const std::string list = joined(files, "\n", [](const core::FileStat& file) {
    return fmt::format("{} {} +{} -{}", file.kind, oneLine(file.path), file.additions, file.deletions);
  });
  const std::string markId = toHex(randomBytes(6));
  const auto marked = [&](std::string_view text) {
    return core::markUntrusted(fmt::format("\n{}\n", text), "review", markId);
  };
  const std::string opening = fmt::format(
      "{}{}\n\n{} t3 has put the invisible U+2060 after some signs in it, which the files do not have.\n\n"
      "The task:\n{}\n\nThe files{}:\n{}\n\n",
      reviewerOrders, order.focus ? "\n\nAbove all:\n" + *order.focus : "",
      core::explainMarks("review", markId, "the work under review"), marked(task),
      hasFiles ? "" : ", which your folder has without the change",
      marked(keepHeadAndTail(list, maxReviewedListBytes)));
  // Marking can double a text.
  for (std::size_t room = maxReviewedPatchBytes;; room /= 2) {
    T3_LET(patch, engine::patchOf(order.change, room));
    const std::string rest = fmt::format(", cut short. Read the rest with `git diff {} {} -- PATH`",
                                         order.change.change.range.from, order.change.change.range.to);
    std::string brief =
        fmt::format("{}The patch{}:\n{}", opening, patch.truncated ? rest : "", marked(patch.text));
    if (countCharacters(brief) <= core::maxPromptCharacters || room == 0) {
      return brief;
    }
  }
}

} // namespace t3::workflows
