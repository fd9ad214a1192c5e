#include "../command.hpp"
#include "../landing.hpp"
#include "../lookup.hpp"

namespace t3::cli {
namespace {

constexpr Rules noWaitFlag = flag("--no-wait", "Return once it is queued");

T3_RECORD(LandFlags, (ThreadLand::Args, args, inlined) (bool, noWait, noWaitFlag));
T3_RECORD(UndoFlags, (LandUndo::Args, args, inlined) (bool, noWait, noWaitFlag));

void printLanding(const LandingView& landing) {
  printLine(describeLanding(landing));
}

Exit reportLandings(const Context& context, vector<LandingView> asked, bool waits) {
  T3_LET(landings, waits ? followLandings(context, std::move(asked)) : std::move(asked));
  context.list(encode(landings), landings, printLanding, "No thread of this project is ready to land.");
  return concludeLandings(context, landings);
}

Exit landThreads(const Context& context, LandFlags& flags) {
  if (flags.args.all && !flags.args.projectId && !context.environment) {
    T3_LET(id, findProjectId(context, "."));
    flags.args.projectId = id;
  }
  T3_LET(queued, context.callOnce<ThreadLand>(flags.args));
  printWarnings(queued.raw);
  return reportLandings(context, queued.landings, !flags.noWait);
}

Exit undoLanding(const Context& context, const UndoFlags& flags) {
  T3_LET(queued, context.callOnce<LandUndo>(flags.args));
  return reportLandings(context, {queued}, !flags.noWait);
}

Exit listLandings(const Context& context, const LandList::Args& args) {
  T3_LET(listed, context.call<LandList>(args));
  if (findBy(listed.landings, LandingStatus::Queued, &LandingView::status) != nullptr) {
    // Only a daemon goes on with them.
    std::ignore = context.reach(Needs::LastingDaemon);
  }
  return context.list(listed.raw["landings"], listed.landings, printLanding,
                      "Nothing is being landed, or held.");
}

void printCancelled(const Context& /*context*/, const LandingView& landing) {
  printLanding(landing);
}

} // namespace

Commands landCommands() {
  return {
      command<ThreadLand, landThreads>("land",
                                       "Check threads' changes on top of their branch, and merge them"),
      command<LandList, listLandings>("land list", "List the landings that are under way or held"),
      printing<LandCancel, printCancelled>("land cancel", "Take a thread out of the merge queue"),
      command<LandUndo, undoLanding>("land undo", "Revert a thread's landing, through the merge queue"),
  };
}

} // namespace t3::cli
