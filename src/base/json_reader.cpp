// Every delta is a line of JSON, and nlohmann's lexer takes a byte at a time. So Boost's parser builds the
// values.

#include "json_reader.hpp"

#include "t3/base/text.hpp"

#include <boost/json/basic_parser_impl.hpp>
#include <boost/json/src.hpp>
#include <nlohmann/json.hpp>

namespace t3 {
namespace {

// NOLINTBEGIN(readability-identifier-naming): the names are Boost's.
class Builder {
public:
  using Text = boost::json::string_view;
  using Problem = boost::json::error_code;

  static constexpr std::size_t max_object_size = SIZE_MAX;
  static constexpr std::size_t max_array_size = SIZE_MAX;
  static constexpr std::size_t max_key_size = SIZE_MAX;
  static constexpr std::size_t max_string_size = SIZE_MAX;

  explicit Builder(Json* root) : next_(root) {}

  bool on_object_begin(Problem&) { return open(Json::value_t::object); }
  bool on_array_begin(Problem&) { return open(Json::value_t::array); }
  bool on_object_end(std::size_t, Problem&) { return close(); }
  bool on_array_end(std::size_t, Problem&) { return close(); }

  bool on_key_part(Text part, std::size_t, Problem&) { return keep(part); }
  bool on_string_part(Text part, std::size_t, Problem&) { return keep(part); }
  bool on_number_part(Text part, Problem&) { return keep(part); }

  bool on_key(Text last, std::size_t, Problem&) {
    next_ = &open_[depth_ - 1]->get_ref<Json::object_t&>()[whole(last)];
    return true;
  }

  bool on_string(Text last, std::size_t, Problem&) { return put(whole(last)); }
  bool on_int64(std::int64_t, Text last, Problem& problem) { return putNumber(whole(last), problem); }
  bool on_uint64(std::uint64_t, Text last, Problem& problem) { return putNumber(whole(last), problem); }
  bool on_double(double, Text last, Problem& problem) { return putNumber(whole(last), problem); }
  bool on_bool(bool value, Problem&) { return put(value); }
  bool on_null(Problem&) { return put(nullptr); }

  static bool on_document_begin(Problem&) { return true; }
  static bool on_document_end(Problem&) { return true; }
  static bool on_comment_part(Text, Problem&) { return true; }
  static bool on_comment(Text, Problem&) { return true; }
  // NOLINTEND(readability-identifier-naming)

private:
  Json& place() {
    return next_ != nullptr ? *std::exchange(next_, nullptr)
                            : open_[depth_ - 1]->get_ref<Json::array_t&>().emplace_back();
  }

  bool put(Json value) {
    place() = std::move(value);
    return true;
  }

  bool open(Json::value_t kind) {
    Json& added = place() = Json(kind);
    open_.at(depth_++) = &added;
    return true;
  }

  bool close() {
    --depth_;
    return true;
  }

  bool keep(Text part) {
    parts_.append(part.data(), part.size());
    return true;
  }

  std::string whole(Text last) {
    keep(last);
    return std::exchange(parts_, {});
  }

  template <class Number>
  bool putAs(const std::string& text) {
    const auto number = asNumber<Number>(text);
    return number && put(*number);
  }

  /// From its text, since Boost 1.81 does not round fractions exactly.
  bool putNumber(const std::string& text, Problem& problem) {
    if (!putAs<std::uint64_t>(text) && !putAs<std::int64_t>(text) && !putAs<double>(text)) {
      problem = boost::json::error::exponent_overflow;
    }
    return !problem;
  }

  /// Where the next value goes, unless that is the end of an array.
  Json* next_;
  std::array<Json*, maxJsonDepth> open_;
  std::size_t depth_ = 0;
  std::string parts_;
};

} // namespace

std::optional<Json> readPlainJson(std::string_view text) {
  std::optional<Json> value(std::in_place);
  boost::json::parse_options options;
  options.max_depth = maxJsonDepth;
  boost::json::basic_parser<Builder> parser(options, &*value);
  Builder::Problem problem;
  if (parser.write_some(false, text.data(), text.size(), problem) != text.size() || problem) {
    value.reset();
  }
  return value;
}

} // namespace t3
