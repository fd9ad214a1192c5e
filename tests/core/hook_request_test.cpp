#include "support/helpers.hpp"

#include "t3/core/hook_request.hpp"
#include "t3/core/untrusted.hpp"

#include <regex>

namespace t3::core {
namespace {

const HookRequest sampleRequest{
    "POST",
    "/api/hooks/t",
    {{"id", "7"}, {"token", "q"}},
    {{"x-kind", "push"}, {"authorization", "h"}},
    R"({"z":1.50,"a":true,"none":null,"empty":"","items":[{"id":1,"tags":["x"]},{"tags":["y"]}],"nobody":[]})"};

std::string render(const HookRequest& request, std::string_view text) {
  const std::string prompt = HookFields(request).render(text, "0").text;
  return std::regex_replace(prompt.substr(0, prompt.find("\n\nText inside")),
                            std::regex("</?webhook-data-0>"), "|");
}

bool passes(std::string path, FilterOp op, std::string value = {}) {
  return HookFields(sampleRequest).passes({std::move(path), op, std::move(value)});
}

TEST_CASE("Placeholders give values as they were sent, and name what is missing") {
  CHECK(render(sampleRequest,
               "{{body.z}} {{ body.a }} {{body.items.0.id}} {{{headers.X-Kind}}} {{query.token}}") ==
        "|1.50| |true| |1| {|push|} |q|");
  CHECK(render(sampleRequest, "{{body.items[].id}}") == "|[\n  1,\n  null\n]|");
  CHECK(render(sampleRequest, "{{body.items[].tags[]}}{{body.none[].id}}") ==
        "|[\n  \"x\",\n  \"y\"\n]||[]|");
  CHECK(render(sampleRequest, "{{query}}") == "|{\n  \"id\": \"7\",\n  \"token\": \"[redacted]\"\n}|");
  const RenderedPrompt bare =
      HookFields(sampleRequest).render("@a {{body.none}}{{body.gone}}{{body.empty}}{{body.gone}}", "0");
  CHECK(bare.text == "@a ");
  CHECK(bare.missingFields == std::vector<std::string>{"body.none", "body.gone"});

  const HookRequest form{.headers = {{"content-type", "application/x-www-form-urlencoded; charset=utf-8"}},
                         .body = "text=a+b%21"};
  CHECK(render(form, "{{body.text}}") == "|a b!|");
  CHECK(render({.body = R"({"a":"{{body}}"})"}, "{{body.a}}") == "|{{body}}|");
  CHECK(render({.body = std::string(500'000, '[') + std::string(500'000, ']')}, "{{body.0}}").empty());
}

TEST_CASE("Filters compare as text, and what is missing fails them all") {
  using enum FilterOp;
  CHECK(passes("body.a", Equals, "true"));
  CHECK(passes("headers.X-KIND", StartsWith, "pu"));
  CHECK(passes("body.items[].tags[]", Equals, "y"));
  CHECK_FALSE(passes("body.items[].tags[]", NotEquals, "y"));
  CHECK(passes("body.items[].id", NotEquals, "2"));
  CHECK(passes("body.nobody[].id", NotEquals, "2"));
  CHECK_FALSE(passes("body.nobody[].id", Exists));
  CHECK(passes("body.items", Exists));
  CHECK(passes("body.empty", Exists));
  for (const FilterOp op : {Equals, NotEquals, StartsWith}) {
    for (const char* path :
         {"body.gone", "body.none", "body.items", "body.items.0", "query.gone", "body.gone[].id"}) {
      CHECK_FALSE(passes(path, op));
    }
  }
}

TEST_CASE("A key needs every one of its fields, and keeps them apart") {
  const auto key = [](std::string body) {
    const HookRequest request{.body = std::move(body)};
    return HookFields(request).key("{{body.a}}{{body.b}}");
  };
  CHECK(key(R"({"a":1,"b":23})") == key(R"({"b":"23","a":"1"})"));
  CHECK(key(R"({"a":1,"b":23})") != key(R"({"a":12,"b":3})"));
  CHECK_FALSE(key(R"({"a":1,"b":""})"));
  CHECK_FALSE(key(R"({"a":1})"));
}

TEST_CASE("Marking disarms mentions, commands, links and tags, and leaves addresses whole") {
  CHECK(markUntrusted("/go @a €b https://x/y t3-thread://z WEBHOOK-data", "webhook", "0") ==
        "<webhook-data-0>/\u2060go @\u2060a €\u2060b https://x/y t3-thread\u2060://z "
        "WEBHOOK\u2060-data</webhook-data-0>");
}

} // namespace
} // namespace t3::core
