// Comments on lines, which are collected and then sent as one message.

#include "t3/base/hash.hpp"
#include "t3/base/random.hpp"
#include "t3/base/text.hpp"
#include "t3/engine/changes.hpp"
#include "t3/engine/checkouts.hpp"
#include "t3/engine/companions.hpp"
#include "t3/workflows/review.hpp"

namespace t3::workflows {
namespace {

constexpr Int linesAroundComment = 3;
constexpr std::size_t maxQuotedLineCharacters = 200;
/// The rest of a prompt is for the message that goes with them.
constexpr std::size_t maxCommentsCharacters = 100'000;

Result<> checkCommentedPath(const std::string& path) {
  if (path.contains('\0') || path.empty() || path.starts_with('/') || path.starts_with("../") ||
      path == ".." || path == "." || path.ends_with('/')) {
    return invalid(
        "That is not the path of a file. Give one from the top of the checkout, as the diff lists them.");
  }
  return {};
}

Result<std::string> commentedFile(const engine::CurrentChange& whole, const core::LineComment& comment) {
  std::string path = comment.path;
  const engine::CurrentChange current = engine::partWith(whole, path);
  T3_TRY(checkCommentedPath(path));
  const git::Range& range = current.change.range;
  const std::string name = ellipsize(oneLine(comment.path), 200);
  T3_LET(files, git::changedFiles(current.folder, range));
  const git::ChangedFile* file = findBy(files, path, &git::ChangedFile::path);
  const bool wasElsewhere = comment.isOld && file != nullptr && file->kind == git::ChangeKind::Renamed;
  const auto content = git::contentAt(current.folder, comment.isOld ? range.from : range.to,
                                      wasElsewhere ? file->oldPath : path);
  if (!content || (*content && (*content)->contains('\0'))) {
    return invalid("{} cannot be read as a text file, so it has no lines. Send a message about it instead.",
                   name);
  }
  if (!*content && file != nullptr) {
    return comment.isOld
               ? invalid("The change adds {}, so it has no old lines. Leave out --old.", name)
               : invalid("The change deletes {}. Add --old to comment on a line that it had.", name);
  }
  if (!*content) {
    return invalid(
        "The thread has no file {}. Give a path from the top of the checkout, as the diff lists them.", name);
  }
  return cleanUtf8(**content);
}

/// Numbered, with `>` before the comment's own line.
Result<std::string> codeAround(const std::string& content, const core::LineComment& comment) {
  const auto lines = linesIn(content);
  if (comment.line > std::ssize(lines)) {
    return invalid("{} {} {}, so there is no line {}.", ellipsize(oneLine(comment.path), 200),
                   comment.isOld ? "had" : "has", counted(lines.size(), "line"), comment.line);
  }
  const Int last = std::min<Int>(comment.line + linesAroundComment, std::ssize(lines));
  std::string code;
  for (Int number = std::max<Int>(comment.line - linesAroundComment, 1); number <= last; ++number) {
    std::string_view line = lines[static_cast<std::size_t>(number - 1)];
    line.remove_suffix(line.ends_with('\r') ? 1 : 0);
    code += fmt::format("{} {:>{}} | {}\n", number == comment.line ? '>' : ' ', number,
                        std::to_string(last).size(), ellipsize(line, maxQuotedLineCharacters));
  }
  return code;
}

std::string describeComment(const core::LineComment& comment) {
  // Each line of the code starts with its number, so none can end the block.
  return withoutMentions(fmt::format("{}:{}{}\n```\n{}```\n", oneLine(comment.path), comment.line,
                                     comment.isOld ? ", before your change" : "", comment.code)) +
         comment.text;
}

std::string describeComments(const std::vector<core::LineComment>& comments) {
  return "Comments on your change. Each follows the code that it is about, whose line is marked with >.\n\n" +
         joined(comments, "\n\n", describeComment);
}

} // namespace

Async<Result<std::string>> addComment(Context& context, const ThreadComment::Args& args) {
  engine::Engine& engine = context.engine;
  T3_CO_LET(id, context.threadId());
  const auto key = context.key();
  // So that a repeated call gives the same id.
  const std::string commentId = toHex(key ? sha256(key->value) : randomBytes(4)).substr(0, 8);
  T3_CO_LET(earlier, co_await engine.recall(key));
  if (earlier && earlier->receipt.subjectId == id.value) {
    co_return commentId;
  }
  core::LineComment comment{commentId, Path(args.path).lexically_normal().string(), args.line, args.isOld,
                            args.text};
  T3_CO_TRY(co_await engine::awaitCheckpoints(engine, id));
  T3_CO_LET(record, engine.lookup().thread(id));
  T3_CO_LET(source, co_await engine.read(
                        [&](store::Reader& reader) { return engine::changeSourceOf(reader, record); }));
  T3_CO_LET(code, co_await engine.loop().runGit(engine::GitPool::Files, engine.folderOf(record),
                                                [&]() -> Result<std::string> {
                                                  T3_LET(current, engine::readChange(source));
                                                  T3_LET(content, commentedFile(current, comment));
                                                  return codeAround(content, comment);
                                                }));
  comment.code = std::move(code);

  engine::Command command = context.command(id);
  command.guard = [&](const core::ThreadState& state) -> Result<> {
    const std::string all = describeComments(state.control.comments) + describeComment(comment);
    return countCharacters(all) <= maxCommentsCharacters
               ? Result<>()
               : fail(ErrorCode::TooLarge,
                      "With this one, the comments would not fit one message. Send the others first.");
  };
  command.inputs.emplace_back(core::AddComment{comment});
  T3_CO_TRY(co_await engine.dispatch(std::move(command)));
  co_return commentId;
}

Reply<ThreadCommentSend> sendComments(Context& context, const ThreadCommentSend::Args& args) {
  T3_CO_LET(record, context.thread());
  const auto& comments = record.control.comments;
  engine::Command command = context.command(record.thread.id);
  // A guard is not asked for a repeat, whose comments are gone.
  command.guard = [&](const core::ThreadState& /*state*/) -> Result<> {
    return comments.empty() ? invalid("The thread has no comment to send. Add one with `t3 thread comment`.")
                            : Result<>();
  };
  command.inputs.emplace_back(core::RemoveComments{mapped(comments, &core::LineComment::id)});
  command.inputs.emplace_back(core::SendMessage{
      context.message((args.message ? *args.message + "\n\n" : "") + describeComments(comments))});
  T3_CO_LET(accepted, co_await context.engine.dispatch(std::move(command)));
  const core::Outcome& sent = accepted.receipt.outcome;
  co_return ThreadCommentSend::Result{record.thread.id, sent.messageId.value(), sent.runId.value(),
                                      sent.delivery.value(), sent.status.value()};
}

} // namespace t3::workflows
