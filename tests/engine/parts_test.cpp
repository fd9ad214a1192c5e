#include "../../src/engine/line_splitter.hpp"
#include "support/helpers.hpp"

#include "t3/engine/feed.hpp"
#include "t3/engine/providers.hpp"

namespace t3::engine {
namespace {

using test::errorOf;
using test::must;

TEST_CASE("Lines are the same wherever the stream is cut, and wherever it is resumed") {
  constexpr std::size_t limit = 8;
  constexpr std::string_view stream = "one\n\nat limit\nfar past the limit\nby a byte\nlast\nopen";
  const bool resumes = GENERATE(false, true);
  for (std::size_t first = 0; first <= stream.size(); ++first) {
    for (std::size_t second = first; second <= stream.size(); ++second) {
      CAPTURE(resumes, first, second);
      std::string seen;
      LineSplitter lines(limit, 0, false);
      std::size_t from = 0;
      for (const std::size_t to : {first, second, stream.size()}) {
        lines.feed(
            stream.substr(from, to - from), [&](std::string_view line) { seen.append(line).append("|"); },
            [&] { seen += "skipped|"; });
        from = resumes ? lines.offset() : to;
        if (resumes) {
          lines = LineSplitter(limit, lines.offset(), lines.skipping());
        }
      }
      REQUIRE(seen == "one||at limit|skipped|skipped|last|");
      REQUIRE(stream.substr(lines.offset()) == "open");
    }
  }
}

TEST_CASE("An observer that throws is told so, and the others go on") {
  struct Counting final : Observer {
    Counting(Feed& feed, bool throws) : Observer(feed, std::nullopt), isBroken(throws) {}
    void onCommit(const SharedTransaction& /*transaction*/) override {}
    void onProviders() override { heard += isBroken ? std::stoi("no number") : 1; }
    void onFault() override { ++faults; }

    bool isBroken;
    int heard = 0;
    int faults = 0;
  };
  Feed feed;
  Counting broken(feed, true);
  Counting sound(feed, false);
  feed.publishProviders();
  CHECK(broken.faults == 1);
  CHECK(sound.heard == 1);
  CHECK(sound.faults == 0);
}

/// Settings in which no agent or login of this machine can be found.
struct Machine {
  Machine() {
    for (const char* driver : {"claudeAgent", "codex"}) {
      settings.providerInstances.push_back({.id = driver,
                                            .driver = driver,
                                            .binaryPath = (folder.path() / driver).string(),
                                            .homePath = folder.path().string()});
      for (const std::string& name : drivers::findDriver(driver)->signInHints({}).variables) {
        settings.providerInstances.back().environment[name] = "";
      }
    }
  }

  void install(const char* driver) const {
    must(replaceFile(folder.path() / driver, ""));
    std::filesystem::permissions(folder.path() / driver, std::filesystem::perms::owner_all);
  }

  [[nodiscard]] std::string choice(const core::ModelRequest& wish,
                                   const std::optional<core::ModelSelection>& fallback = {}) const {
    const auto chosen = must(Providers(settings).choose(wish, fallback));
    return fmt::format("{} {} {}", chosen.instanceId, chosen.model, chosen.options.size());
  }

  test::TempDir folder;
  config::Settings settings;
};

TEST_CASE_METHOD(Machine, "The default provider is one that is installed, and signed in if any is") {
  CHECK(errorOf(Providers(settings).choose({}, {})).message.starts_with("No coding agent is installed."));
  CHECK(errorOf(Providers(settings).choose({}, {}))
            .message.contains(" OpenCode: Install it with `npm install -g opencode-ai`. "));
  install("codex");
  CHECK(choice({}) == "codex default 0");
  install("claudeAgent");
  SECTION("Codex") {
    must(replaceFile(folder.path() / "auth.json", "{}"));
    CHECK(choice({}) == "codex default 0");
  }
  SECTION("Claude Code") {
    settings.providerInstances[0].environment["ANTHROPIC_API_KEY"] = "dummy";
    CHECK(choice({}) == "claudeAgent default 0");
  }
}

TEST_CASE_METHOD(Machine, "A wish changes only what it names, and a model can name its provider") {
  const core::ModelSelection usual{"codex", "gpt-5", {{"reasoningEffort", std::string("high")}}};
  CHECK(choice({}, usual) == "codex gpt-5 1");
  CHECK(choice({.model = "unheard-of"}, usual) == "codex unheard-of 0");
  CHECK(choice({.model = "claude-x"}, usual) == "claudeAgent claude-x 0");
  CHECK(choice({"codex", "claude-x"}, usual) == "codex claude-x 0");
  CHECK(choice({"scripted"}, usual) == "scripted default 0");
}

TEST_CASE_METHOD(Machine, "A provider that cannot be used says why") {
  settings.providerInstances[0].enabled = false;
  const Providers providers(settings);
  CHECK(errorOf(providers.find("claudeAgent")).message.contains("is disabled"));
  CHECK(errorOf(providers.find("typo")).message.contains("one of codex, opencode, gemini, scripted"));
  const Error missing = errorOf(providers.command({.setup = {.modelSelection = {"codex"}}}));
  CHECK(missing.code == ErrorCode::ProviderUnavailable);
  CHECK(missing.message.contains(folder.path().string()));
}

} // namespace
} // namespace t3::engine
