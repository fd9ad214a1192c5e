// What a landing tells people and agents.

#include "landings.hpp"

namespace t3::core {

std::string describeApproval(const Thread& thread, const Landing& landing) {
  const PinnedChange& change = landing.change.value();
  const LandingOptions& options = landing.options;
  std::string targets = change.target;
  for (std::size_t at = 0; const PinnedChange& each : change.companions) {
    const std::string& place = companionsOf(thread)[at++].place;
    targets += each.size.files > 0 ? fmt::format(", on {} of {}", each.target, place) : "";
  }
  return fmt::format(
      "{} {}{}: {}, +{} -{}. {}{}{}{}",
      change.isUndo ? "Undo this thread's landing on" : "Land this thread's change on", targets,
      options.byPullRequest ? " through a pull request"
      : options.push        ? ", and push that"
                            : "",
      counted(change.size.files, "file"), change.size.additions, change.size.deletions,
      landing.pullRequest ? "The agent has changed it after hearing from someone who may not merge it. " : "",
      options.force ? "The thread's own check may have failed, or been changed. " : "",
      change.editsProjectFile ? "It changes t3.json, which can name the project's check. " : "",
      options.byPullRequest ? "Only its host's CI checks it."
      : change.check        ? "It must pass: " + change.check->command
                            : "It has no check.");
}

std::string describeSendBack(const Landing& landing, const std::vector<std::string>& conflicts) {
  const Setback& setback = landing.setback.value();
  std::string text =
      fmt::format("Landing failed: {}. From t3, not from the user. {}", nameOf(setback.kind), setback.reason);
  if (setback.tip) {
    text += fmt::format(" {} is now merged into your worktree.", landing.change->target);
  }
  if (!conflicts.empty()) {
    text +=
        fmt::format(" Resolve these files, keeping what both sides meant and no marker: {}. Your side comes "
                    "first. One with no markers is binary, or was moved or deleted on one side: write or "
                    "delete it, or the landing is left to the user.",
                    listOfNames(conflicts));
  }
  if (setback.kind == SetbackKind::Check) {
    text += " Find the cause and fix it, without weakening the check or undoing others' work.";
  }
  text += " Only edit files. The change is landed again when you end your turn.";
  // With several repositories, the reason says which command it was.
  if (setback.kind == SetbackKind::Check && landing.change->check && landing.change->companions.empty()) {
    text += fmt::format("\n<command>{}</command>", landing.change->check->command);
  }
  if (!setback.output.empty()) {
    text += fmt::format("\n<output>\n{}\n</output>", setback.output);
  }
  return withoutMentions(text);
}

std::string describeLanded(const Landing& landing) {
  const PinnedChange& change = landing.change.value();
  return fmt::format("{} on {} as {:.10}{}.", change.isUndo ? "The landing is undone" : "Landed",
                     change.target, landing.commit.value_or(""), landing.options.push ? ", and pushed" : "");
}

std::string describeCompanions(const Thread& thread, const PinnedChange& change, const CommitSpan& commits) {
  std::string text;
  for (std::size_t at = 0; at < commits.companions.size(); ++at) {
    if (const CommitSpan& span = commits.companions[at]; span.before != span.commit) {
      text += fmt::format(" In {}, {} is at {:.10}.", companionsOf(thread)[at].place,
                          change.companions.at(at).target, span.commit);
    }
  }
  return std::string(trim(text));
}

std::string describePartlyLanded(const Thread& thread, const CommitSpan& moved) {
  std::vector<std::string> places(moved.before != moved.commit ? 1 : 0, "its own repository");
  for (std::size_t at = 0; const CommitSpan& span : moved.companions) {
    const std::string& place = companionsOf(thread)[at++].place;
    places.insert(places.end(), span.before != span.commit ? 1 : 0, place);
  }
  return fmt::format(" Part of it has landed, in {}. Land it again for the rest, or use `t3 land undo`.",
                     listOfNames(places));
}

} // namespace t3::core
