// The queries of Claude Code and Codex, against recordings and folders of transcripts.

#include "support/helpers.hpp"

#include "t3/base/codec.hpp"
#include "t3/drivers/driver.hpp"

#include <deque>
#include <fstream>

using namespace t3;
using namespace t3::drivers;
using test::errorOf;
using test::must;
using Words = std::vector<std::string>;

#include <fmt/format.h>

namespace {

/// Expects the `>` lines of a recording, and gives its `<` lines.
class RecordedDialogue final : public Dialogue {
public:
  explicit RecordedDialogue(const std::string& name) {
    std::ifstream stream(fmt::format("{}/drivers/queries/{}.txt", T3_TESTS_DIR, name));
    for (std::string line; std::getline(stream, line);) {
      if (!line.starts_with('#')) {
        lines_.push_back(line);
      }
    }
  }

  Result<> send(std::string_view line) override {
    T3_LET(expected, next());
    CHECK(fmt::format("> {}", line) == expected);
    return {};
  }

  Result<std::string> receive() override {
    T3_LET(line, next());
    REQUIRE(line.starts_with("< "));
    return line.substr(2);
  }

private:
  Result<std::string> next() {
    if (lines_.empty()) {
      return fail(ErrorCode::Unavailable, "It has ended.");
    }
    std::string line = std::move(lines_.front());
    lines_.pop_front();
    return line;
  }

  std::deque<std::string> lines_;
};

struct StandIn final : ProviderIo {
  explicit StandIn(std::string name = "") : recording(std::move(name)) {}

  Result<std::string> run(const Program& /*program*/) override { return "codex-cli 0.177.3\n"; }

  Result<std::unique_ptr<Dialogue>> talk(const Program& program,
                                         const std::optional<Path>& /*cwd*/) override {
    started = program;
    return std::make_unique<RecordedDialogue>(recording);
  }

  std::vector<FileEntry> findFiles(const Path& folder, std::string_view /*ending*/, int /*depth*/) override {
    std::vector<FileEntry> found;
    for (const auto& [path, lines] : files) {
      if (path.parent_path().parent_path() == folder) {
        found.push_back({path, Time()});
      }
    }
    return found;
  }

  Result<> readLines(const Path& file, const std::function<bool(std::string_view)>& each) override {
    for (const std::string& line : files.at(file)) {
      ++linesRead;
      if (!each(line)) {
        break;
      }
    }
    return {};
  }

  [[nodiscard]] std::optional<std::string> variable(const std::string& name) const override {
    return name == "HOME" ? std::optional<std::string>("/home") : std::nullopt;
  }

  [[nodiscard]] Path folder() const override { return "/empty"; }

  std::string recording;
  Program started;
  std::map<Path, Words> files;
  std::size_t linesRead = 0;
};

const Driver& claudeDriver() {
  return *findDriver("claudeAgent");
}

const Driver& codexDriver() {
  return *findDriver("codex");
}

/// One line for each: its names, a star if it is the default, and its options.
Words modelsOf(const Catalogue& catalogue) {
  Words lines;
  for (const ModelInfo& model : catalogue.models) {
    std::string line =
        fmt::format("{}{} [{}]", model.slug, model.isDefault ? "*" : "", fmt::join(model.aliases, ","));
    for (const OptionInfo& option : model.options) {
      line += fmt::format(" {}={}", option.id, fmt::join(option.values, ","));
    }
    lines.push_back(line);
  }
  return lines;
}

Result<Words> messagesOf(const Driver& driver, ProviderIo& io, const std::string& id) {
  Words messages;
  const auto add = [&](bool fromUser, const std::string& text, std::optional<Time> /*time*/) {
    messages.push_back((fromUser ? "user: " : "agent: ") + text);
  };
  T3_TRY(driver.readConversation({}, {}, io, id, std::nullopt, add));
  return messages;
}

Words claudeRows() {
  return {
      R"({"type":"queue-operation","content":"Fix it"})",
      R"({"type":"user","cwd":"/project","message":{"content":"<command-name>/clear</command-name>"}})",
      R"({"type":"user","cwd":"/project","message":{"content":[{"type":"image"},{"type":"text","text":"<system-reminder>x</system-reminder>"},{"type":"text","text":"Fix it\nnow"}]}})",
      R"({"type":"user","isMeta":true,"message":{"content":[{"type":"text","text":"[Image: source: 1.png]"}]}})",
      R"({"type":"assistant","message":{"content":[{"type":"thinking","thinking":"Hm"},{"type":"tool_use"}]}})",
      R"({"type":"user","message":{"content":[{"type":"tool_result","content":"output"}]}})",
      R"({"type":"attachment","attachment":{"type":"queued_command","commandMode":"prompt","prompt":"And test it"}})",
      R"({"type":"assistant","isSidechain":true,"message":{"content":[{"type":"text","text":"Inner"}]}})",
      R"({"type":"assistant","message":{"content":[{"type":"text","text":"Done"}]}})",
      R"({"type":"user","promptSource":"system","message":{"content":"A task has ended"}})",
      R"({"type":"assistant","message":{"content":[{"ty)",
  };
}

} // namespace

TEST_CASE("Claude Code's catalogue has each model once, and the one that its settings select") {
  StandIn io("claude_probe");
  const Catalogue catalogue =
      must(claudeDriver().probe({.homePath = "/second", .launchArgs = {"--x"}}, {}, io));
  CHECK(catalogue.version == "2.1.358");
  CHECK(catalogue.signIn == SignIn::Yes);
  const std::string effort = " effort=low,medium,high,xhigh,max";
  CHECK(modelsOf(catalogue) ==
        Words{"claude-opus-5-6 [opus]" + effort,
              "claude-fable-5-2 [fable]" + effort + " fastMode=", "claude-sonnet-5-6 [sonnet]" + effort,
              "claude-haiku-5-5 [haiku]" + effort, "mine* []" + effort});
  CHECK_THAT(io.started.argv,
             Catch::Contains(Words{"--x", "--strict-mcp-config", R"(--settings={"disableAllHooks":true})"}));
  CHECK(io.started.environment.at("CLAUDE_CONFIG_DIR") == "/second");
}

