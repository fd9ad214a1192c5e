#include "support/helpers.hpp"

#include "t3/drivers/driver.hpp"

namespace t3::test {
namespace {

using namespace drivers;
using Words = std::vector<std::string>;

/// Gives its lines in order, whatever it is asked, each time that it is started.
class CannedAgent final : public Dialogue {
public:
  explicit CannedAgent(Words lines) : lines_(std::move(lines)) {}

  Result<> send(std::string_view) override { return {}; }
  Result<std::string> receive() override {
    REQUIRE(next_ < lines_.size());
    return lines_[next_++];
  }

private:
  Words lines_;
  std::size_t next_ = 0;
};

struct CannedIo final : ProviderIo {
  /// `afterGreeting` starts at the answer with the id 2.
  explicit CannedIo(Words afterGreeting) : lines(std::move(afterGreeting)) {
    lines.insert(lines.begin(),
                 R"({"id":1,"result":{"protocolVersion":1,"agentInfo":{"version":"1.2"},)"
                 R"("agentCapabilities":{"loadSession":true,"sessionCapabilities":{"list":{}}}}})");
  }

  Result<std::string> run(const Program& program) override {
    ran = program;
    return "";
  }
  Result<std::unique_ptr<Dialogue>> talk(const Program& program, const std::optional<Path>&) override {
    talkedTo = program;
    return std::make_unique<CannedAgent>(lines);
  }
  std::vector<FileEntry> findFiles(const Path& under, std::string_view, int) override {
    return {{under / "p/chats/empty.jsonl"}, {under / "p/chats/used.jsonl"}};
  }
  Result<> readLines(const Path& file, const std::function<bool(std::string_view)>& each) override {
    if (file.filename() == ".project_root") {
      each("/project");
    } else if (each(R"({"sessionId":"S","kind":"main"})") &&
               each(R"({"type":"user","content":[{"text":"<session_context>\nToday"}]})") &&
               file.stem() == "used") {
      each(R"({"type":"user","content":[{"text":"Hello"}]})");
    }
    return {};
  }
  [[nodiscard]] std::optional<std::string> variable(const std::string&) const override { return "/home"; }
  [[nodiscard]] Path folder() const override { return "/empty"; }

  Words lines;
  Program ran;
  Program talkedTo;
};

std::string chunk(std::string_view speaker, std::string_view text) {
  return fmt::format(R"({{"method":"session/update","params":{{"sessionId":"S","update":)"
                     R"({{"sessionUpdate":"{}_message_chunk","content":{{"text":"{}"}}}}}}}})",
                     speaker, text);
}

} // namespace

TEST_CASE("ACP: a probe of OpenCode has a password, tries each model, and deletes its session") {
  const char* opened =
      R"({"id":2,"result":{"sessionId":"S","configOptions":[{"id":"model","currentValue":"a",)"
      R"("options":[{"value":"a"},{"value":"b"}]}]}})";
  const char* late =
      R"({"method":"session/update","params":{"update":{"sessionUpdate":"available_commands_update",)"
      R"("availableCommands":[{"name":"late"}]}}})";
  CannedIo io({opened, R"({"id":3,"result":{"configOptions":[{"id":"effort","options":[{"value":"low"}]}]}})",
               R"({"id":4,"error":{"code":-32601}})", late, R"({"id":5,"error":{"code":-32601}})"});
  const Catalogue catalogue = must(findDriver("opencode")->probe({}, {.secret = "s"}, io));
  CHECK(catalogue.version == "1.2");
  CHECK(catalogue.commands.at(0).name == "late");
  CHECK_FALSE(catalogue.daemonAppliesModes);
  CHECK(catalogue.models.at(0).isDefault);
  CHECK(catalogue.models.at(0).options.empty());
  CHECK(catalogue.models.at(1).options.at(0).values == Words{"low"});
  CHECK(io.talkedTo.environment.at("OPENCODE_SERVER_PASSWORD") == "s");
  CHECK(io.ran.argv == Words{"opencode", "session", "delete", "S"});
}

TEST_CASE("ACP: a probe tells of a missing login, and of an agent without modes") {
  CannedIo signedOut({R"({"id":2,"error":{"code":-32000}})"});
  CHECK(must(findDriver("gemini")->probe({}, {}, signedOut)).signIn == SignIn::No);
  CannedIo bare({R"({"id":2,"result":{"sessionId":"S"}})"});
  // It announces no commands, however often it is called.
  for (const int id : {3, 4, 5, 6}) {
    bare.lines.push_back(fmt::format(R"({{"id":{},"error":{{"code":-32601}}}})", id));
  }
  CHECK(must(findDriver("grok")->probe({}, {}, bare)).daemonAppliesModes);
}

TEST_CASE("ACP: conversations are listed over pages, newest first, without those of probes") {
  CannedIo io(
      {R"({"id":2,"result":{"nextCursor":"c","sessions":[{"sessionId":"old","updatedAt":"2026-01-01T00:00:00Z"}]}})",
       R"({"id":3,"result":{"sessions":[{"sessionId":"new","updatedAt":"2026-02-01T00:00:00Z"},)"
       R"({"sessionId":"probe","cwd":"/empty"}]}})"});
  const auto all = must(findDriver("grok")->listConversations({}, {}, io, 9, {}));
  REQUIRE(all.size() == 2);
  CHECK(all[0].nativeId == "new");
}

TEST_CASE("Gemini CLI: a conversation is found in its files, and read without what the CLI added") {
  CannedIo io({chunk("user", "<session_context>"), chunk("user", "Hello"),
               chunk("agent", "[Function Call: glob]"), chunk("user", "[Function Response: glob]"),
               chunk("agent", "Hi"), R"({"id":2,"result":{}})"});
  const Driver& gemini = *findDriver("gemini");
  Words messages;
  const MessageSink keep = [&](bool fromUser, const std::string& text, std::optional<Time>) {
    messages.push_back((fromUser ? "> " : "< ") + text);
  };
  const auto found = must(gemini.readConversation({}, {}, io, "S", {}, keep));
  CHECK(found.title == "Hello");
  CHECK(found.cwd == "/project");
  CHECK(messages == Words{"> Hello", "< Hi"});
  CHECK(errorOf(gemini.readConversation({}, {}, io, "other", {}, keep)).code == ErrorCode::ThreadNotFound);
}

} // namespace t3::test
