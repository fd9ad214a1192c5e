#include "../doctor.hpp"

#include "../endpoint.hpp"
#include "../output.hpp"
#include "commands.hpp"

#include "t3/base/codec.hpp"

#include <algorithm>

namespace t3::cli {

Result<ExitCode> doctorCommand(Parser& parser) {
  bool fix = false;
  bool dryRun = false;
  parser.flag("--fix", fix, "Fix what can be fixed without losing anything");
  parser.flag("--dry-run", dryRun, "Change nothing, even with --fix");
  return parser.run([&](const Context& context) -> Result<ExitCode> {
    T3_TRY(checkIsPerson(context.layout, "examine the data directory"));
    const std::vector<Finding> findings = checkUp(context, fix && !dryRun);
    const bool healthy = std::ranges::count(findings, Verdict::Problem, &Finding::status) == 0;
    if (context.json) {
      printJson({{"healthy", healthy}, {"checks", encode(findings)}});
    } else {
      std::ranges::for_each(findings, [](const Finding& finding) { printLine(describe(finding)); });
    }
    return healthy ? ExitCode::Success : ExitCode::Failure;
  });
}

} // namespace t3::cli
