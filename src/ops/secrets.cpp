#include "secrets.hpp"

#include "t3/base/hash.hpp"
#include "t3/base/random.hpp"
#include "t3/base/text.hpp"
#include "t3/store/automation.hpp"
#include "t3/workflows/schedules.hpp"
#include "t3/workflows/secret_files.hpp"

#include <set>

namespace t3::ops {
namespace {

constexpr std::string_view mask = "[redacted]";

Result<SecretPrompt> readPrompt(const RequestSecret::Args& args) {
  SecretPrompt prompt{oneLine(args.label), args.reason, args.url, args.placeholder, {}, args.value};
  if (prompt.url && !prompt.url->starts_with("https://") && !prompt.url->starts_with("http://")) {
    return invalid("url must start with https:// or http://. Give the page where the user finds the secret.");
  }
  std::set<std::string> files;
  for (const Json& field : encode(args.fields)) {
    const std::string name =
        oneLine(field.is_string() ? field.get<std::string>()
                                  : optionalTextAt(field, "name").value_or(textAt(field, "label")));
    if (name.empty() || name.size() > 100 || !files.insert(fileNameOf(name)).second) {
      return invalid("fields must be different names of 1 to 100 characters.");
    }
    prompt.fields.push_back(name);
  }
  if (prompt.fields.size() > 1 && (args.delivery != SecretDelivery::File || prompt.suggested)) {
    return invalid(
        "Several fields need delivery \"file\", and take no value. Or ask for one secret at a time.");
  }
  if (prompt.fields.empty()) {
    prompt.fields.emplace_back("secret");
  }
  return prompt;
}

/// A call that is repeated after a broken connection finds the request that the first one made.
RequestId requestIdFor(const Call& call, const ThreadState& state, const SecretPrompt& prompt) {
  if (const auto key = call.key()) {
    return {derivedId(key->value)};
  }
  for (const OpenItem& open : state.openItems) {
    const auto* asked = std::get_if<UserInputRequest>(&open.item.detail);
    if (asked != nullptr && asked->secret && encode(*asked->secret) == encode(prompt)) {
      return asked->requestId;
    }
  }
  return {randomUuid()};
}

Result<RequestSecret::Result> savedView(const Call& call, const RequestSecret::Args& args,
                                        const Request& request, const SecretPrompt& prompt) {
  RequestSecret::Result view{SecretStatus::Saved};
  if (args.delivery != SecretDelivery::File) {
    view.secretRef = SecretFiles::referenceTo(request.id);
    return view;
  }
  Path folder = call.services.secrets->folderOf(request.id);
  T3_LET(own, call.ownThread());
  if (own.thread.sandbox != Sandbox::None && own.control.agent) {
    // Of the data directory, a sandbox shows only its process's own folder.
    const Path shown =
        call.engine.layout().privateFolders() / own.control.agent->id.value / "given" / request.id.value;
    std::error_code problem;
    fs::rename(std::exchange(folder, shown), shown, problem);
  }
  if (!isFolder(folder)) {
    return invalid("That secret was given earlier, and is gone. Ask again with a new clientRequestId.");
  }
  if (prompt.fields.size() == 1) {
    view.file = (folder / fileNameOf(prompt.fields.front())).string();
  }
  if (args.fields) {
    view.files.emplace();
    for (const std::string& field : prompt.fields) {
      view.files->emplace(field, folder / fileNameOf(field));
    }
  }
  return view;
}

Reply<RequestSecret> requestSecret(Call& call, const RequestSecret::Args& args) {
  T3_CO_LET(own, call.ownThread());
  T3_CO_LET(prompt, readPrompt(args));
  const ThreadId& threadId = own.thread.id;
  const RequestId id = requestIdFor(call, *call.engine.liveThread(threadId), prompt);
  engine::CommitWaiter commits(call.engine.feed(), call.engine.loop(), threadId,
                               engine::CommitWaiter::Text::Ignored, Duration(args.timeoutMs));
  const auto waiting = call.beginWait();
  for (;;) {
    T3_CO_LET(request, store::secretRequest(call.engine.lookup(), threadId, id));
    if (!request) {
      engine::Command ask{.threadId = threadId,
                          .inputs = {AskSecret{id, prompt}},
                          .key = engine::IdempotencyKey{"secret " + id.value}};
      T3_CO_LET(accepted, co_await call.engine.dispatch(std::move(ask)));
      T3_CO_LET(made, store::secretRequest(call.engine.lookup(), threadId, id));
      if (accepted.repeated && !made) {
        co_return invalid("That clientRequestId was used long ago. Use a new one.");
      }
    } else if (request->status == RequestStatus::Resolved &&
               request->response.value().decision < Decision::Decline) {
      co_return savedView(call, args, *request, prompt);
    } else if (request->status != RequestStatus::Pending) {
      co_return RequestSecret::Result{request->status == RequestStatus::Resolved  ? SecretStatus::Declined
                                      : request->status == RequestStatus::Expired ? SecretStatus::TimedOut
                                                                                  : SecretStatus::Cancelled};
    } else if (!co_await commits.next()) {
      engine::Command expire{.threadId = threadId, .inputs = {ExpireSecret{id}}};
      T3_CO_TRY(co_await call.engine.dispatch(std::move(expire)));
    }
  }
}

void maskTokens(std::string& text) {
  constexpr std::size_t shortest = 40;
  constexpr std::string_view alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
  std::string masked;
  std::size_t done = 0;
  for (std::size_t at = 0; (at = text.find(hookTokenPrefix, done)) != std::string::npos;) {
    const std::size_t end = std::min(text.find_first_not_of(alphabet, at), text.size());
    masked.append(text, done, (end - at < shortest ? end : at) - done)
        .append(end - at < shortest ? "" : mask);
    done = end;
  }
  if (done > 0) {
    text = masked + text.substr(done);
  }
}

} // namespace

Async<Result<Input>> giveSecret(const Call& call, const InboxRespond::Args& args, RequestId id,
                                SecretPrompt prompt) {
  auto values = args.answers;
  if (args.action == InboxAction::Approve && prompt.suggested) {
    values = {*prompt.suggested};
  }
  const auto isUnfit = [](const std::string& value) {
    return trim(value).empty() || value.size() > maxSecretBytes;
  };
  if (values.size() != prompt.fields.size() || std::ranges::any_of(values, isUnfit)) {
    co_return invalid(
        "{} asks for {} secret value(s), each of up to 64 KiB. Answer it with that many, or deny it.",
        id.value, prompt.fields.size());
  }
  T3_CO_TRY(co_await call.services.secrets->give(id, std::move(prompt.fields), std::move(values)));
  co_return Respond{std::move(id), {Decision::Accept}, true};
}

void maskHookTokens(TurnItem& item) {
  maskTokens(item.text);
  if (auto* command = std::get_if<CommandExecution>(&item.detail)) {
    maskTokens(command->input);
  }
}

Handlers secretHandlers() {
  return {serve<RequestSecret, requestSecret>()};
}

} // namespace t3::ops
