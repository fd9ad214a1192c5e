#include "t3/base/abridged_json.hpp"

#include "t3/base/json.hpp"

#include <algorithm>

namespace t3 {
namespace {

/// Ids and names are shorter, and are never cut.
constexpr std::size_t leastStringBytes = 256;
constexpr std::size_t maxScalarBytes = 64;

/// The first place from `wanted` on, in a string's content, that is inside no escape and no character.
std::size_t nextCutPoint(std::string_view content, std::size_t wanted) {
  std::size_t at = 0;
  while (at < content.size() && (at < wanted || (static_cast<unsigned char>(content[at]) & 0xC0U) == 0x80U)) {
    const bool escapes = content[at] == '\\';
    at += !escapes ? 1 : content.substr(at).starts_with("\\u") ? 6 : 2;
  }
  return std::min(at, content.size());
}

/// It does not validate: the parser that reads the result does.
class Abridger {
public:
  explicit Abridger(std::string_view text) : rest_(text) {}

  AbridgedJson run() {
    copyValue(maxJsonValues);
    return std::move(result_);
  }

private:
  /// The next byte that is no white space, or NUL at the end.
  char peek() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    return rest_.empty() ? '\0' : rest_.front();
  }

  std::string_view take(std::size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  /// Gives how many values it wrote, which is at least one and at most `allowed`.
  std::size_t copyValue(std::size_t allowed) {
    const char first = peek();
    if (first == '[' || first == '{') {
      return copyContainer(allowed);
    }
    if (first == '"') {
      copyString();
    } else {
      const std::string_view scalar = take(rest_.find_first_of(",]} \t\r\n", 1));
      result_.text += scalar.size() <= maxScalarBytes ? scalar : "null";
    }
    return 1;
  }

  // `allowed` halves at each level, which also bounds the recursion.
  std::size_t copyContainer(std::size_t allowed) {
    const bool isObject = peek() == '{';
    result_.text += take(1);
    std::size_t used = 1;
    while (peek() != ']' && peek() != '}' && !rest_.empty()) {
      const std::size_t share = (allowed - used) / 2;
      if (share == 0) {
        dropEntries();
        break;
      }
      result_.text += take(used > 1 ? 1 : 0);
      if (isObject && peek() == '"') {
        copyString();
        result_.text += take(peek() == ':' ? 1 : 0);
      }
      used += copyValue(share);
    }
    result_.text += take(1);
    return used;
  }

  /// Up to the bracket that closes the current container.
  void dropEntries() {
    result_.droppedValues = true;
    for (std::size_t depth = 0; !rest_.empty();) {
      const char byte = rest_.front();
      if (byte == '"') {
        takeString();
        continue;
      }
      if (byte == '[' || byte == '{') {
        ++depth;
      } else if (byte == ']' || byte == '}') {
        if (depth == 0) {
          return;
        }
        --depth;
      }
      rest_.remove_prefix(1);
    }
  }

  /// Gives it without its quotes.
  std::string_view takeString() {
    take(1);
    std::size_t end = 0;
    while (end < rest_.size() && rest_[end] != '"') {
      end += rest_[end] == '\\' ? 2 : 1;
    }
    const std::string_view content = take(end);
    take(1);
    return content;
  }

  void copyString() {
    const std::string_view content = takeString();
    const std::size_t share = std::max(stringBytesLeft_ / 2, leastStringBytes);
    stringBytesLeft_ -= std::min({content.size(), share, stringBytesLeft_});
    result_.text += '"';
    if (content.size() <= share) {
      result_.text += content;
    } else {
      const std::size_t tailBytes = share / 8;
      const std::size_t headEnd = nextCutPoint(content, share - tailBytes);
      const std::size_t tailStart = nextCutPoint(content, content.size() - tailBytes);
      // A run of stray bytes has no cut point.
      result_.text += content.substr(0, std::min(headEnd, share));
      result_.text += fmt::format("\\n[{} bytes cut]\\n", tailStart - headEnd);
      result_.text += content.substr(tailStart);
    }
    result_.text += '"';
  }

  std::string_view rest_;
  std::size_t stringBytesLeft_ = maxWholeJsonBytes;
  AbridgedJson result_;
};

} // namespace

AbridgedJson abridgeJson(std::string text) {
  if (text.size() <= maxWholeJsonBytes && !hasMoreJsonValues(text, maxJsonValues)) {
    return {std::move(text)};
  }
  return Abridger(text).run();
}

} // namespace t3
