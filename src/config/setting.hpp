#pragma once

#include "t3/base/codec.hpp"
#include "t3/config/unread_key.hpp"

namespace t3::config {

/// `name` under the dotted key `parent`, fit to be shown.
std::string dottedKey(const std::string& parent, std::string_view name);

/// Empty if it is no object.
std::vector<std::string> namesIn(const Json& object);

/// The keys of a file that its schema lacks, up to 100 unknown ones, and a key that its `text` has twice.
std::vector<UnreadKey> unreadKeysOf(std::string_view text, const Json& json, const Json& schema);

/// A value of the file, with the dotted key that errors name it by.
struct Setting {
  const Json& json; // NOLINT(cppcoreguidelines-avoid-const-or-ref-data-members): it is a view.
  std::string key;
  /// Whether the file says `null`, as against leaving it out.
  bool isNull = false;

  [[nodiscard]] bool isSet() const { return !json.is_null(); }
  [[nodiscard]] Setting at(std::string_view name) const;
  /// The names of an object's members that are set, in order.
  [[nodiscard]] Result<std::vector<std::string>> names() const;
  [[nodiscard]] Result<std::vector<Setting>> elements() const;

  [[nodiscard]] std::unexpected<Error> mustBe(std::string_view what) const;
  [[nodiscard]] Result<> checkObject() const;
  /// For an object in which an unknown key is an error.
  [[nodiscard]] Result<> checkKeys(const std::vector<std::string>& known) const;

  /// Leaves `target` alone if this is not set.
  template <class T>
  [[nodiscard]] Result<> readInto(T& target) const {
    codec::Mismatch mismatch;
    const bool fits = !isSet() || codec::read(json, target, mismatch) || mismatch.under(key);
    return fits ? Result<>() : std::unexpected(mismatch.error());
  }
};

} // namespace t3::config
