#include "support/helpers.hpp"

#include "t3/base/text.hpp"
#include "t3/drivers/driver.hpp"

namespace t3::test {
namespace {

struct Expansion {
  std::string file;
  std::string message;
  std::optional<std::string> sent;
};

void checkExpansions(std::string_view driver, const Path& path, const std::vector<Expansion>& table) {
  for (const Expansion& row : table) {
    CAPTURE(row.file, row.message);
    const auto isIt = [&](const Path& file) { return file.lexically_normal() == path; };
    const drivers::Host host{
        .variable = [](const std::string& name) { return name == "HOME" ? "/home" : ""; },
        .readFile = [&](const Path& file) { return isIt(file) ? row.file : ""; },
        .exists = isIt};
    CHECK(drivers::findDriver(driver)->expandCommand({}, host, "/project", row.message) == row.sent);
  }
}

TEST_CASE("Codex's prompts take their arguments, once, and lose none") {
  checkExpansions("codex", "/home/.codex/prompts/x.md",
                  {{"$2, $1 and $3.", R"(/prompts:x it's "b c")", "b c, it's and ."},
                   {"All: $ARGUMENTS", "/prompts:x a $1\nb", "All: a $1\nb"},
                   {"$FILE, $HOME, $$1, $", R"(/prompts:x FILE="a b")", "a b, $HOME, $1, $"},
                   {"---\r\ndescription: d\r\n---\r\nPlain.", "/prompts:x more", "Plain.\n\nmore"},
                   {"\xEF\xBB\xBF---\ndescription: d\n---\nMarked.", "/prompts:x", "Marked."},
                   {"---\nnever closed", "/prompts:x", "---\nnever closed"},
                   {replaced(std::string(100, 'x'), "x", "$1"), "/prompts:x " + std::string(20'000, 'y'), ""},
                   {"---\n---\n", "/prompts:x", ""},
                   {"Text", "/prompts:y", ""},
                   {"Text", "/prompts:..:prompts:x", ""},
                   {"Text", "/prompts:../prompts/x", std::nullopt},
                   {"Text", "/x", std::nullopt},
                   {"Text", "See /prompts:x", std::nullopt}});
}

TEST_CASE("Gemini CLI's commands are read from TOML, and leave shell commands and files to the agent") {
  checkExpansions(
      "gemini", "/home/.gemini/commands/a/x.toml",
      {{R"(prompt = "Fix\t\"{{args}}\" \u00e9" # why)", "/a:x it", "Fix\t\"it\" é"},
       {"# prompt = 'no'\nn = 1\nprompt='a\\n'\n[other]\nprompt = 'no'", "/a:x", "a\\n"},
       {"description = '''\nprompt = 'no'\n'''\nprompt = \"\"\"\na \\\n  \"b\"\"\"\"", "/a:x", "a \"b\""},
       {"prompt = 'Plain.'", "/a:x more", "Plain.\n\n/a:x more"},
       {"prompt = '!{ grep {{args}} ${A} }'", "/a:x a; b",
        "[Run this shell command, and take its output for this place: grep 'a; b' ${A}]"},
       {"prompt = '@{a.md} {{args}}'", "/a:x !{b}",
        "[Read this, and take its content for this place: a.md] !{b}"},
       {"\xEF\xBB\xBFprompt = '''\r\na\r\nb'''\r\n", "/a:x", "a\nb"},
       {R"("prompt" = "Quoted.")", "/a:x", "Quoted."},
       {"prompt = '!{open'", "/a:x", ""},
       {"prompt = \"open\\", "/a:x", ""},
       {"prompt =", "/a:x", ""},
       {"prompt = 'Text'", "/a:..:a:x", std::nullopt},
       {"prompt = 'Text'", "/:home:.gemini:commands:a:x", std::nullopt},
       {"prompt = 'Text'", "/about", std::nullopt}});
}

} // namespace
} // namespace t3::test
