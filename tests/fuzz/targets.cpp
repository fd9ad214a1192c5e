#include "targets.hpp"

#include "../../src/git/index_file.hpp"

#include "t3/base/codec.hpp"
#include "t3/base/text.hpp"
#include "t3/config/service_environment.hpp"
#include "t3/config/shell_words.hpp"
#include "t3/core/hook_request.hpp"
#include "t3/drivers/driver.hpp"
#include "t3/remote/code_host.hpp"

namespace t3::fuzz {
namespace {

void require(bool holds) {
  if (!holds) {
    std::abort();
  }
}

/// The first line, which is taken off.
std::string takeLine(std::string_view& input) {
  const std::string_view line = input.substr(0, input.find('\n'));
  input.remove_prefix(std::min(line.size() + 1, input.size()));
  return std::string(line);
}

/// A driver's name, then what its agent writes. The daemon's part is played as far as that allows.
void fuzzDrivers(std::string_view input) {
  const drivers::Driver* driver = drivers::findDriver(takeLine(input));
  if (driver == nullptr) {
    return;
  }
  auto conversation = driver->begin({.setup = {.cwd = "/project"}});
  drivers::Output output;
  conversation->open(output);
  for (const std::string_view line : split(input, '\n')) {
    output = {};
    conversation->receive(line, output);
    drivers::Output replies;
    for (const core::AgentEvent& event : output.events) {
      if (std::holds_alternative<core::AgentFailed>(event)) {
        return;
      }
      if (const auto* request = std::get_if<core::RequestOpened>(&event)) {
        conversation->respond(
            request->key, {line.size() % 2 == 0 ? core::Decision::Accept : core::Decision::Decline}, replies);
      } else if (std::holds_alternative<core::AgentReady>(event) ||
                 std::holds_alternative<core::TurnEnded>(event)) {
        conversation->startTurn({"prompt", "Text"}, replies);
      }
    }
  }
  require(driver->restore(conversation->save()).has_value());
}

/// A template, a filter's path, then a body.
void fuzzTemplates(std::string_view input) {
  const std::string text = cleanUtf8(takeLine(input));
  const core::Filter filter{cleanUtf8(takeLine(input)), core::FilterOp::NotEquals, "a"};
  const core::HookRequest request{"POST",
                                  "/",
                                  parseForm(input.substr(0, 64)),
                                  {{"stripe-signature", std::string(input.substr(0, 64))}},
                                  std::string(input)};
  const core::HookFields fields(request);
  std::ignore = fields.passes(filter);
  std::ignore = fields.key(text);
  require(!core::isSigned(request, {core::SignatureScheme::Stripe}, "secret"));
  const std::string prompt = fields.render(text, "0").text;
  require(prompt == cleanUtf8(prompt));
}

/// A cron line, or a schedule as JSON.
void fuzzCron(std::string_view input) {
  const Json given = parseJson(input).value_or(Json{{"type", "cron"}, {"expression", cleanUtf8(input)}});
  if (const auto trigger = core::readTrigger(given, nullptr, "America/New_York")) {
    const Time after = Time(std::chrono::hours(500'000 + (input.size() * 997)));
    require(nextSlot(*trigger, after).value_or(Time::max()) > after);
    require(!describeTrigger(*trigger).empty());
    require(core::readTrigger(encode(*trigger), nullptr, "UTC").value() == *trigger);
  }
  std::ignore = parseDuration(cleanUtf8(input));
  std::ignore = parseTime(cleanUtf8(input));
}

void fuzzSettings(std::string_view input) {
  std::ignore =
      config::parseSettings(input, {}, config::parsePolicy(input, "policy.json").value_or(config::Policy{}));
  std::ignore = config::parseServiceEnvironment(input);
}

void fuzzWords(std::string_view input) {
  const std::string text = cleanUtf8(input);
  std::ignore = config::splitShellWords(text);
  std::ignore = remote::parsePullRequestUrl(text);
  std::ignore = remote::parseRemoteUrl(text);
  const std::array rules{core::ApprovalRule{.command = "git *", .decision = core::Ruling::Allow},
                         core::ApprovalRule{.command = "rm *", .decision = core::Ruling::Deny}};
  std::ignore = core::findRule(rules, {.command = text}, "/project");
}

/// A git index, for either length of id.
void fuzzIndex(std::string_view input) {
  for (const std::size_t idBytes : {git::sha1Bytes, git::sha256Bytes}) {
    const auto index = git::parseIndex(input, idBytes);
    if (!index || index->abridged) {
      continue;
    }
    const auto again = git::parseIndex(git::formatIndex(index->entries, idBytes), idBytes);
    require(again && again->entries.size() == index->entries.size());
    for (const git::IndexEntry& entry : index->entries) {
      const auto found = git::firstFrom(again->entries, entry.path);
      require(found != again->entries.end() && found->path == entry.path && found->id == entry.id &&
              found->mode == entry.mode);
    }
  }
}

} // namespace

void run(std::string_view target, std::string_view input) {
  static const std::map<std::string_view, void (*)(std::string_view)> targets{
      {"drivers", fuzzDrivers},     {"rpc", fuzzRpc},    {"mcp", fuzzMcp},
      {"templates", fuzzTemplates}, {"cron", fuzzCron},  {"settings", fuzzSettings},
      {"words", fuzzWords},         {"index", fuzzIndex}};
  targets.at(target)(input);
}

} // namespace t3::fuzz

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  static const char* const target = std::getenv("T3_FUZZ_TARGET");
  t3::fuzz::run(target != nullptr ? target : "", {bytes, size});
  return 0;
}
