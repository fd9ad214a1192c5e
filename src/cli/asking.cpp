#include "asking.hpp"

#include "inbox.hpp"
#include "input.hpp"

#include <poll.h>
#include <termios.h>
#include <unistd.h>

#include <csignal>
#include <functional>
#include <ranges>

namespace t3::cli {
namespace {

using core::Decision;
using core::Question;

/// How often it looks whether someone else has answered.
constexpr int checkEveryMs = 500;
/// The longest line that a terminal takes.
constexpr std::size_t maxLineBytes = 4096;

constexpr std::string_view noLongerWaits = "It was answered elsewhere, or withdrawn.";

/// While it lives, the terminal does not show what is typed, and Ctrl-C ends the line instead of the program.
class HiddenTyping {
public:
  HiddenTyping() {
    tcgetattr(STDIN_FILENO, &before_);
    termios hidden = before_;
    hidden.c_lflag &= ~static_cast<tcflag_t>(ECHO | ECHONL);
    hidden.c_cc[VEOL] = before_.c_cc[VINTR];
    for (const int key : {VINTR, VQUIT, VSUSP}) {
      hidden.c_cc[key] = _POSIX_VDISABLE;
    }
    // What was typed before has been shown, and is no answer.
    tcsetattr(STDIN_FILENO, TCSAFLUSH, &hidden);
  }
  HiddenTyping(const HiddenTyping&) = delete;
  HiddenTyping& operator=(const HiddenTyping&) = delete;
  /// The rest of a paste must not reach the shell.
  ~HiddenTyping() { tcsetattr(STDIN_FILENO, TCSAFLUSH, &before_); }

  [[nodiscard]] char interruptKey() const { return static_cast<char>(before_.c_cc[VINTR]); }

private:
  termios before_{};
};

/// Reads lines from the terminal for as long as a request waits.
class Prompt {
public:
  Prompt(std::function<Result<bool>()> checkOver, Clock::time_point deadline)
      : checkOver_(std::move(checkOver)), deadline_(deadline) {}

  /// Nothing if the request, the input or the time has ended.
  std::optional<std::string> ask(std::string_view label, char otherEnd = '\n') {
    writeText(stderr, label);
    std::string line;
    while (!line.ends_with('\n') && !line.ends_with(otherEnd)) {
      if (!awaitInput() || !readMore(line)) {
        writeText(stderr, "\n");
        return std::nullopt;
      }
    }
    return std::string(trim(cleanUtf8(line)));
  }

  /// A value for each label, or nothing.
  std::optional<std::vector<std::string>> askHidden(const std::vector<std::string>& labels) {
    std::optional<HiddenTyping> hidden(std::in_place);
    const char interruptKey = hidden->interruptKey();
    std::vector<std::string> values;
    while (values.size() < labels.size()) {
      auto line = ask(plainLine(labels[values.size()]) + " (not shown) > ", interruptKey);
      if (!line) {
        return std::nullopt;
      }
      writeText(stderr, "\n");
      if (line->ends_with(interruptKey)) {
        hidden.reset();
        std::ignore = std::raise(SIGINT);
        return std::nullopt;
      }
      if (!line->empty()) {
        values.push_back(std::move(*line));
      }
    }
    return values;
  }

