// What an agent sends may change with any release, and none of it may harm the daemon.

#include "support/helpers.hpp"

#include "t3/base/json.hpp"
#include "t3/drivers/driver.hpp"

#include <nlohmann/json.hpp>

#include <fstream>
#include <random>

using namespace t3;

namespace {

/// The agent's lines in every recording whose name starts so.
std::vector<Json> recordedFrames(std::string_view prefix) {
  std::vector<Path> files(std::filesystem::directory_iterator(T3_TESTS_DIR "/drivers/transcripts"), {});
  std::ranges::sort(files);
  std::vector<Json> frames;
  for (const Path& file : files) {
    std::ifstream stream(file);
    for (std::string line; file.filename().string().starts_with(prefix) && std::getline(stream, line);) {
      if (line.starts_with("< ")) {
        frames.push_back(test::must(parseJson(line.substr(2))));
      }
    }
  }
  return frames;
}

/// Replaces one value, at any depth, with one of some other kind.
void mutate(Json& value, std::mt19937& random) {
  static const Json oddities =
      Json::parse(R"([null, true, -1, 1e300, 18446744073709551615, "", [], [1], {}])");
  Json* target = &value;
  while (target->is_structured() && !target->empty() && (target == &value || random() % 4 != 0)) {
    target = &*std::next(target->begin(), static_cast<std::ptrdiff_t>(random() % target->size()));
  }
  *target = oddities[random() % oddities.size()];
}

} // namespace

TEST_CASE("Frames with values of the wrong kind leave a state that can be restored") {
  const auto [name, prefix] =
      GENERATE(table<std::string, std::string>({{"claudeAgent", "claude_"}, {"codex", "codex_"}}));
  const drivers::Driver& driver = *drivers::findDriver(name);
  const auto frames = recordedFrames(prefix);
  REQUIRE(frames.size() > 100);
  std::mt19937 random(GENERATE(1U, 2U, 3U, 4U, 5U));
  auto conversation = driver.begin({});
  drivers::Output out;
  conversation->open(out);
  for (const Json& frame : frames) {
    Json odd = frame;
    mutate(odd, random);
    INFO(dumpJson(odd));
    conversation->startTurn({"u1", "Go"}, out);
    conversation->receive(dumpJson(odd), out);
    conversation->receive(dumpJson(frame), out);
    conversation = test::must(driver.restore(conversation->save()));
  }
}

TEST_CASE("The saved state holds no streamed text, and does not grow with items that never end") {
  const auto [name, pattern] = GENERATE(table<std::string, std::string>({
      {"claudeAgent",
       R"({"type":"stream_event","event":{"type":"content_block_delta","index":#,"delta":{"text":"quokka"}}})"},
      {"claudeAgent", R"({"type":"assistant","message":{"content":[{"type":"tool_use","id":"#"}]}})"},
      {"claudeAgent", R"({"type":"control_request","request_id":"#","request":{"subtype":"can_use_tool"}})"},
      {"codex", R"({"method":"item/agentMessage/delta","params":{"itemId":"#","delta":"quokka"}})"},
      {"claudeAgent", R"({"type":"system","subtype":"background_tasks_changed","tasks":[{"task_id":"#"}]})"},
      {"codex", R"({"id":#,"method":"item/commandExecution/requestApproval"})"},
  }));
  const auto conversation = drivers::findDriver(name)->begin({});
  drivers::Output out;
  for (int number = 0; number < 1000; ++number) {
    conversation->receive(std::string(pattern).replace(pattern.find('#'), 1, std::to_string(number)), out);
  }
  CHECK(out.events.size() + out.lines.size() >= 1000);
  CHECK(conversation->save().size() < 5000);
  CHECK_FALSE(conversation->save().contains("quokka"));
}
