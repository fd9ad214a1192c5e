#include "t3/base/result.hpp"

#include <cerrno>
#include <system_error>

namespace t3 {

std::unexpected<Error> systemFailure(std::string_view what) {
  const int number = errno;
  return fail(ErrorCode::Internal, "{}: {}.", what, std::generic_category().message(number));
}

} // namespace t3
