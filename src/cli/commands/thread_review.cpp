#include "../command.hpp"
#include "../inbox.hpp"
#include "../launch_flags.hpp"
#include "../waiting.hpp"

#include "t3/contract/review.hpp"

#include <thread>

namespace t3::cli {
namespace {

/// The first of these flags that was typed.
optional<string> firstGiven(const Context& context, std::initializer_list<std::string_view> flags) {
  const auto found = std::ranges::find_first_of(context.given, flags);
  return found != context.given.end() ? optional(*found) : std::nullopt;
}

T3_RECORD(CommentFlags,
  (string, threadId, namesThread)
  (optional<string>, place, argument("[path:line]", "Like src/a.c:12, from the top of the checkout. Without it, the comments are listed"))
  (optional<string>, text, argument("[text]", "The comment, or - for stdin").as(Typed::Text))
  (bool, isOld, flag("--old", "The line is one of the file as it was before the change"))
  (vector<string>, remove, anId.flag("--remove ID", "Drop this comment"))
  (bool, send, flag("--send", "Then send all comments to the agent, as one message"))
  (optional<string>, message, trimmed(10'000).flag("-m,--message TEXT", "With --send: what to say before them").as(Typed::Text))
  (WaitFlags, waiting, inlined));

Result<optional<ThreadComment::Args>> commentOf(const Context& context, const CommentFlags& flags) {
  if (const auto flag =
          flags.send ? std::nullopt : firstGiven(context, {"--message", "--wait", "--follow"})) {
    return invalid("{} is about sending the comments. Add --send, or leave it out.", *flag);
  }
  if (!flags.place) {
    return flags.isOld ? Result<optional<ThreadComment::Args>>(
                             invalid("--old is about a line. Give one, like src/a.c:12."))
                       : std::nullopt;
  }
  if (!flags.remove.empty()) {
    return invalid("That would both add a comment and remove one. Do one at a time.");
  }
  const std::size_t colon = flags.place->rfind(':');
  const auto line =
      colon == string::npos || colon == 0 ? std::nullopt : asNumber<Int>(flags.place->substr(colon + 1));
  if (line.value_or(0) < 1) {
    return invalid("\"{}\" is not a path and a line. Write them like src/a.c:12.",
                   ellipsize(oneLine(*flags.place), 80));
  }
  if (!flags.text) {
    return invalid("The comment has no text. Give it after the line.");
  }
  return ThreadComment::Args{flags.threadId, flags.place->substr(0, colon), *line, flags.isOld, *flags.text};
}

void printComment(const core::LineComment& comment) {
  printLine("{}  {}:{}{}  {}", comment.id, comment.path, comment.line, comment.isOld ? " (old)" : "",
            comment.text);
}

Exit commentOnThread(const Context& context, const CommentFlags& flags) {
  T3_LET(waits, asksToWait(flags.waiting));
  T3_LET(comment, commentOf(context, flags));
  if (comment) {
    T3_LET(added, context.callOnce<ThreadComment>(*comment));
    if (!flags.send) {
      context.report(added.raw, added.commentId);
      printNote("The thread has {} to send. `{}` does that.", counted(added.all.comments.size(), "comment"),
                context.suggest({"thread", "comment", shortId(added.all.threadId.value), "--send"}));
      return {};
    }
  } else if (!flags.remove.empty() || !flags.send) {
    T3_LET(left, flags.remove.empty()
                     ? context.call<ThreadCommentList>({flags.threadId})
                     : context.callOnce<ThreadCommentRemove>({flags.threadId, flags.remove}));
    if (!flags.send) {
      return context.list(left.raw["comments"], left.comments, printComment, "No comment waits to be sent.");
    }
  }
  T3_LET(sent, context.callOnce<ThreadCommentSend>({flags.threadId, flags.message}));
  return waits ? waitForRun(context, {sent.threadId.value, sent.runId}, flags.waiting)
               : context.report(sent.raw, sent.delivery == core::Delivery::Queued ? "Queued." : "Sent.");
}

constexpr Rules returnsAtOnce = flag("--no-wait", "Return once it has begun");

T3_RECORD(ReviewFlags,
  (ThreadReview::Args, args, inlined) (ModelFlags, model, inlined)
  (bool, latest, flag("--latest", "Start none, and print the latest review"))
  (bool, noWait, returnsAtOnce) (optional<Int>, timeout, timeoutFlag));

Result<> checkWaitsOrNot(bool noWait, optional<Int> timeout) {
  return noWait && timeout ? invalid("--timeout limits a wait, and --no-wait has none. Keep one.")
                           : Result<>();
}

/// Follows it across restarts of the daemon, until it ends, needs a person or outlasts the deadline.
Result<Answer<ReviewView>> followReview(const Context& context, Answer<ReviewView> review,
                                        Deadline deadline) {
  // How long to give a daemon that has gone to come back, before one is started.
  constexpr Duration comeBackTime = 30s;
  const auto end = deadline.value_or(Clock::time_point::max());
  for (auto lastHeard = Clock::now();
       review.status == ReviewStatus::Running && !review.needsPerson && Clock::now() < end;) {
    const Duration left = std::clamp(std::chrono::ceil<Duration>(end - Clock::now()), 1ms, Duration(5s));
    const bool isLastTry = Clock::now() - lastHeard > comeBackTime;
    auto news = context.call<ThreadReviewRead>({review.threadId.value, left.count()},
                                               isLastTry ? Needs::LastingDaemon : Needs::RunningDaemon);
    if (!news && (isLastTry || news.error().code != ErrorCode::Unavailable)) {
      return news;
    }
    if (news) {
      lastHeard = Clock::now();
      review = std::move(*news);
    } else {
      std::this_thread::sleep_for(100ms);
    }
  }
  return review;
}

ExitCode printReview(const Context& context, const Answer<ReviewView>& review, bool hasWaited) {
  if (context.json) {
    printJson(review.raw);
  } else if (review.summary) {
    printLine(*review.summary);
    for (const core::Finding& finding : review.findings) {
      printLine("{}:{}: {}: {}", finding.path, finding.line, nameOf(finding.severity), finding.text);
    }
  }
  if (review.status == ReviewStatus::Running) {
    printNote("The reviewer {}. `{}` prints its findings.",
              review.needsPerson ? fmt::format("needs you, as `{}` shows", context.suggest({"inbox"}))
                                 : "is at work",
              context.suggest({"thread", "review", shortId(review.threadId.value), "--latest"}));
    return !hasWaited ? ExitCode::Success : review.needsPerson ? ExitCode::NeedsPerson : ExitCode::TimedOut;
  }
  if (review.problem) {
    printNote("The review failed. {} `{}` shows the reviewer's thread.", *review.problem,
              context.suggest({"thread", "show", shortId(review.reviewerId.value)}));
  } else {
    printNote("The review has {}, {} blocking.{}", counted(review.findings.size(), "finding"),
              std::ranges::count(review.findings, core::Severity::Blocking, &core::Finding::severity),
              review.sendsBack && !review.findings.empty()
                  ? fmt::format(" `{}` shows what its agent makes of that.",
                                context.suggest({"thread", "watch", shortId(review.threadId.value)}))
                  : "");
  }
  return review.status == ReviewStatus::Passed ? ExitCode::Success : ExitCode::Failure;
}

Exit reviewThread(const Context& context, ReviewFlags& flags) {
  T3_TRY(checkWaitsOrNot(flags.noWait, flags.timeout));
  const auto idle =
      firstGiven(context, {"--provider", "--model", "--option", "--focus", "--send-back", "--key"});
  if (flags.latest && idle) {
    return invalid("--latest starts no review, so {} would do nothing. Keep one of the two.", *idle);
  }
  T3_LET(model, modelOf(flags.model));
  flags.args.modelSelection = model;
  T3_LET(begun, flags.latest ? context.call<ThreadReviewRead>({flags.args.threadId})
                             : context.callOnce<ThreadReview>(flags.args));
  printWarnings(begun.raw);
  if (flags.noWait || begun.status != ReviewStatus::Running) {
    return printReview(context, begun, false);
  }
  printNote("Thread {} is reviewing the change.", begun.reviewerId.value);
  T3_TRY(context.reach(Needs::LastingDaemon));
  T3_LET(review, followReview(context, std::move(begun), deadlineIn(flags.timeout)));
  return printReview(context, review, true);
}

T3_RECORD(CheckFlags,
  (ThreadCheck::Args, args, inlined)
  (optional<string>, command, trimmed(65536).flag("--verify COMMAND", "Make this the thread's check"))
  (bool, noWait, returnsAtOnce) (optional<Int>, timeout, timeoutFlag));

Exit checkThread(const Context& context, CheckFlags& flags) {
  T3_TRY(checkWaitsOrNot(flags.noWait, flags.timeout));
  if (flags.command) {
    flags.args.verify.emplace().command = *flags.command;
  }
  T3_LET(begun, context.callOnce<ThreadCheck>(flags.args));
  return flags.noWait ? context.report(begun.raw, "The check has begun.")
                      : waitForRun(context, {begun.threadId.value, begun.runId},
                                   {.wait = true, .timeout = flags.timeout});
}

} // namespace

Commands reviewCommands() {
  return {
      command<commentOnThread>("thread comment",
                               "Collect comments on lines of a thread's change, and send them"),
      command<ThreadReview, reviewThread>("thread review", "Have another agent review a thread's change"),
      command<ThreadCheck, checkThread>("thread check", "Run a thread's check again, with no turn"),
  };
}

} // namespace t3::cli
