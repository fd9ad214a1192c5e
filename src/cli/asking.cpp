#include "asking.hpp"

#include "inbox.hpp"
#include "input.hpp"
#include "output.hpp"

#include "t3/base/codec.hpp"
#include "t3/base/random.hpp"
#include "t3/base/text.hpp"

#include <poll.h>
#include <termios.h>
#include <unistd.h>

#include <ranges>

namespace t3::cli {
namespace {

using core::Decision;
using core::Question;
using core::Response;

/// How often it looks whether someone else has answered.
constexpr int checkEveryMs = 500;
/// The longest line that a terminal takes.
constexpr std::size_t maxLineBytes = 4096;

constexpr std::string_view noLongerWaits = "It was answered elsewhere, or withdrawn.";

/// Reads lines from the terminal for as long as a request waits.
class Prompt {
public:
  Prompt(const Context& context, const RunState& state, Clock::time_point deadline)
      : watcher_(context, {.threadId = state.threadId, .runId = state.runId.optional()}, false),
        requestId_(state.pendingRequests.front().requestId), deadline_(deadline) {}

  /// Nothing if the request, the input or the time has ended.
  std::optional<std::string> ask(std::string_view label) {
    writeText(stderr, label);
    std::string line;
    while (!line.ends_with('\n')) {
      if (!awaitInput() || !readMore(line)) {
        writeText(stderr, "\n");
        return std::nullopt;
      }
    }
    return std::string(trim(cleanUtf8(line)));
  }

  /// Whether the request is over, as last seen.
  [[nodiscard]] const Result<bool>& over() const { return over_; }

private:
  bool awaitInput() {
    pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
    while (poll(&input, 1, checkEveryMs) <= 0) {
      over_ = checkOver();
      if (over_.value_or(true) || Clock::now() >= deadline_) {
        return false;
      }
    }
    return true;
  }

  static bool readMore(std::string& line) {
    std::array<char, maxLineBytes> bytes{};
    const ssize_t count = read(STDIN_FILENO, bytes.data(), bytes.size());
    line.append(bytes.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
    return count > 0 && line.size() <= maxLineBytes;
  }

  Result<bool> checkOver() {
    T3_LET(state, watcher_.next(Duration::zero()));
    return state && std::ranges::find(state->pendingRequests, requestId_, &PendingRequest::requestId) ==
                        state->pendingRequests.end();
  }

  RunWatcher watcher_;
  std::string requestId_;
  Clock::time_point deadline_;
  Result<bool> over_ = false;
};

std::optional<Response> parseApproval(const std::string& line) {
  const std::size_t end = std::min(line.find_first_of(" \t,:"), line.size());
  const std::string word = lowerAscii(line.substr(0, end));
  const std::string rest(trim(line.substr(std::min(end + 1, line.size()))));
  if (word == "n" || word == "no") {
    return Response{Decision::Decline, rest};
  }
  // "yes, but not the tests" must not pass for a plain yes.
  if (rest.empty() && (word == "y" || word == "yes")) {
    return Response{Decision::Accept};
  }
  if (rest.empty() && (word == "s" || word == "session")) {
    return Response{Decision::AcceptForSession};
  }
  return std::nullopt;
}

std::optional<Response> askApproval(Prompt& prompt, const PendingRequest& request) {
  writeText(stderr, "The agent needs approval:\n" + quotedLines(request.text));
  while (const auto line = prompt.ask("Allow it? y: yes, s: for the session, n [reason]: no > ")) {
    if (auto response = parseApproval(*line)) {
      return response;
    }
  }
  return std::nullopt;
}

/// The labels that the line names by number, or else the line itself.
std::vector<std::string> parseAnswer(const Question& question, const std::string& line) {
  std::string spaced = line;
  std::ranges::replace(spaced, ',', ' ');
  std::vector<std::string> labels;
  for (const auto word : std::views::split(oneLine(spaced), ' ')) {
    const auto number = parseNumber("", std::string_view(word), question.options.size(), 1);
    if (!number) {
      return {line};
    }
    labels.push_back(question.options[*number - 1].label);
  }
  return labels.size() == 1 || (question.multiSelect && !labels.empty()) ? labels : std::vector{line};
}

std::optional<Response> askQuestions(Prompt& prompt, const std::vector<Question>& questions) {
  Response response{Decision::Accept};
  for (const Question& question : questions) {
    std::string shown = "The agent asks:\n" + quotedLines(questionText(question, questions.size()));
    for (std::size_t index = 0; index < question.options.size(); ++index) {
      shown += quotedLines(fmt::format("{}. {}", index + 1, describeOption(question.options[index])));
    }
    writeText(stderr, shown);
    const std::string_view label = question.options.empty() ? "Your answer > "
                                   : question.multiSelect   ? "One or more numbers, or your own answer > "
                                                            : "A number, or your own answer > ";
    auto line = prompt.ask(label);
    while (line && line->empty()) {
      line = prompt.ask(label);
    }
    if (!line) {
      return std::nullopt;
    }
    response.answers[question.id] = parseAnswer(question, *line);
  }
  return response;
}

Result<> passOn(const Context& context, const RunState& state, const Response& response) {
  Json arguments = encode(response);
  arguments.update({{"threadId", state.threadId},
                    {"requestId", state.pendingRequests.front().requestId},
                    {"clientRequestId", randomUuid()}});
  const auto result = context.callRetrying("request_respond", arguments, context.needingDaemon());
  if (!result && result.error().code == ErrorCode::RequestNotFound) {
    printNote(fmt::format("{} Your answer was not used.", noLongerWaits));
    return {};
  }
  T3_TRY(result);
  return {};
}

} // namespace

bool canAsk() {
  return isTerminal(stdin) && isTerminal(stderr) && tcgetpgrp(STDIN_FILENO) == getpgrp();
}

Result<bool> askInPlace(const Context& context, const RunState& state, Clock::time_point deadline) {
  const PendingRequest& request = state.pendingRequests.front();
  auto found = questionsOf(context, state.threadId, request);
  if (!found && found.error().code == ErrorCode::RequestNotFound) {
    return true;
  }
  T3_LET(questions, std::move(found));
  // What was typed before the request was shown is no answer to it.
  tcflush(STDIN_FILENO, TCIFLUSH);
  Prompt prompt(context, state, deadline);
  const auto response = questions.empty() ? askApproval(prompt, request) : askQuestions(prompt, questions);
  if (response) {
    T3_TRY(passOn(context, state, *response));
    return true;
  }
  // Nor is half an answer a command for the shell.
  tcflush(STDIN_FILENO, TCIFLUSH);
  if (prompt.over().value_or(false)) {
    printNote(noLongerWaits);
  }
  return prompt.over();
}

} // namespace t3::cli
