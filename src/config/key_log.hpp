#pragma once

#include "t3/base/json.hpp"
#include "t3/config/unread_key.hpp"

#include <map>
#include <set>
#include <vector>

namespace t3::config {

/// `name` under the dotted key `parent`, fit to be shown.
std::string dottedKey(const std::string& parent, std::string_view name);

/// The keys that reading a file has asked for. Those are the right ones, so no list of them has to be kept.
class KeyLog {
public:
  /// `object` outlives this, and may be null.
  void noteAsked(const std::string& objectKey, const Json& object, std::string_view name);

  /// The members of those objects that nobody asked for, up to 100 unknown ones, and a key that the file's
  /// `text` has twice.
  [[nodiscard]] std::vector<UnreadKey> unread(std::string_view text) const;

private:
  using Place = std::pair<std::string, const Json*>;

  [[nodiscard]] UnreadKey judge(const Place& place, const std::string& name, const Json& value) const;
  [[nodiscard]] std::optional<std::string> rightPlace(const std::string& objectKey,
                                                      const std::string& name) const;

  std::map<Place, std::set<std::string>> asked_;
};

} // namespace t3::config
