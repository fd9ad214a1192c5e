// `t3 environment link`, `list` and `unlink`.

#include "../input.hpp"
#include "../output.hpp"
#include "commands.hpp"

#include "t3/base/edited_text.hpp"
#include "t3/base/text.hpp"

#include <nlohmann/json.hpp>
#include <unistd.h>

#include <sstream>

namespace t3::cli {
namespace {

constexpr std::size_t maxFileBytes = 64U << 10U;

struct LinkOptions {
  std::optional<std::string> address;
  std::optional<std::string> code;
  std::vector<std::string> otherAddresses;
  std::optional<std::string> access;
  std::optional<std::string> certificate;
  std::optional<std::string> label;
  std::optional<std::string> from;
};

/// The URL that `t3 pair` prints has the code in it.
std::optional<std::string> codeIn(std::string_view address) {
  constexpr std::string_view mark = "#token=";
  const std::size_t at = address.find(mark);
  return at == std::string_view::npos ? std::nullopt
                                      : std::optional(std::string(address.substr(at + mark.size())));
}

Result<Json> sharedArguments(const LinkOptions& options) {
  Json arguments = {{"access", options.access.value_or("approval-required")}};
  if (options.certificate) {
    T3_LET(text, readFile(config::expandPath(*options.certificate), maxFileBytes));
    T3_LET(certificate, firstCertificateIn(text));
    arguments["certificate"] = certificate;
  }
  return arguments;
}

std::string describeLinked(const Json& link) {
  return fmt::format("{} {} ({}), with the access {}.",
                     flagAt(link, "created") ? "Linked" : "Already linked to", textAt(link, "label"),
                     textAt(link, "environmentId"), textAt(link, "access"));
}

Result<ExitCode> linkOne(const Context& context, const LinkOptions& options) {
  std::vector<std::string> urls = options.otherAddresses;
  if (options.address) {
    urls.insert(urls.begin(), *options.address);
  }
  const auto given = options.code || urls.empty() ? options.code : codeIn(urls.front());
  if (urls.empty() || !given) {
    return invalid(
        "Give the other machine's address and --pairing-code, or the URL that `t3 pair` prints there.");
  }
  T3_LET(code, readArgument(*given, maxFileBytes));
  T3_LET(arguments, sharedArguments(options));
  arguments.update({{"urls", urls}, {"pairingCode", code}});
  if (options.label) {
    arguments["label"] = *options.label;
  }
  T3_LET(link, context.call("environment_link", arguments, WithoutDaemon::UseStore));
  context.report(link, describeLinked(link));
  return ExitCode::Success;
}

/// Null for a line with nothing to do. No error quotes the line, which holds a code.
Result<Json> linkLine(const Context& context, const std::string& line, Json arguments) {
  std::vector<std::string> words;
  std::istringstream stream(line);
  for (std::string word; stream >> word && !word.starts_with('#');) {
    words.push_back(std::move(word));
  }
  if (words.empty()) {
    return Json();
  }
  const auto code = words.size() == 2   ? words.back()
                    : words.size() == 1 ? codeIn(words.front())
                                        : std::nullopt;
  if (!code || words.front().find_first_of(":.") == std::string::npos) {
    return invalid("It is not `<url> <pairing-code>`.");
  }
  arguments.update({{"urls", Json::array({words.front()})}, {"pairingCode", *code}, {"keepExisting", true}});
  return context.call("environment_link", arguments, WithoutDaemon::UseStore);
}

Result<ExitCode> linkAll(const Context& context, const LinkOptions& options) {
  if (options.address || options.code || options.label || !options.otherAddresses.empty()) {
    return invalid("--from has the addresses and codes of several machines. Leave out those of one.");
  }
  T3_LET(arguments, sharedArguments(options));
  T3_LET(bytes, options.from == "-" ? readAll(STDIN_FILENO, maxFileBytes)
                                    : readFile(config::expandPath(*options.from), maxFileBytes));
  const std::string text = cleanUtf8(editedText(bytes));
  Json results = Json::array();
  ExitCode code = ExitCode::Success;
  for (int number = 0; const std::string_view line : split(text, '\n')) {
    ++number;
    if (const auto link = linkLine(context, std::string(line), arguments); !link) {
      printNote(fmt::format("Line {}: {}", number, link.error().message));
      results.push_back(
          {{"line", number},
           {"error", {{"code", nameOf(link.error().code)}, {"message", link.error().message}}}});
      code = ExitCode::Failure;
    } else if (!link->is_null()) {
      results.push_back(*link);
      if (!context.json) {
        printLine(describeLinked(*link));
      }
    }
  }
  if (results.empty()) {
    return invalid("There is no line to link. Write `<url> <pairing-code>` for each machine.");
  }
  if (context.json) {
    printJson(results);
  }
  return code;
}

Result<ExitCode> listEnvironments(const Context& context) {
  T3_LET(result, context.call("t3_environment_links", Json::object(), WithoutDaemon::UseStore));
  const Json& links = arrayAt(result, "links");
  if (!flagAt(result, "enabled")) {
    printNote("Linked environments are off. Set linkedEnvironmentsEnabled to true in settings.json.");
  }
  if (context.json) {
    printJson(links);
    return ExitCode::Success;
  }
  for (const Json& link : links) {
    printLine(fmt::format("{}  {:<11}  {:<17}  {}  {}", textAt(link, "environmentId"), textAt(link, "status"),
                          textAt(link, "access"), textAt(link, "label"),
                          link["urls"].front().get<std::string>()));
    if (const auto problem = optionalTextAt(link, "lastError")) {
      printLine("  " + *problem);
    }
  }
  if (links.empty()) {
    printNote("No machine is linked. Run `t3 pair` on one, and give its URL to `t3 environment link` here.");
  }
  return ExitCode::Success;
}

} // namespace

Result<ExitCode> environmentLinkCommand(Parser& parser) {
  LinkOptions options;
  parser.argument("url", options.address,
                  "The other machine's address, or the URL that `t3 pair` prints there");
  parser.option("--pairing-code CODE", options.code, "From `t3 pair` there, or - for stdin");
  parser.option("--url URL", options.otherAddresses, "Another address of the same machine; repeatable");
  parser.option("--access ACCESS", options.access,
                "read-only or a runtime mode (default: approval-required)");
  parser.option("--certificate FILE", options.certificate,
                "The only certificate to accept, if it signed its own");
  parser.option("--label LABEL", options.label, "Default: its host name");
  parser.option("--from FILE", options.from,
                "Link several: `<url> <pairing-code>` on each line, or - for stdin");
  return parser.run([&](const Context& context) {
    return options.from ? linkAll(context, options) : linkOne(context, options);
  });
}

Result<ExitCode> environmentListCommand(Parser& parser) {
  return parser.run(listEnvironments);
}

Result<ExitCode> environmentUnlinkCommand(Parser& parser) {
  std::string name;
  parser.argument("environment", name, "Its id, the start of that, or its label");
  return parser.run([&](const Context& context) -> Result<ExitCode> {
    T3_LET(result, context.call("t3_environment_unlink", {{"environmentId", name}}, WithoutDaemon::UseStore));
    if (!flagAt(result, "removed")) {
      return invalid("No linked environment is \"{}\". See `{}`.", ellipsize(name, 80),
                     context.suggest({"environment", "list"}));
    }
    context.report(result, fmt::format("Unlinked {}.", textAt(result, "environmentId")));
    if (!flagAt(result, "endedThere")) {
      printNote(
          "It did not answer, so its session lasts until it lapses. `t3 auth session revoke` there ends it.");
    }
    return ExitCode::Success;
  });
}

} // namespace t3::cli
