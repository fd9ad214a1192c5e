#include "../output.hpp"
#include "commands.hpp"

#include "t3/auth/caller.hpp"
#include "t3/base/codec.hpp"
#include "t3/base/form.hpp"
#include "t3/process/command.hpp"

namespace t3::cli {
namespace {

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

Result<ExitCode> openApp(const Context& context, const std::optional<std::string>& threadLink,
                         bool noBrowser) {
  if (threadLink && !threadLink->contains("t3-thread://")) {
    return invalid("That is not a t3-thread:// link. Give one, or nothing.");
  }
  const std::string next =
      threadLink ? "&next=" + percentEncode("/app/open?link=" + percentEncode(*threadLink)) : "";
  T3_LET(status, context.call("server_status", Json::object(), context.needingDaemon()));
  const Json grant{{"scopes", encode(auth::allScopes())}};
  T3_LET(code, context.call("auth_pairing_create", grant, WithoutDaemon::Refuse));
  const std::string link =
      fmt::format("{}/pair#token={}{}", textAt(status, "origin"), textAt(code, "credential"), next);
  const auto opener = noBrowser ? std::nullopt : findOpener(process::currentEnvironment());
  const bool opened = opener && openInBrowser(context, *opener, link);
  if (!context.json) {
    printNote(opened ? "Opening the app. If no browser shows it, use this link, which works once:"
                     : "Open this link in a browser. It works once.");
  }
  context.report({{"origin", textAt(status, "origin")}, {"pairUrl", link}, {"opened", opened}}, link);
  return ExitCode::Success;
}

} // namespace

Result<ExitCode> openCommand(Parser& parser) {
  std::optional<std::string> threadLink;
  bool noBrowser = false;
  parser.argument("link", threadLink, "A t3-thread:// link to open");
  parser.flag("--no-browser", noBrowser, "Only print the link", "T3CODE_NO_BROWSER");
  return parser.run([&](const Context& context) { return openApp(context, threadLink, noBrowser); });
}

} // namespace t3::cli
