#include "replay.hpp"

#include "support/helpers.hpp"

#include "t3/base/callback.hpp"
#include "t3/base/codec.hpp"
#include "t3/base/text.hpp"

#include <boost/algorithm/string/replace.hpp>

#include <cstdlib>

namespace t3::test {
namespace {

using namespace core;
using drivers::Conversation;
using drivers::Output;

/// Removes the text up to the separator, and returns it.
std::string_view takeUpTo(std::string_view& text, char separator) {
  const std::string_view head = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(head.size() + 1, text.size()));
  return head;
}

/// So that a release need not record the transcripts again.
std::string withoutVersion(const std::string& transcript) {
  return boost::replace_all_copy(transcript, R"("t3d","version":")" T3_VERSION,
                                 R"("t3d","version":"@VERSION@)");
}

std::vector<std::string_view> linesOf(std::string_view transcript) {
  std::vector<std::string_view> lines;
  while (!transcript.empty()) {
    if (const auto line = trim(takeUpTo(transcript, '\n')); !line.empty()) {
      lines.push_back(line);
    }
  }
  return lines;
}

template <class T>
std::string shown(const T& value) {
  return " " + dumpJson(encode(value));
}

template <class T>
std::string shown(std::string_view label, const std::optional<T>& value) {
  return value ? fmt::format(" {}={}", label, dumpJson(encode(*value))) : "";
}

void perform(std::string_view step, Conversation& conversation, Output& out) {
  if (takeUpTo(step, ' ') == "<") {
    conversation.receive(step, out);
    return;
  }
  const std::string_view verb = takeUpTo(step, ' ');
  const std::string id(takeUpTo(step, ' '));
  if (verb == "open") {
    conversation.open(out);
  } else if (verb == "turn") {
    conversation.startTurn({id, std::string(step)}, out);
  } else if (verb == "steer") {
    conversation.steer({id, std::string(step)}, out);
  } else if (verb == "interrupt") {
    conversation.interrupt(out);
  } else if (verb == "respond") {
    conversation.respond(id, must(decodeText<Response>(step)), out);
  } else {
    FAIL("Unknown step: " << verb);
  }
}

std::string written(const Output& out) {
  std::string text;
  for (const auto& event : out.events) {
    text += "= " + describe(event) + "\n";
  }
  for (const auto& line : out.lines) {
    text += "> " + line + "\n";
  }
  return text;
}

struct Played {
  Output output;
  /// With the `=` and `>` lines that the driver really gave.
  std::string transcript;
};

Played play(const drivers::Driver& driver, const drivers::LaunchRequest& request,
            std::string_view transcript) {
  Played played;
  const auto straight = driver.begin(request);
  auto restored = driver.begin(request);
  for (const std::string_view line : linesOf(transcript)) {
    if (line.starts_with('#')) {
      played.transcript += fmt::format("{}\n", line);
    } else if (!line.starts_with('=') && !line.starts_with('>')) {
      INFO(line);
      Output out;
      Output outOfRestored;
      perform(line, *straight, out);
      restored = must(driver.restore(restored->save()));
      perform(line, *restored, outOfRestored);
      REQUIRE(written(outOfRestored) == written(out));
      REQUIRE(restored->phase() == straight->phase());
      played.transcript += fmt::format("{}\n{}", line, written(out));
      std::ranges::move(out.events, std::back_inserter(played.output.events));
      std::ranges::move(out.lines, std::back_inserter(played.output.lines));
    }
  }
  return played;
}

} // namespace

