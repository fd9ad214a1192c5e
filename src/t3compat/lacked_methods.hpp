#pragma once

#include <string_view>

namespace t3::t3compat {

/// Methods of T3's that t3d does not have, for one reason.
struct LackedMethods {
  /// With spaces between them. One that ends in a dot stands for its whole group.
  std::string_view names;
  /// The error that they declare. Empty if none of their own has room for a sentence.
  std::string_view tag;
  std::string_view sentence;
};

const LackedMethods* findLacked(std::string_view method);

} // namespace t3::t3compat
