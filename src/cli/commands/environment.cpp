#include "../command.hpp"

#include "t3/base/edited_text.hpp"
#include "t3/contract/machines.hpp"
#include "t3/daemon/serve.hpp"

namespace t3::cli {
namespace {

T3_RECORD(LinkFlags,
  (optional<string>, address,
    argument("[url]", "The other machine's address, or the URL that `t3 pair` prints there"))
  (EnvironmentLink::Args, args, inlined)
  (optional<string>, lines,
    flag("--from FILE", "Link several: `<url> <pairing-code>` on each line, or - for stdin")
      .as(Typed::File)));

/// The URL that `t3 pair` prints has the code in it. Empty for another.
string codeIn(std::string_view address) {
  return string(valueOf(parseForm(split(address, '#').back()), "token").value_or(""));
}

string describeLinked(const EnvironmentLink::Result& made) {
  return fmt::format("{} {} ({}), with the access {}.", made.created ? "Linked" : "Already linked to",
                     made.link.label, made.link.environmentId, made.link.access);
}

/// No error quotes the line, which holds a code.
Result<Answer<EnvironmentLink::Result>> linkLine(const Context& context, std::string_view line,
                                                 EnvironmentLink::Args args) {
  const auto words = split(line, ' ');
  args.urls = {string(words.front())};
  args.pairingCode = words.size() == 1 ? codeIn(line) : string(words.back());
  args.keepExisting = true;
  if (words.size() > 2 || args.pairingCode.empty() || words.front().find_first_of(":.") == string::npos) {
    return invalid("It is not `<url> <pairing-code>`.");
  }
  return context.call<EnvironmentLink>(args);
}

Exit linkAll(const Context& context, const EnvironmentLink::Args& args, const string& text) {
  if (!args.urls.empty() || !args.pairingCode.empty() || args.label) {
    return invalid("--from has the addresses and codes of several machines. Leave out those of one.");
  }
  Json results = Json::array();
  ExitCode code = ExitCode::Success;
  for (int number = 0; const std::string_view typed : split(text, '\n')) {
    ++number;
    const string line = oneLine(trim(typed));
    if (line.empty() || line.starts_with('#')) {
      continue;
    }
    const auto link = linkLine(context, line.substr(0, line.find(" #")), args);
    results.push_back(link ? link->raw : Json{{"line", number}, {"error", encodeError(link.error())}});
    if (!link) {
      printNote("Line {}: {}", number, link.error().message);
      code = ExitCode::Failure;
    } else if (!context.json) {
      printLine(describeLinked(*link));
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

Exit linkEnvironment(const Context& context, LinkFlags& flags) {
  EnvironmentLink::Args& args = flags.args;
  if (flags.address) {
    args.urls.insert(args.urls.begin(), *flags.address);
  }
  if (args.certificate) {
    T3_LET(certificate, firstCertificateIn(*args.certificate));
    args.certificate = certificate;
  }
  if (flags.lines) {
    return linkAll(context, args, cleanUtf8(editedText(*flags.lines)));
  }
  if (args.pairingCode.empty() && !args.urls.empty()) {
    args.pairingCode = codeIn(args.urls.front());
  }
  if (args.urls.empty() || args.pairingCode.empty()) {
    return invalid(
        "Give the other machine's address and --pairing-code, or the URL that `t3 pair` prints there.");
  }
  T3_LET(link, context.call<EnvironmentLink>(args));
  return context.report(link.raw, describeLinked(link));
}

void printMachine(const LinkView& link) {
  printLine("{}  {:<11}  {:<17}  {}  {}", link.environmentId, nameOf(link.status), link.access, link.label,
            link.urls.at(0));
  if (link.lastError) {
    printLine("  " + *link.lastError);
  }
}

Exit listEnvironments(const Context& context) {
  T3_LET(found, context.call<EnvironmentList>());
  if (!found.enabled) {
    printNote("Linked environments are off. Set linkedEnvironmentsEnabled to true in settings.json.");
  }
  return context.list(
      found.raw["links"], found.links, printMachine,
      "No machine is linked. Run `t3 pair` on one, and give its URL to `t3 environment link` here.");
}

Exit unlinkEnvironment(const Context& context, const EnvironmentUnlink::Args& args) {
  T3_LET(result, context.call<EnvironmentUnlink>(args));
  if (!result.removed) {
    return invalid("No linked environment is \"{}\". See `{}`.", ellipsize(args.environmentId, 80),
                   context.suggest({"environment", "list"}));
  }
  context.report(result.raw, fmt::format("Unlinked {}.", result.environmentId));
  if (!result.endedThere) {
    printNote(
        "It did not answer, so its session lasts until it lapses. `t3 auth session revoke` there ends it.");
  }
  return {};
}

} // namespace

Commands environmentCommands() {
  return {
      command<linkEnvironment>("environment link", "Link this machine to another, to give it work"),
      command<listEnvironments>("environment list", "List the linked machines, and whether they answer"),
      command<unlinkEnvironment>("environment unlink", "End the link to a machine"),
  };
}

} // namespace t3::cli