std::string describe(const AgentEvent& event) {
  constexpr std::array textKinds = {"message", "reasoning", "plan"};
  constexpr std::array outcomes = {"completed", "interrupted", "failed"};
  return std::visit(
      Overloaded{
          [](const AgentReady&) { return std::string("AgentReady"); },
          [](const SessionBound& e) { return "SessionBound " + e.nativeId; },
          [](const ModelReported& e) { return "ModelReported " + e.model; },
          [&](const TextDelta& e) {
            return fmt::format("TextDelta {} {}{}", e.key, textKinds.at(std::to_underlying(e.kind)),
                               shown(e.text));
          },
          [](const TextEnded& e) { return fmt::format("TextEnded {} {}", e.key, nameOf(e.status)); },
          [](const ItemUpdated& e) {
            return fmt::format("ItemUpdated {} {}{}{}{}{}", e.key, nameOf(e.status),
                               e.background ? " background" : "", shown("detail", e.detail),
                               shown("title", e.title), shown("text", e.text));
          },
          [](const RequestOpened& e) {
            return fmt::format(
                "RequestOpened {} {}{}{}{}{}{}{}{}{}", e.key, nameOf(e.kind),
                e.background ? " background" : "", shown(e.prompt),
                e.questions.empty() ? "" : shown(e.questions), e.tool.empty() ? "" : " tool=" + e.tool,
                shown("command", e.command), e.paths.empty() ? "" : " paths=" + dumpJson(e.paths),
                e.reason.empty() ? "" : " reason=" + dumpJson(e.reason), e.needsPerson ? " needsPerson" : "");
          },
          [](const RequestWithdrawn& e) { return "RequestWithdrawn " + e.key; },
          [](const Notice& e) { return "Notice" + shown(e.text); },
          [&](const TurnEnded& e) {
            return fmt::format("TurnEnded {}{}{}{}", outcomes.at(std::to_underlying(e.outcome)),
                               shown("failure", e.failure), shown("usage", e.usage),
                               shown("nativeTurn", e.nativeTurn));
          },
          [](const TurnBegan&) { return std::string("TurnBegan"); },
          [](const BackgroundChanged& e) { return "BackgroundChanged" + shown(e.tasks); },
          [](const ContextFill& e) { return fmt::format("ContextFill {} of {}", e.usedTokens, e.maxTokens); },
          [](const WindowsReported& e) { return "WindowsReported" + shown(e.windows); },
          [](const UsageSoFar& e) { return "UsageSoFar" + shown(e.usage); },
          [](const UsageAdded& e) { return "UsageAdded" + shown(e.usage); },
          [](const OutputDelta& e) { return "OutputDelta " + e.key + shown(e.text); },
          [](const PromptSettled& e) {
            constexpr std::array fates = {"taken", "returned", "blocked"};
            return fmt::format("PromptSettled {} {}", e.id.value_or("-"),
                               fates.at(std::to_underlying(e.fate)));
          },
          [](const AgentFailed& e) { return "AgentFailed" + shown(e.failure); },
      },
      event);
}

Output replay(const drivers::Driver& driver, const drivers::LaunchRequest& request,
              std::string_view transcript) {
  return play(driver, request, transcript).output;
}

void checkTranscript(const drivers::Driver& driver, const drivers::LaunchRequest& request,
                     std::string_view transcript) {
  const std::string played = withoutVersion(play(driver, request, transcript).transcript);
  const auto actual = linesOf(played);
  const auto expected = linesOf(transcript);
  const auto [given, wanted] = std::ranges::mismatch(actual, expected);
  INFO("After: " << (given == actual.begin() ? "" : *std::prev(given)));
  CHECK(std::string(given == actual.end() ? "" : *given) ==
        std::string(wanted == expected.end() ? "" : *wanted));
}

void checkRecording(const drivers::Driver& driver, const drivers::LaunchRequest& request,
                    std::string_view name) {
  INFO(name);
  const Path file = fmt::format("{}/drivers/transcripts/{}.txt", T3_TESTS_DIR, name);
  const std::string transcript = must(readFile(file, 1U << 20U));
  if (std::getenv("T3_UPDATE_TRANSCRIPTS") != nullptr) {
    must(replaceFile(file, withoutVersion(play(driver, request, transcript).transcript),
                     Durability::Unsynced));
  } else {
    checkTranscript(driver, request, transcript);
  }
}

} // namespace t3::test
