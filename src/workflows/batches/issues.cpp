#include "steps.hpp"

#include "t3/base/hash.hpp"
#include "t3/base/random.hpp"
#include "t3/base/text.hpp"
#include "t3/core/untrusted.hpp"
#include "t3/workflows/forge.hpp"

namespace t3::workflows {
namespace {

core::BacklogItem itemOfIssue(const remote::Issue& issue) {
  // Marking can double a text, and the whole must fit a prompt.
  constexpr std::size_t maxTextCharacters = 50'000;
  const std::string markId = toHex(randomBytes(6));
  const std::string text = ellipsize(cleanUtf8(issue.title + "\n\n" + issue.body), maxTextCharacters);
  return {.key = fmt::format("#{}", issue.number),
          .title = withoutMentions(
              ellipsize(fmt::format("#{} {}", issue.number, oneLine(cleanUtf8(issue.title))), 80)),
          .message = fmt::format(
              "Resolve issue {} of this repository. It describes a problem or a wish:\n\n{}\n\n{}",
              issue.number, core::markUntrusted(text, "issue", markId),
              core::explainMarks("issue", markId, "the issue's author")),
          .fromStranger = true};
}

} // namespace

Async<Result<core::Backlog>> readIssues(Context& context, std::string projectRoot, std::string label) {
  // They are read with the user's token, which a sandbox hides.
  if (context.caller.reach) {
    co_return fail(ErrorCode::CapabilityDenied,
                   "From a sandbox you cannot read the forge's issues. Give a backlog, or ask the user.");
  }
  T3_CO_LET(issues, co_await openIssuesOf(context.services, projectRoot, label));
  if (issues.empty()) {
    co_return invalid("No open issue has the label \"{}\". Check its spelling.", label);
  }
  co_return co_await context.engine.loop().offload(engine::Pool::Chores, {}, [&]() -> Result<core::Backlog> {
    core::Backlog backlog{.title = "Issues labelled " + label, .items = mapped(issues, itemOfIssue)};
    T3_TRY(completeItems(backlog.items));
    return backlog;
  });
}

} // namespace t3::workflows
