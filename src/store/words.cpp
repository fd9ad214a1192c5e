#include "words.hpp"

#include "t3/base/text.hpp"

#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <span>

namespace t3::store {
namespace {

using CodePoint = utf8proc_int32_t;
using CodeRange = std::pair<CodePoint, CodePoint>;

/// Thai, Lao and Tibetan; Myanmar; the first part of a Hangul syllable; Khmer; the Tai scripts; Balinese;
/// kana, Bopomofo, Han and Yi; Javanese; and the later planes of kana and Han.
constexpr auto unspacedScripts = std::to_array<CodeRange>({{0x0E00, 0x0FFF},
                                                           {0x1000, 0x109F},
                                                           {0x1100, 0x115F},
                                                           {0x1780, 0x17FF},
                                                           {0x1950, 0x19DF},
                                                           {0x1A20, 0x1AAF},
                                                           {0x1B00, 0x1B7F},
                                                           {0x2E80, 0xA4CF},
                                                           {0xA980, 0xA9FF},
                                                           {0xF900, 0xFAFF},
                                                           {0x1AFF0, 0x1B2FF},
                                                           {0x20000, 0x3FFFF}});
constexpr auto emoji = std::to_array<CodeRange>({{0x2600, 0x27BF}, {0x1F000, 0x1FAFF}});
constexpr auto restOfHangulSyllable = std::to_array<CodeRange>({{0x1160, 0x11FF}});
/// The marks that people leave out: accents, and the vowels of Hebrew and Arabic. Others change the word.
constexpr auto accents = std::to_array<CodeRange>({{0x0300, 0x036F},
                                                   {0x0591, 0x05C7},
                                                   {0x0610, 0x0670},
                                                   {0x1AB0, 0x1AFF},
                                                   {0x1DC0, 0x1DFF},
                                                   {0x20D0, 0x20FF}});

/// Letters that Unicode does not take apart, as they are typed without them.
constexpr auto plainLetters = std::to_array<std::pair<CodePoint, std::string_view>>({{U'æ', "ae"},
                                                                                     {U'ð', "d"},
                                                                                     {U'ø', "o"},
                                                                                     {U'þ', "th"},
                                                                                     {U'đ', "d"},
                                                                                     {U'ħ', "h"},
                                                                                     {U'ı', "i"},
                                                                                     {U'ł', "l"},
                                                                                     {U'œ', "oe"},
                                                                                     {U'ŧ', "t"}});

bool liesInAny(CodePoint point, std::span<const CodeRange> ranges) {
  return std::ranges::any_of(
      ranges, [&](const CodeRange& range) { return point >= range.first && point <= range.second; });
}

class WordSplitter {
public:
  explicit WordSplitter(std::vector<std::size_t>* starts) : starts_(starts) {}

  Words split(std::string_view text) {
    words_.text.reserve(text.size() + 1);
    while (offset_ < text.size()) {
      if (static_cast<unsigned char>(text[offset_]) < 0x80) {
        takeAscii(text[offset_]);
        ++offset_;
      } else {
        offset_ += takeCharacter(text.substr(offset_));
      }
    }
    return std::move(words_);
  }

private:
  void takeAscii(char byte) {
    const char lower = byte >= 'A' && byte <= 'Z' ? static_cast<char>(byte - 'A' + 'a') : byte;
    if ((lower >= 'a' && lower <= 'z') || (lower >= '0' && lower <= '9')) {
      beginLetter(false);
      words_.text += lower;
    } else {
      inWord_ = false;
    }
  }

  /// Gives its length in bytes.
  std::size_t takeCharacter(std::string_view rest) {
    CodePoint point = 0;
    const auto length =
        utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(rest.data()), std::ssize(rest), &point);
    if (length < 1) {
      inWord_ = false;
      return 1;
    }
    // The longest is a ligature of 18 letters.
    std::array<CodePoint, 32> parts{};
    constexpr unsigned options = UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE;
    int unused = 0;
    const auto count = utf8proc_decompose_char(point, parts.data(), std::ssize(parts),
                                               static_cast<utf8proc_option_t>(options), &unused);
    for (std::ptrdiff_t index = 0; index < std::min(count, std::ssize(parts)); ++index) {
      takePart(parts.at(static_cast<std::size_t>(index)));
    }
    return static_cast<std::size_t>(length);
  }

  void takePart(CodePoint point) {
    const utf8proc_category_t category = utf8proc_category(point);
    const bool isMark = category >= UTF8PROC_CATEGORY_MN && category <= UTF8PROC_CATEGORY_ME;
    const auto* plain = std::ranges::find(plainLetters, point, [](const auto& entry) { return entry.first; });
    if (point < 0x80) {
      takeAscii(static_cast<char>(point));
    } else if (plain != plainLetters.end()) {
      beginLetter(false);
      words_.text += plain->second;
    } else if (isMark || liesInAny(point, restOfHangulSyllable)) {
      if (inWord_ && !liesInAny(point, accents)) {
        append(point);
      }
    } else if ((category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NO) ||
               liesInAny(point, emoji)) {
      beginLetter(liesInAny(point, unspacedScripts) || liesInAny(point, emoji));
      append(point);
    } else {
      inWord_ = false;
    }
  }

  void beginLetter(bool standsAlone) {
    if (!inWord_ || standsAlone || words_.endsWithLoneLetter) {
      words_.text += ' ';
      if (starts_ != nullptr) {
        starts_->push_back(offset_);
      }
    }
    inWord_ = true;
    words_.endsWithLoneLetter = standsAlone;
  }

  void append(CodePoint point) {
    std::array<utf8proc_uint8_t, 4> bytes{};
    words_.text.append(bytes.begin(), bytes.begin() + utf8proc_encode_char(point, bytes.data()));
  }

  std::vector<std::size_t>* starts_;
  Words words_;
  std::size_t offset_ = 0;
  bool inWord_ = false;
};

} // namespace

Words searchWords(std::string_view text, std::vector<std::size_t>* starts) {
  return WordSplitter(starts).split(text);
}

std::vector<Words> phrasesOf(std::string_view query) {
  const std::string spaced = oneLine(replaced(replaced(cleanUtf8(query), "\u3000", " "), "\u00A0", " "));
  std::vector<Words> phrases;
  for (const std::string_view part : split(spaced, ' ')) {
    if (Words words = searchWords(part); !words.text.empty()) {
      phrases.push_back(std::move(words));
    }
  }
  return phrases;
}

std::string matchExpression(const std::vector<Words>& phrases) {
  std::string expression;
  for (const Words& phrase : phrases) {
    expression += fmt::format("\"{}\"{} ", phrase.text, phrase.endsWithLoneLetter ? "" : "*");
  }
  return expression;
}

} // namespace t3::store
