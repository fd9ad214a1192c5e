#include "../command.hpp"
#include "../selection.hpp"

#include "t3/contract/access.hpp"
#include "t3/contract/server.hpp"

namespace t3::cli {
namespace {

T3_RECORD(OpenFlags,
  (optional<string>, link, argument("[target]", "A thread to show, or a t3-thread:// link"))
  (bool, noBrowser, flag("--no-browser", "Only print the link").orVariable("T3CODE_NO_BROWSER")));

/// Empty where there is no screen to open a browser on.
std::optional<Path> findOpener(process::Environment environment) {
  const bool hasScreen = !environment["DISPLAY"].empty() || !environment["WAYLAND_DISPLAY"].empty();
  const std::string name = !environment["BROWSER"].empty()      ? environment["BROWSER"]
                           : hasScreen                          ? "xdg-open"
                           : pathExists("/System/Applications") ? "open"
                                                                : "";
  const auto program = process::findProgram(name, environment);
  return !name.empty() && program ? std::optional(*program) : std::nullopt;
}

/// Any user can read a command line, so the browser is given an owner-only page that leads to the link.
Result<> openInBrowser(const Context& context, const Path& opener, const std::string& link) {
  const Path page = context.layout.runtime() / "open.html";
  T3_TRY(replaceFile(
      page,
      fmt::format(
          R"(<!doctype html><title>t3d</title><meta http-equiv="refresh" content="0;url={0}"><a href="{0}">Open t3d</a>)",
          link),
      Durability::Unsynced));
  T3_TRY(process::Background::start({{opener.string(), page.string()}, "/", process::currentEnvironment()},
                                    "/dev/null"));
  return {};
}

Exit openApp(const Context& context, const OpenFlags& flags) {
  string next;
  if (flags.link && flags.link->contains("t3-thread://")) {
    next = "&next=" + percentEncode("/app/open?link=" + percentEncode(*flags.link));
  } else if (flags.link) {
    T3_LET(thread, resolveThread(context, *flags.link));
    next = "&next=" + percentEncode("/app/thread/" + percentEncode(thread.threadId.value));
  }
  T3_LET(status, context.call<ServerStatus>({}, Needs::LastingDaemon));
  T3_LET(code, context.call<PairingCreate>({auth::allScopes()}));
  const string link = fmt::format("{}/pair#token={}{}", status.origin, code.credential, next);
  const auto opener = flags.noBrowser ? std::nullopt : findOpener(process::currentEnvironment());
  const bool opened = opener && openInBrowser(context, *opener, link);
  if (!context.json) {
    printNote(opened ? "Opening the app. If no browser shows it, use this link, which works once:"
                     : "Open this link in a browser. It works once.");
  }
  return context.report({{"origin", status.origin}, {"pairUrl", link}, {"opened", opened}}, link);
}

} // namespace

Commands openCommands() {
  return {command<openApp>("open", "Open the web app, paired, starting the daemon if need be (also: t3)")};
}

} // namespace t3::cli
