// Making, listing and ending links.

#include "../shape.hpp"
#include "follower.hpp"
#include "links.hpp"
#include "machines.hpp"

#include "t3/base/hash.hpp"
#include "t3/base/random.hpp"
#include "t3/base/text.hpp"
#include "t3/net/addresses.hpp"
#include "t3/net/certificate.hpp"
#include "t3/store/automation.hpp"

#include <algorithm>

namespace t3::ops {
namespace {

using namespace core;
using namespace std::chrono_literals;
using remote::Link;

constexpr std::string_view usualAccess = "approval-required";
constexpr Duration shortCall = 10s;

struct LinkOrder {
  std::vector<std::string> addresses;
  std::optional<std::string> certificate;
  std::string pairingCode;
  std::string access;
  std::optional<std::string> label;
  std::optional<std::string> expectedId;
  /// A machine that is linked already keeps its link, and the code is not spent.
  bool keepsExisting = false;
};

Json environmentView(const Link& link) {
  return {{"environmentId", link.environmentId},
          {"label", link.label},
          {"access", link.access},
          {"urls", link.urls},
          {"expiresAt", formatTime(link.expiresAt)}};
}

Task<Json> checkedView(Links& links, Link link) {
  const auto answer = co_await links.call(link, "t3_environment_read", Json::object(), {}, shortCall);
  Json view = environmentView(links.find(link.environmentId).value_or(link));
  view["status"] = answer                                                      ? "reachable"
                   : links.wasRefused(link) || link.expiresAt <= currentTime() ? "expired"
                                                                               : "unreachable";
  view["lastError"] = answer ? Json() : Json(answer.error().message);
  co_return view;
}

Task<bool> endThere(Links& links, Link link) {
  const auto answer = co_await links.call(link, "link_end", Json::object(), {}, shortCall);
  co_return answer || links.wasRefused(link);
}

/// The key whose fingerprint follows the dot in a pairing code, if it has one.
Result<std::optional<std::string>> pinInCode(std::string_view code) {
  const std::size_t dot = code.find('.');
  if (dot == std::string_view::npos) {
    return std::nullopt;
  }
  auto pin = net::pinOf(trim(code.substr(dot + 1)));
  if (!pin) {
    return invalid("The fingerprint after the pairing code's dot is damaged. Copy the whole code again.");
  }
  return pin;
}

Reply makeLink(Services& services, LinkOrder order) {
  T3_CO_TRY(checkLinksEnabled(services.engine));
  Links& links = *services.links;
  T3_CO_LET(pin, pinInCode(order.pairingCode));
  std::vector<std::string> urls;
  for (const std::string& address : order.addresses) {
    T3_CO_LET(origin, remote::originOf(address));
    // Such a daemon takes plain HTTP only on loopback, where an SSH tunnel ends.
    if (pin && origin.starts_with("http://") && !net::isLoopback(config::hostOf(origin))) {
      origin.replace(0, origin.find(':'), "https");
    }
    if (order.certificate && !origin.starts_with("https://")) {
      co_return invalid("A certificate is for https, and {} is not. Change the address, or leave it out.",
                        origin);
    }
    if (std::ranges::count(urls, origin) == 0) {
      urls.push_back(std::move(origin));
    }
  }
  if (!order.certificate) {
    order.certificate = std::move(pin);
  }
  T3_CO_LET(met,
            co_await links.limited(remote::meet(services.engine.loop().http(), urls, order.certificate)));
  const remote::LinkRequest request{order.pairingCode, order.access, ownMachine(services)};
  if (met.environmentId == request.from.environmentId) {
    co_return invalid("{} is this machine itself, or a copy of its data. Give another's address.",
                      met.urls.front());
  }
  if (order.expectedId.value_or(met.environmentId) != met.environmentId) {
    co_return invalid("{} is not the environment that was asked for, so the code was not sent.",
                      met.urls.front());
  }
  const auto old = links.find(met.environmentId);
  if (old && order.keepsExisting) {
    if (Json view = co_await checkedView(links, *old); view["status"] == "reachable") {
      view["created"] = false;
      co_return view;
    }
  }
  T3_CO_LET(link, co_await links.limited(remote::pair(services.engine.loop().http(), met, request)));
  link.label = order.label ? oneLine(*order.label) : old ? old->label : link.label;
  T3_CO_TRY(co_await links.put(link.environmentId, link));
  services.follower->relink(link.environmentId);
  if (old) {
    Link ended = link;
    ended.token = old->token;
    co_await endThere(links, std::move(ended));
  }
  Json view = environmentView(link);
  view.update({{"status", "reachable"}, {"lastError", nullptr}, {"created", true}});
  co_return view;
}

Reply connect(Call& call) {
  LinkOrder order{.addresses = call.get<std::vector<std::string>>("urls").value(),
                  .certificate = call.get<std::string>("certificate"),
                  .pairingCode = call.text("pairingCode"),
                  .access = call.get<std::string>("access").value_or(std::string(usualAccess)),
                  .label = call.get<std::string>("label"),
                  .keepsExisting = call.flag("keepExisting")};
  co_return co_await makeLink(call.services, std::move(order));
}

Reply environmentList(Call& call) {
  T3_CO_TRY(call.caller.ceiling ? checkLinksEnabled(call.engine) : Result<>());
  T3_CO_LET(links, call.caller.linkOrigin ? std::vector<Link>{} : call.services.links->all());
  std::vector<Task<Json>> checks;
  checks.reserve(links.size());
  for (Link& link : links) {
    checks.push_back(checkedView(*call.services.links, std::move(link)));
  }
  Json views = co_await gather(std::move(checks));
  co_return Json{
      {"environmentId", call.engine.environmentId()},
      {"enabled", call.engine.settings()->linkedEnvironmentsEnabled},
      {"links", std::move(views)},
      {"notListed", "A machine that is not listed cannot be used. Ask for it with t3_environment_link."}};
}

Reply environmentUnlink(Call& call) {
  T3_CO_TRY(call.caller.ceiling ? checkMayReach(call) : Result<>());
  Links& links = *call.services.links;
  T3_CO_TRY(links.all());
  const auto link = links.find(call.text("environmentId"));
  if (!link) {
    T3_CO_TRY(link.error().code == ErrorCode::TargetRequired ? Result<>(std::unexpected(link.error()))
                                                             : Result<>());
    co_return Json{{"environmentId", call.text("environmentId")}, {"removed", false}, {"endedThere", false}};
  }
  T3_CO_TRY(co_await links.put(link->environmentId, std::nullopt));
  call.services.follower->relink(link->environmentId);
  const bool ended = co_await endThere(links, *link);
  co_return Json{{"environmentId", link->environmentId}, {"removed", true}, {"endedThere", ended}};
}

Result<SecretPrompt> promptFor(const Call& call) {
  LinkWish wish{call.get<std::string>("environmentId"), std::nullopt,
                call.get<std::string>("requestedAccess").value_or(std::string(usualAccess))};
  if (call.arguments.contains("url")) {
    T3_LET(origin, remote::originOf(call.text("url")));
    wish.url = std::move(origin);
  }
  SecretPrompt prompt{
      .label = "A pairing code, to link another machine",
      .reason = oneLine(fmt::format(
          "The agent asks for a link to {} with the access {}. `t3 pair` there gives a code. {} {}",
          wish.url.value_or("a machine"), wish.access, call.text("hint"), call.text("reason"))),
      .fields = {"pairing code"}};
  if (!wish.url) {
    prompt.fields.insert(prompt.fields.begin(), "address");
  }
  prompt.link = std::move(wish);
  return prompt;
}

std::optional<Link> existingLink(Links& links, const LinkWish& wish, std::string_view answer) {
  for (const Link& link : links.all().value_or(std::vector<Link>{})) {
    if (answer.contains(link.environmentId) ||
        (!links.wasRefused(link) &&
         (wish.environmentId == link.environmentId || std::ranges::count(link.urls, wish.url) > 0))) {
      return link;
    }
  }
  return std::nullopt;
}

Reply askForLink(Call& call) {
  T3_CO_TRY(checkMayReach(call));
  T3_CO_LET(prompt, promptFor(call));
  const ThreadId threadId = call.caller.threadId.value_or(ThreadId{});
  const RequestId id{call.key() ? derivedId(call.key()->value) : randomUuid()};
  T3_CO_LET(earlier, store::secretRequest(call.engine.lookup(), threadId, id));
  const Response response = earlier ? earlier->response.value_or(Response{}) : Response{};
  if (const auto link = existingLink(*call.services.links, *prompt.link, response.feedback)) {
    co_return Json{{"status", "linked"},
                   {"environmentId", link->environmentId},
                   {"label", link->label},
                   {"access", link->access}};
  }
  if (!call.caller.threadId) {
    co_return Json{
        {"status", "failed"},
        {"message",
         "Only an agent in a thread can put the question. Ask the user to run `t3 environment link`."}};
  }
  if (earlier && earlier->status != RequestStatus::Pending) {
    co_return Json{
        {"status", earlier->response && response.decision >= Decision::Decline ? "declined" : "cancelled"}};
  }
  if (!earlier) {
    engine::Command command = call.command(threadId);
    command.inputs.emplace_back(AskSecret{id, std::move(prompt)});
    T3_CO_TRY(co_await call.engine.dispatch(std::move(command)));
  }
  T3_CO_LET(request, store::secretRequest(call.engine.lookup(), threadId, id));
  co_return Json{{"status", "pending"}, {"turnItemId", itemId(threadId, request.value().itemOrdinal)}};
}

Json access() {
  return schema::choice(auth::accessNames());
}

} // namespace

Task<Result<Input>> grantLink(const Call& call, RequestId id, SecretPrompt prompt) {
  const auto answers = call.get<std::vector<std::string>>("answers").value_or(std::vector<std::string>{});
  if (answers.size() != prompt.fields.size()) {
    co_return invalid("{} asks for {}. Answer it with that, or deny it.", id.value,
                      prompt.fields.size() == 1 ? "a pairing code" : "an address and a pairing code");
  }
  const LinkWish& wish = prompt.link.value();
  LinkOrder order{.pairingCode = answers.back(), .access = wish.access, .expectedId = wish.environmentId};
  order.addresses.push_back(wish.url.value_or(answers.front()));
  T3_CO_LET(link, co_await makeLink(call.services, std::move(order)));
  co_return Respond{
      std::move(id),
      {Decision::Accept, fmt::format("{} has the environmentId {}, and the access is {}.",
                                     textAt(link, "label"), textAt(link, "environmentId"), wish.access)},
      true};
}

Json machineResultSchema(std::string_view operation) {
  const Json text = schema::anyText();
  const Json flag = schema::boolean();
  const Json anyObject = Shape().done();
  if (operation == "t3_environment_links") {
    const Json link = Shape()
                          .has(text, {"environmentId", "label", "access", "expiresAt"})
                          .has(schema::array(text), {"urls"})
                          .has(schema::choice({"reachable", "unreachable", "expired"}), {"status"})
                          .hasOrNull(text, {"lastError"})
                          .done();
    return Shape()
        .has(text, {"environmentId", "notListed"})
        .has(flag, {"enabled"})
        .has(schema::array(link), {"links"})
        .done();
  }
  if (operation == "t3_environment_link") {
    return Shape()
        .has(schema::choice({"pending", "linked", "declined", "cancelled", "failed"}), {"status"})
        .mayHave(text, {"turnItemId", "environmentId", "label", "access", "message"})
        .done();
  }
  if (operation == "t3_environment_unlink") {
    return Shape().has(text, {"environmentId"}).has(flag, {"removed", "endedThere"}).done();
  }
  if (operation == "t3_environment_read") {
    return Shape()
        .has(text, {"environmentId", "label", "serverVersion"})
        .has(anyObject, {"platform", "preferences"})
        .done();
  }
  return nullptr;
}

Operations environmentOperations() {
  using namespace schema;
  return {
      {"environment_link", "Links this machine to another, with a pairing code that was made there.",
       Right::Operate,
       [] {
         return object(
             {required("urls", array(text(2000), 1, 8), "Its addresses, in the order to try them."),
              required("pairingCode", text(256)),
              optional("access", access(),
                       "The most that work from here may do there: approval-required by default."),
              optional("certificate", text(65536), "In PEM: the only one to accept, if it signed its own."),
              optional("label", text(80), "Its host name by default."),
              optional("keepExisting", boolean(), "Leave a working link to it as it is.")});
       },
       connect},
      {"t3_environment_links", "Lists the linked machines, whose ids other tools take as environmentId.",
       Right::Read, noArguments, environmentList},
      {"t3_environment_link",
       "Asks the user to link another machine. The answer comes as a message, so end your turn. Never ask "
       "for a pairing code in chat.",
       Right::Operate,
       [] {
         return object(
             {optional("environmentId", text(256)), optional("url", text(2000)),
              optional("hint", text(200), "Which machine you mean."), optional("reason", text(2000)),
              optional("requestedAccess", access(), "approval-required by default."), clientRequestId()});
       },
       askForLink},
      {"t3_environment_unlink", "Ends the link to a machine. Its open tasks fail here, and go on there.",
       Right::Operate, [] { return object({required("environmentId", text(256))}); }, environmentUnlink},
  };
}

} // namespace t3::ops
