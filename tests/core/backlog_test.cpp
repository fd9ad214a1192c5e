#include "support/helpers.hpp"

#include "t3/base/ranges.hpp"
#include "t3/core/backlog.hpp"

namespace t3::core {
namespace {

using Messages = std::vector<std::string>;

Messages messagesIn(std::string_view text) {
  return mapped(test::must(readBacklog(text)).items, &BacklogItem::message);
}

TEST_CASE("A backlog reads the same in each form that people write") {
  const std::string text = GENERATE(
      as<std::string>(), "- one\n- two\n", "one\ntwo", "\xEF\xBB\xBF- one\r\n- two\r\n", "one\r\r\rtwo\r",
      std::string("\xFF\xFEo\0n\0e\0\n\0t\0w\0o\0", 16), "# Tonight\n\n* one\n\n## Later\n+ two\n\n---\n",
      "Tonight\n=======\none\ntwo\n", "Tonight\n\n1. one\n2) two\n", "To do:\none\ntwo\n",
      "**API**\n- one\n\nApp:\n- two\n", "---\ntitle: x\n---\n<!-- a\n- hidden\n-->\n- one\n- two\n",
      "- [ ] one\n- [x] done\n  with details\n  - [ ] and a step\n- [X] too\n- ~~gone~~\n-[ ] two\n- [ ]\n",
      "[ ] one\n[x] done\n☐ two\n☑ done\n", "   - one\n   - two\n", "Tonight:\n    - one\n    - two\n",
      "•\tone\n•\u00A0two\n", "１．one\n2、two\n", "١. one\n٢. two\n",
      "# Title\n{\"message\": \"one\"}\r\n\r\n{\"message\": \"two\", \"after\": null}\r\n");
  CAPTURE(text);
  CHECK(messagesIn(text) == Messages{"one", "two"});
}

TEST_CASE("Indented lines and code belong to their item") {
  CHECK(messagesIn("- one\n  more\n\n  - step\n    deeper\n- two\n") ==
        Messages{"one\nmore\n\n- step\n  deeper", "two"});
  CHECK(messagesIn("one\n\t- step\ntwo\n") == Messages{"one\n- step", "two"});
  CHECK(messagesIn("- one\n```\n- no item\n# no heading\n{\"a\": 1}\n```\n- two\n") ==
        Messages{"one\n```\n- no item\n# no heading\n{\"a\": 1}\n```", "two"});
  CHECK(messagesIn("#12 is flaky\n-v is ignored\n1.5 is out\n[x](link) is dead\n修复登录\n") ==
        Messages{"#12 is flaky", "-v is ignored", "1.5 is out", "[x](link) is dead", "修复登录"});
}

TEST_CASE("A backlog that is ambiguous or faulty is refused with its line") {
  const auto [text, expected] = GENERATE(table<std::string, std::string>({
      {"- one\ntwo\n- three\n", "Line 2: \"two\" is neither an item"},
      {"Tonight\n\none\ntwo\n", "Line 1: \"Tonight\" may be a title"},
      {"a\nb\nc\nd\n- e\n", "Line 1: most lines have no bullet"},
      {"\x1b[32m- one\x1b[0m\n- two\n", "Line 1: this has a terminal's colour codes"},
      {"```\n- one\n```\n", "Line 1: all of this is in a code block"},
      {"- one\n- [-] two\n", "Line 2: its box"},
      {"- one\n```\n- two\n", "Line 2: this block is never closed"},
      {"- one\n- caf\xE9\n", "Line 2: this is not UTF-8"},
      {"[\n{\"message\": \"one\"}\n]", "Line 1: this is a JSON array"},
      {"{\"message\": \"one\"}\n{\"message\": \"two\"", "Line 2: this is not one whole JSON object"},
      {"{\"message\": \"one\", \"afetr\": []}", "Line 1: an item has no \"afetr\""},
      {"{\"title\": \"one\"}", "Line 1: it has no message"},
      {"{\"message\": 1}", "Line 1: message must be text"},
      {"{\"key\": 1, \"message\": \"a\"}\n{\"key\": \"1\", \"message\": \"b\"}",
       "Line 2: an earlier item has the key"},
      {"a\n" + std::string(120'001, 'b'), "Line 2: its message is longer"},
  }));
  const std::string message = test::errorOf(readBacklog(text)).message;
  CAPTURE(message);
  CHECK(message.starts_with(expected));
}

TEST_CASE("A backlog has up to 10,000 items") {
  std::string text;
  for (int count = 0; count < maxBatchItems; ++count) {
    text += "- same\n";
  }
  CHECK(messagesIn(text).size() == 10'000);
  CHECK(test::errorOf(readBacklog(text + "- more")).message.starts_with("Line 10001:"));
}

TEST_CASE("An item keeps its key when the file around it changes") {
  const Backlog before = test::must(readBacklog("- one\n- two\n- two\n"));
  const Backlog after =
      test::must(readBacklog("# New\r\nSome words.\r\n1. zero\r\n2. [x] one\r\n3. [ ] two\r\n"));
  CHECK(after.items.at(1).key == before.items.at(1).key);
  CHECK(before.items.at(2).key != before.items.at(1).key);
  CHECK(after.title == "New");
  CHECK(after.skipped == 1);
  CHECK(after.warnings == Messages{"Text that is in no item was left out: line 2."});
}

} // namespace
} // namespace t3::core
