#pragma once

#include <boost/mp11/algorithm.hpp>

#include <any>
#include <utility>

namespace t3 {

/// A value of one of these types, kept on the heap. With dozens of large types, a std::variant costs seconds
/// in every file that copies or destroys one. Here a file compiles only the types that it names.
template <class... Kinds>
class OneOf {
  using List = boost::mp11::mp_list<Kinds...>;
  template <class Kind>
  static constexpr std::size_t indexOf = boost::mp11::mp_find<List, Kind>::value;

public:
  template <class Kind>
    requires(indexOf<Kind> < sizeof...(Kinds))
  OneOf(Kind value) : index_(indexOf<Kind>), value_(std::move(value)) {}

  /// Null if it holds another type.
  template <class Kind>
  [[nodiscard]] const Kind* as() const {
    static_assert(indexOf<Kind> < sizeof...(Kinds));
    return index_ == indexOf<Kind> ? std::any_cast<Kind>(&value_) : nullptr;
  }

  template <class Visitor>
  decltype(auto) visit(Visitor visitor) {
    return boost::mp11::mp_with_index<sizeof...(Kinds)>(index_, [&](auto index) -> decltype(auto) {
      return visitor(*std::any_cast<boost::mp11::mp_at<List, decltype(index)>>(&value_));
    });
  }

private:
  std::size_t index_;
  std::any value_;
};

} // namespace t3
