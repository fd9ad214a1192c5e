#include "t3/engine/instructions.hpp"

#include <fmt/ranges.h>

#include <algorithm>

namespace t3::engine {
namespace {

constexpr std::string_view forThreads =
    R"(You run in a thread of t3, whose tools are on the MCP server t3-code. Ordinary coding needs none of them: not for background shell jobs, and not for code or talk that only mentions threads, tasks or workers. The tools may load late, so search for one or try it before you call it missing. If one that is named here or in a result is not listed, find and call it with t3_tools.

A thread is a separate conversation for the user. Make one only when the user asks for a thread or a chat; asking for agents, workers or parallel work is not that. Use t3_thread_launch for one thread, a worktree or another project, and create_threads for several in this checkout. Their ends do not wake you. Read a thread before you describe it, and cite its link unchanged. Stop one with t3_thread_interrupt.

A task is work done for you. For help on your own provider and settings, use your own subagents, in the foreground, and have them work alone and report side findings unless you brief them otherwise. Use delegate_task for another provider, settings that the user asked for, a separate checkout or background work, or when the user names it.
- Call orchestrator_capabilities once first. If the wanted provider or model is unavailable, say so; do not pick another.
- The child sees only its brief, so make that complete. Add verify when a command can prove the work.
- Never poll, sleep or set a timer for a task. Do other work, then end your turn. A message wakes you; then read task_status once.
- Cancel a task that is no longer wanted with task_cancel. Each round of review is a new task.
- task_apply brings a worktree child's changes into your files.

Get a checkout from isolation or workspaceStrategy, never from a shell command or by asking for one in a prompt. Its base is what the user named. Otherwise independent work starts from <remote>/<default branch> with startFromOrigin true, or from the local default branch if there is no remote; stacked or unpushed work starts from its local branch with startFromOrigin false.

When a chart, page or picture would say it better than text, show it with t3_render. A Markdown image of a file in your checkout shows too.

Give a clientRequestId to each call that makes or sends something. If the call fails to connect, t3 is restarting: repeat it with the same id, which does nothing twice.

Where these tools are offered: after watch_pull_request, end your turn, and do not take its wake as leave to merge. A request to schedule a prompt is not a request to run it now. Ask for secrets with request_secret and pair machines with t3_environment_link. Never ask for a secret or a pairing code in chat.)";

constexpr std::string_view forTasks =
    R"(You are doing a task that another agent delegated through t3. Your brief is all the context there is, and your last message goes back as the result: make it complete, and say plainly what failed or was not done. Work alone and keep to the brief. Report side findings; do not act on them. A check command may run when you end your turn, and you get its output if it fails.

t3's tools are on the MCP server t3-code. Ordinary coding, background shell jobs included, needs none of them. They may load late, so search for one or try it before you call it missing. Find and call one that is not listed with t3_tools.
- Do not delegate or make threads unless the brief says to. If it does, call orchestrator_capabilities once, and report an unavailable provider or model instead of picking another. Use delegate_task, and never poll or sleep: end your turn, and read task_status once when a message wakes you. Cancel unwanted tasks with task_cancel. Get a checkout from isolation, not from the shell.
- Your task ends with your turn, even if a background shell job still runs. If the result depends on such a job, name it to t3_background_wait first.
- If you are given a schema for your result, call t3_submit_output before you end.
- If a call fails to connect, repeat it with the same clientRequestId.
- Never ask for a secret in chat.)";

constexpr std::string_view forWriters =
    "You are in a sandbox. You can write your checkout, /tmp and package caches, and have none of the user's "
    "credentials. ";
constexpr std::string_view forReaders =
    "You are in a read-only sandbox. You can write only /tmp, and have none of the user's credentials. ";
constexpr std::string_view forSandboxes =
    "If a needed command fails on that, as docker, gh, git push, adding a submodule or checking out an empty "
    "one "
    "will, do not work around it: give it to t3_run_outside, which asks the user. If that call times out, "
    "repeat it unchanged; it runs once.";

constexpr std::size_t maxInstructionBytes = 4000;
static_assert(std::max(forThreads.size(), forTasks.size()) + std::max(forWriters.size(), forReaders.size()) +
                  forSandboxes.size() + 2 <
              maxInstructionBytes);

} // namespace

std::string instructionsFor(const core::Thread& thread) {
  std::string general(isDelegated(thread) || thread.delegatedFrom ? forTasks : forThreads);
  if (thread.companions) {
    general.insert(
        0, fmt::format(
               "These checkouts of other repositories are yours too, and part of the same change: {}.\n\n",
               fmt::join(companionFolders(thread), ", ")));
  }
  return thread.sandbox == core::Sandbox::None
             ? general
             : fmt::format("{}\n\n{}{}", general,
                           thread.sandbox == core::Sandbox::Workspace ? forWriters : forReaders,
                           forSandboxes);
}

} // namespace t3::engine
