#include "machines.hpp"

#include "t3/base/hash.hpp"
#include "t3/base/random.hpp"
#include "t3/base/text.hpp"
#include "t3/store/automation.hpp"
#include "t3/workflows/linking.hpp"
#include "t3/workflows/placement.hpp"

namespace t3::ops {
namespace {

using remote::Link;

Reply<EnvironmentLink> connect(Call& call, const EnvironmentLink::Args& args) {
  return makeLink(call.services, args);
}

Reply<EnvironmentList> environmentList(Call& call) {
  T3_CO_TRY(call.caller.ceiling ? checkLinksEnabled(call.engine) : Result<>());
  T3_CO_LET(links, call.caller.linkOrigin ? std::vector<Link>{} : call.services.links->all());
  auto checks = mapped(links, [&](const Link& link) { return checkLink(*call.services.links, link); });
  auto views = co_await gather(std::move(checks));
  co_return EnvironmentList::Result{
      call.engine.environmentId(), call.engine.settings()->linkedEnvironmentsEnabled, std::move(views),
      "A machine that is not listed cannot be used. Ask for it with t3_environment_link."};
}

Result<SecretPrompt> promptFor(const EnvironmentAsk::Args& args) {
  RequestedLink wanted{args.environmentId, std::nullopt, args.requestedAccess};
  if (args.url) {
    T3_LET(origin, remote::originOf(*args.url));
    wanted.url = std::move(origin);
  }
  SecretPrompt prompt{
      .label = "A pairing code, to link another machine",
      .reason = oneLine(fmt::format(
          "The agent asks for a link to {} with the access {}. `t3 pair` there gives a code. {} {}",
          wanted.url.value_or("a machine"), wanted.access, args.hint, args.reason)),
      .fields = {"pairing code"}};
  if (!wanted.url) {
    prompt.fields.insert(prompt.fields.begin(), "address");
  }
  prompt.link = std::move(wanted);
  return prompt;
}

std::optional<Link> existingLink(Links& links, const RequestedLink& wanted, std::string_view answer) {
  for (const Link& link : links.all().value_or(std::vector<Link>{})) {
    if (answer.contains(link.environmentId) ||
        (!links.wasRefused(link) &&
         (wanted.environmentId == link.environmentId || std::ranges::count(link.urls, wanted.url) > 0))) {
      return link;
    }
  }
  return std::nullopt;
}

Reply<EnvironmentAsk> askForLink(Call& call, const EnvironmentAsk::Args& args) {
  T3_CO_TRY(checkMayReach(call));
  T3_CO_LET(prompt, promptFor(args));
  const ThreadId threadId = call.caller.threadId.value_or(ThreadId{});
  const RequestId id{call.key() ? derivedId(call.key()->value) : randomUuid()};
  T3_CO_LET(earlier, store::secretRequest(call.engine.lookup(), threadId, id));
  const Response response = earlier ? earlier->response.value_or(Response{}) : Response{};
  if (const auto link = existingLink(*call.services.links, *prompt.link, response.feedback)) {
    co_return EnvironmentAsk::Result{.status = AskStatus::Linked,
                                     .environmentId = link->environmentId,
                                     .label = link->label,
                                     .access = link->access};
  }
  if (!call.caller.threadId) {
    co_return EnvironmentAsk::Result{
        .status = AskStatus::Failed,
        .message =
            "Only an agent in a thread can put the question. Ask the user to run `t3 environment link`."};
  }
  if (earlier && earlier->status != RequestStatus::Pending) {
    co_return EnvironmentAsk::Result{earlier->response && response.decision >= Decision::Decline
                                         ? AskStatus::Declined
                                         : AskStatus::Cancelled};
  }
  if (!earlier) {
    T3_CO_TRY(co_await call.dispatch(AskSecret{id, std::move(prompt)}));
  }
  T3_CO_LET(request, store::secretRequest(call.engine.lookup(), threadId, id));
  co_return EnvironmentAsk::Result{AskStatus::Pending, itemId(threadId, request.value().itemOrdinal)};
}

} // namespace

Async<Result<Input>> grantLink(const Call& call, const InboxRespond::Args& args, RequestId id,
                               SecretPrompt prompt) {
  const auto& answers = args.answers;
  if (answers.size() != prompt.fields.size()) {
    co_return invalid("{} asks for {}. Answer it with that, or deny it.", id.value,
                      prompt.fields.size() == 1 ? "a pairing code" : "an address and a pairing code");
  }
  const RequestedLink& wanted = prompt.link.value();
  EnvironmentLink::Args order{{wanted.url.value_or(answers.front())}, answers.back(), wanted.access};
  T3_CO_LET(made, co_await makeLink(call.services, std::move(order), wanted.environmentId));
  co_return Respond{std::move(id),
                    {Decision::Accept, fmt::format("{} has the environmentId {}, and the access is {}.",
                                                   made.link.label, made.link.environmentId, wanted.access)},
                    true};
}

Handlers machineHandlers() {
  return {serve<EnvironmentLink, connect>(),      serve<EnvironmentList, environmentList>(),
          serve<EnvironmentAsk, askForLink>(),    serve<EnvironmentUnlink, endLink>(),
          serve<EnvironmentPlace, placeThread>(), serve<LinkProbe, answerProbe>()};
}

} // namespace t3::ops
