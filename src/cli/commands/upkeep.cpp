#include "../asking.hpp"
#include "../command.hpp"
#include "../input.hpp"

#include "t3/admin/backup.hpp"
#include "t3/admin/doctor.hpp"
#include "t3/admin/triage.hpp"

namespace t3::cli {
namespace {

T3_RECORD(DoctorFlags,
  (bool, fix, flag("--fix", "Fix what can be fixed without losing anything"))
  (bool, dryRun, flag("--dry-run", "Change nothing, even with --fix")));

Exit runDoctor(const Context& context, const DoctorFlags& flags) {
  T3_TRY(checkIsPerson(context.layout, "examine the data directory"));
  const auto findings = admin::checkUp(context, flags.fix && !flags.dryRun);
  const bool healthy = std::ranges::count(findings, admin::Verdict::Problem, &admin::Finding::status) == 0;
  context.list(
      {{"healthy", healthy}, {"checks", encode(findings)}}, findings,
      [](const admin::Finding& finding) { printLine(describe(finding)); }, "");
  return healthy ? ExitCode::Success : ExitCode::Failure;
}

T3_RECORD(TriageFlags,
  (string, agent, flag("--agent ID", "A provider, or the start of its id"))
  (optional<string>, model, flag("--model MODEL", "Default: the agent's own"))
  (bool, reportOnly, flag("--report-only", "Write the report, print its path, and start no agent")));

std::size_t chooseAgent(const vector<admin::TriageAgent>& agents) {
  if (agents.size() == 1 || !canAsk()) {
    return 0;
  }
  for (std::size_t index = 0; index < agents.size(); ++index) {
    printNote("{}. {}", index + 1, agents[index].name);
  }
  return parseNumber("", askLine("Which agent? [1] "), 1, std::ssize(agents)).value_or(1) - 1;
}

Exit runTriage(const Context& context, const TriageFlags& flags) {
  T3_TRY(checkIsPerson(context.layout, "examine the data directory"));
  T3_LET(report, admin::writeReport(context));
  if (flags.reportOnly || context.json) {
    return context.report({{"report", report.string()}}, report.string());
  }
  T3_LET(agents, admin::findTriageAgents(context.layout, report, flags.agent, flags.model));
  if (agents.empty()) {
    return invalid(
        "The report is in {}, but no agent{} that can run in a terminal is installed. `t3 provider "
        "list` shows the agents.",
        report.string(), flags.agent.empty() ? "" : " \"" + ellipsize(flags.agent, 40) + '"');
  }
  const admin::TriageAgent& chosen = agents[chooseAgent(agents)];
  printNote("Starting {} on {}.", chosen.name, report.string());
  return std::unexpected(process::replaceSelf(chosen.command));
}

T3_RECORD(BackupFlags,
  (string, file, argument("file", "The file to write").as(Typed::Path))
  (bool, force, flag("--force", "Replace the file if it exists")));

Exit writeBackup(const Context& context, const BackupFlags& flags) {
  T3_LET(bytes, admin::backUp(context.layout, flags.file, flags.force));
  return context.report(
      {{"file", flags.file}, {"bytes", bytes}},
      fmt::format("Wrote {}. It holds conversations and secrets, so keep it private.", flags.file));
}

T3_RECORD(RestoreFlags, (string, file, argument("file", "A file of `t3 backup`")));

Exit restoreBackup(const Context& context, const RestoreFlags& flags) {
  T3_LET(file, existingPath(flags.file));
  T3_LET(restored, admin::restore(context, file));
  const auto& [aside, revocations] = restored;
  context.report({{"restored", true}, {"previous", aside ? Json(aside->string()) : Json()}},
                 fmt::format("Restored {}.{}", file.string(),
                             aside ? fmt::format(" What was there is in {}.", aside->string()) : ""));
  if (revocations.endedSessions > 0) {
    printNote("Sessions that were left out, since they were or may have been revoked: {}. `{}` pairs a "
              "client again.",
              revocations.endedSessions, context.suggest({"pair"}));
  }
  for (const string& title : revocations.pausedHooks) {
    printNote("The hook \"{}\" is paused, since its URL or secret may have been given up. `{}` shows it.",
              oneLine(title), context.suggest({"schedule", "list"}));
  }
  return {};
}

} // namespace

Commands upkeepCommands() {
  return {
      command<runDoctor>("doctor", "Check the installation, and say how to fix it"),
      command<runTriage>("triage", "Start an agent on a redacted report of the installation"),
      command<writeBackup>("backup", "Write all the data to one file, also while the daemon runs"),
      command<restoreBackup>("restore", "Put a backup in the place of the data"),
  };
}

} // namespace t3::cli
