#pragma once

// The words of a text, as search sees them. The index holds what `searchWords` gives and is told it again to
// forget it, so a change here needs a migration that builds the index anew.

#include <string>
#include <string_view>
#include <vector>

namespace t3::store {

struct Words {
  /// Without case or accents, and each after one space. In a script that is written without spaces, each
  /// letter is a word, so a run of them is found as a phrase.
  std::string text;
  /// The last word is one of those letters.
  bool endsWithLoneLetter = false;
};

/// `starts` is given the offset in `text` of each word.
Words searchWords(std::string_view text, std::vector<std::size_t>* starts = nullptr);

/// One for each part of the query between spaces. Its words must follow each other.
std::vector<Words> phrasesOf(std::string_view query);

/// Each is quoted, so that none is read as an operator. A lone letter with a further mark is another letter.
std::string matchExpression(const std::vector<Words>& phrases);

} // namespace t3::store
