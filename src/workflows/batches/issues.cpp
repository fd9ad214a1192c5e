#include "steps.hpp"

namespace t3::workflows {

Async<Result<core::Backlog>> readIssues(Context& /*context*/, std::string /*projectRoot*/,
                                        std::string /*label*/) {
  co_return invalid("This t3 cannot read a forge's issues. Put them in a file.");
}

} // namespace t3::workflows