  /// Whether the request is over, as last seen.
  [[nodiscard]] const Result<bool>& over() const { return over_; }

private:
  bool awaitInput() {
    pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
    while (poll(&input, 1, checkEveryMs) <= 0) {
      over_ = checkOver_();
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

  std::function<Result<bool>()> checkOver_;
  Clock::time_point deadline_;
  Result<bool> over_ = false;
};

std::optional<ResponseChoice> parseApproval(const std::string& line) {
  const std::size_t end = std::min(line.find_first_of(" \t,:"), line.size());
  const std::string word = lowerAscii(line.substr(0, end));
  const std::string rest(trim(line.substr(std::min(end + 1, line.size()))));
  if (word == "n" || word == "no") {
    return ResponseChoice{Decision::Decline, rest};
  }
  // "yes, but not the tests" must not pass for a plain yes.
  if (rest.empty() && (word == "y" || word == "yes")) {
    return ResponseChoice{Decision::Accept};
  }
  if (rest.empty() && (word == "s" || word == "session")) {
    return ResponseChoice{Decision::AcceptForSession};
  }
  return std::nullopt;
}

std::optional<ResponseChoice> askApproval(Prompt& prompt, const WatchedRequest& request) {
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
    const auto number = parseNumber("", std::string_view(word), 1, std::ssize(question.options));
    if (!number) {
      return {line};
    }
    labels.push_back(question.options[*number - 1].label);
  }
  return labels.size() == 1 || (question.multiSelect && !labels.empty()) ? labels : std::vector{line};
}

std::optional<ResponseChoice> askQuestions(Prompt& prompt, const std::vector<Question>& questions) {
  ResponseChoice response{Decision::Accept};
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
    response.answers[question.id] = encode(parseAnswer(question, *line));
  }
  return response;
}

template <class T>
Result<> checkTaken(const Result<T>& result) {
  if (!result && result.error().code == ErrorCode::RequestNotFound) {
    printNote(fmt::format("{} Your answer was not used.", noLongerWaits));
    return {};
  }
  T3_TRY(result);
  return {};
}

// These two give false if nothing was answered.

Result<bool> answerSecret(const Context& context, const WatchedRequest& request, Prompt& prompt) {
  T3_LET(found, findSecretRequest(context, request.requestId.value));
  if (!found) {
    return true;
  }
  writeText(stderr, "The agent asks for a secret:\n" + describeSecret(*found->secret) +
                        secretHints(context, found->id, *found->secret));
  const auto values = prompt.askHidden(found->secret->fields);
  if (values) {
    T3_TRY(checkTaken(
        context.call<InboxRespond>({.id = found->id, .action = InboxAction::Answer, .answers = *values})));
  }
  return values.has_value();
}

Result<bool> answerOpenly(const Context& context, const WatchedRequest& request, Prompt& prompt) {
  auto found = questionsOf(context, request);
  if (!found && found.error().code == ErrorCode::RequestNotFound) {
    return true;
  }
  T3_LET(questions, std::move(found));
  // What was typed before the request was shown is no answer to it.
  tcflush(STDIN_FILENO, TCIFLUSH);
  const auto response = questions.empty() ? askApproval(prompt, request) : askQuestions(prompt, questions);
  if (response) {
    T3_TRY(
        checkTaken(context.callOnce<RequestRespond>({request.threadId.value, request.requestId, *response})));
  }
  return response.has_value();
}

} // namespace

bool canAsk() {
  return isTerminal(stdin) && isTerminal(stderr) && tcgetpgrp(STDIN_FILENO) == getpgrp();
}

Result<bool> askInPlace(const Context& context, const RunState& state, Clock::time_point deadline) {
  const WatchedRequest& request = state.pendingRequests.front();
  RunWatcher watcher(context, {.threadId = state.threadId.value, .runId = state.runId.optional()}, false);
  Prompt prompt(
      [&]() -> Result<bool> {
        T3_LET(now, watcher.next(Duration::zero()));
        return now && std::ranges::find(now->pendingRequests, request.requestId,
                                        &WatchedRequest::requestId) == now->pendingRequests.end();
      },
      deadline);
  T3_LET(answered,
         request.isSecret ? answerSecret(context, request, prompt) : answerOpenly(context, request, prompt));
  if (answered) {
    return true;
  }
  // Nor is half an answer a command for the shell.
  tcflush(STDIN_FILENO, TCIFLUSH);
  if (prompt.over().value_or(false)) {
    printNote(noLongerWaits);
  }
  return prompt.over();
}

std::string askLine(std::string_view label) {
  return Prompt([] { return false; }, Clock::time_point::max()).ask(label).value_or("");
}

bool agrees(std::string_view question) {
  const std::string answer = lowerAscii(askLine(plainLine(question) + " [y/N] "));
  return answer == "y" || answer == "yes";
}

Result<> confirmDeletion(const Context& context, const DeletionPreview::Args& target,
                         const std::string& question) {
  if (!canAsk()) {
    return {};
  }
  T3_LET(preview, context.call<DeletionPreview>(target));
  for (const std::string& sentence : preview.summary) {
    printNote(sentence);
  }
  return agrees(question) ? Result<>() : invalid("Nothing was deleted. Answer y, or add --yes, to go ahead.");
}

Result<std::vector<std::string>> readSecrets(const std::vector<std::string>& labels) {
  if (!isTerminal(stdin)) {
    return readPipedSecrets(labels.size());
  }
  auto values = Prompt([] { return false; }, Clock::time_point::max()).askHidden(labels);
  if (!values) {
    return invalid("No secret was typed, so nothing was done. One of several lines has to be piped in.");
  }
  return std::move(*values);
}

} // namespace t3::cli
