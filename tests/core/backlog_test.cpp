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
      "---\n\n- one\n\n---\n\n- two\n", "one\n\ntwo\n", "Tonight\n\none\n\ntwo\n",
      "My to-do list\none\ntwo\n", "#Tonight\none\n##Later on\ntwo\n",
      "\u200F- one\n\u200E- [x] done\n\u200B-\u200F [x] too\n\uFEFF- two\n", "one\n\u200B\n\f\ntwo\n",
      "{  \"message\": \"one\"}\n\uFEFF{\t\"message\": \"two\"}",
      "Tonight\nSome words.\n\n- one\n- two\n\nDone:\n", "•\tone\n•\u00A0two\n", "１．one\n2、two\n",
      "١. one\n٢. two\n",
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
      {"Importer\n\none\ntwo\n", "Line 1: \"Importer\" may be a title"},
      {"Importer\n\nFix a\n\nFix b\n", "Line 1: \"Importer\" may be a title"},
      {"Ночные задачи\n\nодин\n\nдва\n", "Line 1: \"Ночные задачи\" may be a title"},
      {"#Importer work\none\n", "Line 1: \"#Importer work\" may be a heading"},
      {"**fix a**\n**fix b**\nfix c\n", "Line 1: \"**fix a**\" may be a heading"},
      {"- a\n- b\nAlso fix the thing in c:\n", "Line 3: \"Also fix the thing in c:\" is neither"},
      {"fix a\nfix b\nfix c\n- d\n", "Line 1: most lines have no bullet"},
      {"fix a\nfix b\n[x] fix c\n", "Line 1: most lines have no bullet"},
      {"-a\n-b\n-[x] c\n-[x] d\n", "Line 1: most lines have no bullet"},
      {"a\n> - [x] b\n", "Line 2: this is a quotation"},
      {"| Task |\n|---|\n| a |\n", "Line 1: this is a table"},
      {"Task | Who\n--- | ---\n", "Line 2: this is a table"},
      {"---\ntitle: x\n- one\n", "Line 1: this block is never closed"},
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

TEST_CASE("Items that blank lines part are all items, whatever their case") {
  const std::string text =
      GENERATE(as<std::string>(), "One\n\nTwo\n\nThree", "Fix a\n\nFix b\n\nfix c", "Fix the login\n\nb\n\nc",
               "修复登录\n\n添加标志\n\nfix c", "List the tasks\nb\nc");
  CAPTURE(text);
  CHECK(messagesIn(text).size() == 3);
}

TEST_CASE("What may have been meant as an item is not left out in silence") {
  const auto [text, expected] = GENERATE(table<std::string, std::string>({
      {"fix the error that says:\nfix b\n", "Text that looks like a heading was left out: line 1."},
      {"- b\n\nAlso fix c:\n", "Text that looks like a heading was left out: line 3."},
      {"- [x] parent\n  - [ ] open child\n- b\n",
       "An open box under a ticked item was skipped with it: line 2."},
      {"---\nTodo:\n- a\n---\n- b\n", "Text in the front matter was left out: line 3."},
  }));
  const Backlog backlog = test::must(readBacklog(text));
  CHECK(backlog.items.size() == 1);
  CHECK(backlog.warnings == Messages{expected});
}

TEST_CASE("A ticked item has the key that it had, unless an open one has its text") {
  const Backlog before = test::must(readBacklog("- [ ] one\n  - [ ] step\n- two\n- same\n- same\n"));
  const Backlog after = test::must(readBacklog("- [x] one\n  - [x] step\n- ~~two~~\n- [x] same\n- same\n"));
  CHECK(mapped(after.ticked, &BacklogItem::key) ==
        Messages{before.items.at(0).key, before.items.at(1).key, ""});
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
  CHECK(after.ticked.size() == 1);
  CHECK(after.warnings == Messages{"Text that is in no item was left out: line 2."});
}

} // namespace
} // namespace t3::core