TEST_CASE("Codex's catalogue has no hidden model, and the one that its configuration selects") {
  StandIn io("codex_probe");
  const Catalogue catalogue = must(codexDriver().probe({}, {}, io));
  CHECK(catalogue.version == "0.177.3");
  CHECK(catalogue.signIn == SignIn::Yes);
  CHECK(modelsOf(catalogue) ==
        Words{"gpt-6.3-astra [] reasoningEffort=low,medium,high,xhigh,max,ultra,persistent "
              "serviceTier=priority,fast",
              "mine* [] reasoningEffort= serviceTier="});
}

TEST_CASE("A probe tells of a missing login, and fails if the program ends") {
  const auto [driver, recording] = GENERATE(
      table<std::string, std::string>({{"claudeAgent", "claude_signed_out"}, {"codex", "codex_signed_out"}}));
  StandIn signedOut(recording);
  const Catalogue catalogue = must(findDriver(driver)->probe({}, {}, signedOut));
  CHECK(catalogue.signIn == SignIn::No);
  CHECK_THAT(catalogue.advice.value(), Catch::Contains("login"));
  CHECK(catalogue.models.front().isDefault);
  StandIn silent;
  CHECK(errorOf(findDriver(driver)->probe({}, {}, silent)).message == "It has ended.");
}

TEST_CASE("Listing Claude Code's conversations reads only their beginnings") {
  StandIn io;
  io.files = {{"/home/.claude/projects/p/0.jsonl", Words(5000, "{}")},
              {"/home/.claude/projects/p/agent-1.jsonl", claudeRows()},
              {"/home/.claude/projects/p/b.jsonl", claudeRows()},
              {"/home/.claude/projects/p/c.jsonl", claudeRows()}};
  CHECK(dumpJson(encode(must(claudeDriver().listConversations({}, {}, io, 1, {})))) ==
        R"([{"cwd":"/project","nativeId":"b","title":"Fix it","updatedAt":"1970-01-01T00:00:00.000Z"}])");
  CHECK(io.linesRead == 103);
  CHECK(must(claudeDriver().listConversations({.homePath = "/second"}, {}, io, 1, {})).empty());
}

TEST_CASE("Claude Code's history has only what was said, and is found only by its own name") {
  StandIn io;
  io.files = {{"/home/.claude/projects/p/b.jsonl", claudeRows()}, {"/home/other.jsonl", claudeRows()}};
  CHECK(must(messagesOf(claudeDriver(), io, "b")) ==
        Words{"user: Fix it\nnow", "user: And test it", "agent: Done"});
  for (const std::string id : {"", "c", "../../../other", "/home/other", "p/b"}) {
    CHECK(errorOf(messagesOf(claudeDriver(), io, id)).code == ErrorCode::ThreadNotFound);
  }
}

TEST_CASE("Claude Code's history leaves out what was rewound, and nothing else") {
  const auto row = [](const std::string& type, const std::string& text, const Json& parent) {
    return dumpJson(
        {{"type", type}, {"uuid", text}, {"parentUuid", parent}, {"message", {{"content", text}}}});
  };
  StandIn io;
  io.files = {{"/home/.claude/projects/p/b.jsonl",
               {row("user", "false start", nullptr), row("assistant", "reply", "false start"),
                row("user", "one", nullptr), row("assistant", "beside", "one"), row("assistant", "1", "one"),
                row("user", "rewound", "1"), row("assistant", "oops", "rewound"), row("user", "two", "1"),
                R"({"type":"system","subtype":"compact_boundary","uuid":"c","parentUuid":null})",
                row("user", "three", "c"), row("assistant", "3", "a damaged row")}}};
  CHECK(must(messagesOf(claude(), io, "b")) ==
        Words{"user: one", "agent: beside", "agent: 1", "user: two", "user: three", "agent: 3"});
}

TEST_CASE("Codex is asked for its conversations") {
  StandIn listing("codex_list");
  const auto found = must(codexDriver().listConversations({}, {}, listing, 1, {}));
  REQUIRE(found.size() == 1);
  CHECK(found.front().title == "@@say kiwi");
  CHECK(found.front().cwd == "/project");
  StandIn reading("codex_read");
  CHECK(must(messagesOf(codexDriver(), reading, "u1")) ==
        Words{"user: @@say kiwi", "agent: kiwi", "user: @@say mango", "agent: mango"});
  StandIn unknown("codex_read_unknown");
  CHECK(errorOf(messagesOf(codexDriver(), unknown, "u1")).code == ErrorCode::ThreadNotFound);
}

TEST_CASE("The command to resume a conversation names the instance's home") {
  const Program plain = claudeDriver().resumeCommand({.launchArgs = {"--x"}}, "S");
  CHECK(plain.argv == Words{"claude", "--resume", "S"});
  CHECK(plain.environment.empty());
  const Program moved =
      codexDriver().resumeCommand({.environment = {{"CODEX_HOME", "/second"}, {"KEY", "secret"}}}, "S");
  CHECK(moved.argv == Words{"codex", "resume", "S"});
  CHECK(moved.environment == std::map<std::string, std::string>{{"CODEX_HOME", "/second"}});
}
