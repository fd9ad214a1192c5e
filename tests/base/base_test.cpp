#include "support/helpers.hpp"

#include "t3/base/abridged_json.hpp"
#include "t3/base/async.hpp"
#include "t3/base/codec_text.hpp"
#include "t3/base/contained.hpp"
#include "t3/base/text.hpp"

namespace t3 {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;
using test::errorOf;
using test::must;

std::string nested(std::size_t depth) {
  return std::string(depth, '[') + std::string(depth, ']');
}

TEST_CASE("JSON nests up to the limit and no further") {
  CHECK(parseJson(nested(128)));
  CHECK(errorOf(parseJson(nested(129))).code == ErrorCode::TooLarge);
  CHECK(errorOf(parseJson(nested(100'000))).code == ErrorCode::TooLarge);
  CHECK(parseJson(R"("\")" + std::string(500, '[') + '"'));
  CHECK(errorOf(parseJson(R"(["\\",)" + nested(128) + ']')).code == ErrorCode::TooLarge);
}

TEST_CASE("JSON reads as nlohmann's own parser reads it") {
  for (const std::string_view text :
       {"0", "-0", "-0.0", "0.1", "1e2", "2.2250738585072011e-308", "1e-400", "9007199254740993.0",
        "9223372036854775808", "-9223372036854775809", "18446744073709551616",
        R"("a\n\u00e9\ud83d\ude00\u0000b")", R"({"a":[1],"b\t":{},"a":[[],{"c":null},true]})", " [ ] ",
        "\xEF\xBB\xBF{}"}) {
    CAPTURE(text);
    const Json read = parseJson(text).value();
    CHECK(read.type() == Json::parse(text).type());
    CHECK(read.dump() == Json::parse(text).dump());
  }
  for (const std::string_view text : {"", "1e999", "[1,]", "{} x", "01", "// no\n1", R"({"a"})"}) {
    CAPTURE(text);
    CHECK_FALSE(parseJson(text));
  }
}

TEST_CASE("Bad bytes in JSON are replaced") {
  const auto textOf = [](std::string_view json) { return must(parseJson(json)).get<std::string>(); };
  CHECK(textOf("\"a\xFFz\"") == "a\uFFFDz");
  CHECK(textOf("\"a\0z\""s) == "a\uFFFDz");
  CHECK(textOf(R"("a\ud83d")") == "a\uFFFD");
  CHECK(textOf(R"("\ude00\ud83d\ude00\ud83dx")") == "\uFFFD😀\uFFFDx");
  CHECK(textOf(R"("\\ud83d \ud83d")") == "\\ud83d \uFFFD");
  CHECK(dumpJson(Json("cut \xF0\x9F")) == "\"cut \uFFFD\"");
}

std::string repeated(std::string_view text, std::size_t count) {
  std::string all;
  for (; count > 0; --count) {
    all += text;
  }
  return all;
}

TEST_CASE("JSON may have values up to the limit") {
  constexpr std::string_view six = R"({"a,[":[ ],"b":[ "]", {}, 1]})";
  CHECK(parseJson(six, 6));
  CHECK(errorOf(parseJson(six, 5)).code == ErrorCode::TooLarge);
  CHECK(parseJson("[" + repeated("0,", maxJsonValues - 2) + "0]"));
  CHECK(errorOf(parseJson("[" + repeated("0,", maxJsonValues - 1) + "0]")).code == ErrorCode::TooLarge);
}

TEST_CASE("A long JSON text is fixed too, unless that would multiply its size") {
  const std::string euros = repeated("€", 100'000);
  CHECK((must(parseJson("\xEF\xBB\xBF\"" + euros + "\xFF\\ud83d\"")) == euros + "\uFFFD\uFFFD"));
  CHECK(errorOf(parseJson('"' + std::string(3U << 20U, '\xFF') + '"')).message.contains("UTF-8"));
}

TEST_CASE("Abridging keeps the fields around a huge value") {
  const std::string small = R"({ "a": [1, 2] })";
  CHECK(abridgeJson(small).text == small);

  const std::string huge =
      GENERATE("[" + repeated(R"({"a":"]\""},)", maxJsonValues) + "0]",
               "{" + repeated(R"("k":[[0]], )", maxJsonValues) + R"("z":0})",
               std::string(maxJsonValues + 1, '[') + std::string(maxJsonValues + 1, ']'));
  const auto abridged =
      abridgeJson(R"({"id":1, "p":{"x":)" + huge + R"(,"y":)" + huge + R"(,"ok":true},"end":"e"})");
  CHECK(abridged.droppedValues);
  Json kept = must(parseJson(abridged.text));
  CHECK_FALSE(kept["p"]["y"].empty());
  kept["p"].erase("x");
  kept["p"].erase("y");
  CHECK(dumpJson(kept) == R"({"end":"e","id":1,"p":{"ok":true}})");
  CHECK_FALSE(parseJson(abridgeJson(R"({"torn":)" + huge).text));
}

TEST_CASE("Abridging cuts a long string between its characters") {
  const std::string content = repeated(repeated(R"(€\n\u00e9\\)", 1000), 1400);
  const auto abridged = abridgeJson(R"(["HEAD)" + content + R"(TAIL","whole"])");
  CHECK_FALSE(abridged.droppedValues);
  CHECK(abridged.text.size() < content.size() / 2);
  const Json kept = must(parseJson(abridged.text));
  const std::string text = kept.at(0);
  CHECK((text.starts_with("HEAD€\né\\") && text.ends_with("€\né\\TAIL") && text.contains(" bytes cut]")));
  CHECK_FALSE(text.contains("\uFFFD"));
  CHECK(kept.at(1) == "whole");
}

Async<Result<int>> throwing() {
  co_return std::stoi("secret");
}

TEST_CASE("A contained task fails, and throws nothing") {
  Result<int> result;
  spawn(contained("A test", throwing()), [&](Result<int> given) { result = std::move(given); });
  CHECK(errorOf(result).code == ErrorCode::Internal);
}

TEST_CASE("Broken JSON is refused without being quoted") {
  for (const std::string& text : {""s, "{} secret"s, "{}\0secret"s, R"({"secret":)"s, "1e999"s, "\"\\"s}) {
    const Error error = errorOf(parseJson(text));
    CHECK(error.code == ErrorCode::InvalidRequest);
    CHECK_FALSE(error.message.contains("secret"));
  }
}

TEST_CASE("A member of another type is not there") {
  const Json json = must(parseJson(R"({"null":null,"text":"x","huge":18446744073709551615})"));
  CHECK(textAt(json, "null").empty());
  CHECK(textAt(Json::array(), "text").empty());
  CHECK(arrayAt(json, "text").empty());
  CHECK(flagAt(json, "text", true));
  CHECK_FALSE(integerAt(json, "text"));
  CHECK(integerAt(json, "huge") == INT64_MAX);
}

TEST_CASE("Text is never cut inside a character") {
  const std::string text = "aé€😀z";
  for (std::size_t count = 0; count <= text.size() + 1; ++count) {
    for (const std::string_view part : {firstBytes(text, count), lastBytes(text, count)}) {
      CHECK(cleanUtf8(part) == part);
      CHECK(part.size() <= count);
      CHECK(part.size() + 3 >= count);
    }
  }
  CHECK(countCharacters(text) == 5);
  CHECK(countUtf16Units(text) == 6);
  CHECK(ellipsize(text, 5) == text);
  CHECK(ellipsize(text, 4) == "aé€…");
  CHECK(ellipsize(text, 0).empty());
}

TEST_CASE("A long text keeps its head and tail, and says how much is gone") {
  CHECK(keepHeadAndTail("short", 5) == "short");
  std::string text;
  for (int count = 0; count < 100; ++count) {
    text += "😀";
  }
  CHECK(keepHeadAndTail("<" + text + ">", 62) == "<😀\n[… 392 bytes cut …]\n😀>");
}

TEST_CASE("Text is tidied") {
  CHECK(cleanUtf8("\xC0\xAF \xED\xA0\x80") == "\uFFFD\uFFFD \uFFFD\uFFFD\uFFFD");
  CHECK(trim(" \n\t").empty());
  CHECK(firstLine("\n  one \r\ntwo") == "one");
  CHECK(oneLine(" a\r\n\t b ") == "a b");
  CHECK(foldCase("ÉCOLE Я") == "école я");
}

TEST_CASE("Times are read with any offset and written in UTC") {
  const auto normal = [](std::string_view text) { return formatTime(must(parseTime(text))); };
  CHECK(normal("2026-11-01T10:00Z") == "2026-11-01T10:00:00.000Z");
  CHECK(normal("2024-03-01T01:00:00.123456+05:30") == "2024-02-29T19:30:00.123Z");
  CHECK(normal("1969-12-31T22:59:59.5-0100") == "1969-12-31T23:59:59.500Z");
  for (const char* text :
       {"", "2026-11-01", "2026-11-01T10:00:00", "2026-02-29T10:00Z", "2026-11-01T24:00Z",
        "2026-11-01T10:00Zx", "2026-11-01T10:00+25:00", "infinite-future", "26-11-01T10:00:00Z"}) {
    CAPTURE(text);
    CHECK_FALSE(parseTime(text));
  }
}

TEST_CASE("Every time that is written can be read back") {
  for (const Time time : {must(parseTime("9999-12-31T23:59-23:00")),
                          must(parseTime("0000-01-01T00:00+23:00")), Time::min(), Time::max()}) {
    CHECK(parseTime(formatTime(time)));
  }
}

TEST_CASE("A duration is a whole number and a unit") {
  CHECK(must(parseDuration("500ms")) == 500ms);
  CHECK(must(parseDuration("30m")) == 30min);
  CHECK(must(parseDuration(" 2 Weeks ")) == 336h);
  for (const char* text : {"", "5", "s", "-1s", "1.5h", "1ss", "99999999999s", "4000000000w"}) {
    CAPTURE(text);
    CHECK_FALSE(parseDuration(text));
  }
}

enum class Colour { Red, DarkBlue };
T3_ENUM_NAMES(Colour, "red", "dark-blue")

struct Dot {
  static constexpr std::string_view type = "dot";
};

struct Circle {
  static constexpr std::string_view type = "circle";
  std::uint8_t radius = 1;
};
T3_FIELDS(Circle, radius)

struct Drawing {
  Id<Drawing> id;
  std::optional<Time> drawnAt;
  Nullable<bool> framed;
  std::map<std::string, Colour> colours;
  std::vector<std::variant<Dot, Circle>> shapes;
};
T3_FIELDS(Drawing, id, drawnAt, framed, colours, shapes)

TEST_CASE("The codec gives back what it was given") {
  const auto again = [](std::string_view text) { return dumpJson(encode(must(decodeText<Drawing>(text)))); };
  const std::string full =
      R"({"colours":{"sky":"dark-blue"},"drawnAt":"2026-11-01T10:00:00.000Z",)"
      R"("framed":false,"id":"d","shapes":[{"type":"dot"},{"radius":9,"type":"circle"}]})";
  CHECK(again(full) == full);
  CHECK(again(R"({"unknown":1,"drawnAt":null,"shapes":[{"type":"circle"}]})") ==
        R"({"colours":{},"framed":null,"id":"","shapes":[{"radius":1,"type":"circle"}]})");
}

TEST_CASE("A value's text is that of its JSON, byte for byte") {
  Drawing drawing;
  CHECK(encodeText(drawing) == dumpJson(encode(drawing)));
  drawing = {
      .drawnAt = Time(), .framed = true, .colours = {{"\"", Colour::Red}}, .shapes = {Circle{9}, Dot{}}};
  for (int byte = 0; byte < 256; ++byte) {
    drawing.id.value = std::string("a") + static_cast<char>(byte);
    CHECK(encodeText(drawing) == dumpJson(encode(drawing)));
  }
  CHECK(encodeText(std::vector<std::vector<std::string>>{{}, {"[", "é"}}) == R"([[],["[","é"]])");
}

TEST_CASE("The codec says where a value is wrong and what it should be") {
  const auto problem = [](std::string_view text) { return errorOf(decodeText<Drawing>(text)).message; };
  CHECK(problem("[]") == "The value must be an object.");
  CHECK(problem(R"({"id":7})") == "id must be a string.");
  CHECK(problem(R"({"framed":0})") == "framed must be true or false.");
  CHECK(problem(R"({"drawnAt":"soon"})") == "drawnAt must be a time like 2026-11-01T10:00:00.000Z.");
  CHECK(problem(R"({"colours":{"sky":"pink"}})") == "colours.sky must be one of red, dark-blue.");
  CHECK(problem(R"({"shapes":{}})") == "shapes must be an array.");
  CHECK(problem(R"({"shapes":[{"type":"dot"},{}]})") == "shapes.1.type must be one of dot, circle.");
  for (const char* radius : {"256", "-1", "1.5"}) {
    CHECK(problem(R"({"shapes":[{"type":"circle","radius":)"s + radius + "}]}") ==
          "shapes.0.radius must be a whole number in range.");
  }
}

// Each frame holds a copy of `frames`, whose use count therefore tells how many are alive.
Async<int> awaitNumber(Callback<int>* slot, std::shared_ptr<int> frames) {
  *frames = co_await Completion<int>([slot](Callback<int> done) { *slot = std::move(done); });
  if (*frames < 0) {
    throw std::runtime_error("negative");
  }
  co_return *frames;
}

Async<int> addTwo(Callback<int>* slot, std::shared_ptr<int> frames) {
  try {
    const int first = co_await awaitNumber(slot, frames);
    co_return first + co_await awaitNumber(slot, frames);
  } catch (const std::runtime_error&) {
    co_return -1;
  }
}

TEST_CASE("A chain of tasks waits for its callbacks, and is freed however it ends") {
  const auto frames = std::make_shared<int>();
  Callback<int> slot;
  std::optional<int> sum;
  {
    Async<int> task = addTwo(&slot, frames);
    CHECK_FALSE(slot);
    spawn(std::move(task), [&](int value) { sum = value; });
  }
  std::exchange(slot, nullptr)(2);
  CHECK_FALSE(sum);
  CHECK(frames.use_count() == 3);

  SECTION("with a value") {
    std::exchange(slot, nullptr)(3);
    CHECK(sum == 5);
  }
  SECTION("with an exception, which the parent gets") {
    std::exchange(slot, nullptr)(-3);
    CHECK(sum == -1);
  }
  SECTION("with the callback dropped") {
    slot = nullptr;
    CHECK_FALSE(sum);
  }
  CHECK(frames.use_count() == 1);
}

} // namespace
} // namespace t3
