#include "doors.hpp"
#include "outbox.hpp"
#include "protocol_http.hpp"
#include "rpc_frames.hpp"

#include "t3/base/contained.hpp"
#include "t3/base/text.hpp"
#include "t3/t3compat/failures.hpp"
#include "t3/t3compat/methods.hpp"

#include <nlohmann/json.hpp>

namespace t3::api {
namespace {

constexpr std::size_t maxOpenRequests = 1024;
constexpr std::size_t maxIdBytes = 256;
constexpr std::uint16_t policyViolation = 1008;

const ops::Handler* findMethod(const ops::Table& table, std::string_view tag) {
  constexpr std::string_view prefix = "t3d.";
  if (const ops::Handler* method = table.find(tag);
      method != nullptr && method->form != contract::Form::Tool) {
    return method;
  }
  const ops::Handler* tool = tag.starts_with(prefix) ? table.find(tag.substr(prefix.size())) : nullptr;
  return tool != nullptr && tool->form == contract::Form::Tool ? tool : nullptr;
}

/// As JSON text, since `0` and `"0"` are different ids.
std::optional<std::string> idAt(const Json& frame, std::string_view key) {
  const Json& id = member(frame, key);
  return id.is_number() || (id.is_string() && textAt(frame, key).size() <= maxIdBytes)
             ? std::optional(dumpJson(id))
             : std::nullopt;
}

/// A frame of a message, or as much of one as could be read and why it is refused.
struct IncomingFrame {
  Json frame;
  std::optional<std::string> refusal;
};

bool nestsPast(const Json& value, int levels) {
  return value.is_structured() &&
         (levels == 0 || std::any_of(value.begin(), value.end(),
                                     [&](const Json& inner) { return nestsPast(inner, levels - 1); }));
}

// A Defect fails all of a client's requests, so one that is too large is failed by itself if its id can be
// read. The other frames of a message that nests too deeply go on: cutting off the deepest levels leaves them
// as they were.
std::vector<IncomingFrame> framesOfMessage(std::string_view text) {
  auto parsed = parseJson(text);
  if (!parsed && (parsed.error().code != ErrorCode::TooLarge || hasMoreJsonValues(text, maxJsonValues))) {
    const bool isOneFrame = parsed.error().code == ErrorCode::TooLarge && trim(text).starts_with('{');
    return {IncomingFrame{isOneFrame ? parseOuterJson(text, 1) : Json(), parsed.error().message}};
  }
  Json all = parsed ? std::move(*parsed) : parseOuterJson(text, maxJsonDepth - 1);
  std::vector<IncomingFrame> incoming;
  const auto add = [&](Json& frame) {
    const bool isCut = !parsed && (!frame.is_object() || nestsPast(frame, maxJsonDepth - 2));
    incoming.emplace_back(std::move(frame), isCut ? std::optional(parsed.error().message) : std::nullopt);
  };
  if (all.is_array()) {
    std::for_each(all.begin(), all.end(), add);
  } else {
    add(all);
  }
  return incoming;
}

/// One client's socket: takes its requests to operations, and their results back.
class RpcConnection final : public net::WebSocketListener,
                            public std::enable_shared_from_this<RpcConnection> {
public:
  RpcConnection(ops::Services& services, auth::Caller caller)
      : services_(services), caller_(std::move(caller)), expiry_(services.engine.loop()) {}

  void start(std::shared_ptr<net::WebSocket> socket) {
    outbox_ = std::make_shared<Outbox>(std::move(socket));
    presence_.emplace(services_.authority, caller_.id, [this] { expel(); });
    watchExpiry();
  }

  void onMessage(std::string text) override {
    if (!services_.authority.use(caller_.id)) {
      expel();
      return;
    }
    if (text.size() <= shortJsonBytes) {
      onFrames(framesOfMessage(text));
      return;
    }
    outbox_->holdReading(true);
    spawn(contained("A long message", readLongMessage(std::move(text))),
          [self = shared_from_this()](const Result<>& read) {
            if (!read) {
              self->outbox_->send({frames::defect(read.error().message)});
            }
            self->outbox_->holdReading(false);
          });
  }

  void onClose() override {
    presence_.reset();
    expiry_.cancel();
    outbox_->close(policyViolation, "");
    while (!open_.empty()) {
      cancel(open_.begin()->first);
    }
  }

private:
  struct Request {
    std::string id;
    bool cancelled = false;
    std::shared_ptr<ops::Stream> stream;
    /// Set while a chunk waits for its Ack.
    Callback<bool> onAck;
  };

  void expel() { outbox_->close(policyViolation, "The session was revoked, or has expired. Pair again."); }

  void watchExpiry() {
    const auto session = services_.authority.peek(caller_.id);
    if (!session) {
      expel();
    } else if (session->expiresAt) {
      expiry_.set(*session->expiresAt - currentTime() + Duration(1), [this] { watchExpiry(); });
    }
  }

  Async<Result<>> readLongMessage(std::string text) {
    const auto parse = [&]() -> Result<std::vector<IncomingFrame>> {
      return framesOfMessage(std::exchange(text, {}));
    };
    T3_CO_LET(incoming, co_await services_.engine.loop().offload(engine::Pool::Reads, {}, parse));
    // The socket may have closed meanwhile, or its session been revoked.
    if (presence_ && services_.authority.peek(caller_.id)) {
      onFrames(std::move(incoming));
    }
    co_return Result<>();
  }

  void onFrames(std::vector<IncomingFrame> incoming) {
    for (auto& [frame, refusal] : incoming) {
      if (!refusal) {
        onFrame(frame);
      } else if (const auto id = idAt(frame, "id"); id && textAt(frame, "_tag") == "Request") {
        outbox_->send({frames::die(*id, *refusal)});
      } else {
        outbox_->send({frames::defect(*refusal)});
      }
    }
  }

  void onFrame(Json& frame) {
    const std::string& tag = textAt(frame, "_tag");
    const auto id = idAt(frame, tag == "Request" ? "id" : "requestId");
    const auto found = id ? open_.find(*id) : open_.end();
    if (tag == "Ping") {
      outbox_->sendFirst(std::string(frames::pong));
    } else if (tag == "Request" && id) {
      onRequest(*id, frame);
    } else if (tag == "Ack") {
      if (found != open_.end() && found->second->onAck) {
        std::exchange(found->second->onAck, nullptr)(true);
      }
    } else if (tag == "Interrupt") {
      if (found != open_.end()) {
        cancel(*id);
        outbox_->send({frames::interrupted(*id)});
      }
    } else if (tag == "Eof") {
      ended_ = true;
    } else {
      outbox_->send({frames::defect(
          "A frame is an object whose _tag is Request (with an id), Ack, Interrupt, Ping or Eof.")});
    }
    finishIfEnded();
  }

  void onRequest(const std::string& id, Json& frame) {
    cancel(id);
    const std::string& tag = textAt(frame, "tag");
    const ops::Handler* method = findMethod(services_.table, tag);
    if (!method && !t3compat::isSilentStream(tag)) {
      const auto lacked = t3compat::lackedMethodFailure(tag, member(frame, "payload"));
      outbox_->send({lacked ? frames::failed(id, *lacked)
                            : frames::die(id, fmt::format("Unknown request tag: {}", ellipsize(tag, 80)))});
    } else if (std::max(open_.size(), running_) >= maxOpenRequests) {
      outbox_->send({frames::die(
          id, fmt::format("{} requests are open on this socket, the limit. Wait for some to end.",
                          maxOpenRequests))});
    } else if (const auto request = open_[id] = std::make_shared<Request>(id); method) {
      Json& payload = frame["payload"];
      ++running_;
      spawn(serve(request, *method, payload.is_null() ? Json::object() : std::move(payload)),
            [self = shared_from_this()](bool) { --self->running_; });
    }
  }

  /// Ends a request with no further frame. A command that has begun is still carried out.
  void cancel(const std::string& id) {
    const auto found = open_.find(id);
    if (found == open_.end()) {
      return;
    }
    const std::shared_ptr<Request> request = std::move(found->second);
    open_.erase(found);
    request->cancelled = true;
    if (request->onAck) {
      std::exchange(request->onAck, nullptr)(true);
    } else if (const auto stream = request->stream) {
      stream->cancel();
    }
  }

  Async<bool> serve(std::shared_ptr<Request> request, const ops::Handler& method, Json payload) {
    const t3compat::MethodFailure failure(method, caller_, payload);
    auto answer = method.form <= contract::Form::Method ? call(*request, method, std::move(payload))
                                                        : follow(*request, method, std::move(payload));
    auto last = co_await contained(method.name, std::move(answer));
    if (!request->cancelled) {
      open_.erase(request->id);
      if (last) {
        outbox_->send(std::move(*last));
      } else if (const auto declared = failure.of(last.error())) {
        outbox_->send({frames::failed(request->id, *declared)});
      } else {
        outbox_->send({frames::die(request->id, last.error().message)});
      }
      finishIfEnded();
    }
    co_return true;
  }

  Async<Result<Outbox::Message>> call(const Request& request, const ops::Handler& method, Json payload) {
    T3_CO_LET(result, co_await ops::call(services_, caller_, method, std::move(payload)));
    co_return Outbox::Message{frames::successStart(request.id) + dumpJson(result), nullptr,
                              std::string(frames::successEnding)};
  }

  /// Sends a stream's chunks, each after the Ack of the one before, and gives the request's Exit.
  Async<Result<Outbox::Message>> follow(Request& request, const ops::Handler& method, Json payload) {
    T3_CO_LET(stream, ops::open(services_, caller_, method, std::move(payload), backlog_));
    request.stream = stream;
    while (!request.cancelled) {
      T3_CO_LET(piece, co_await stream->next());
      if (!piece || request.cancelled) {
        break;
      }
      const auto rest = piece->last ? nullptr : stream;
      if (method.form == contract::Form::Document) {
        co_return Outbox::Message{frames::successStart(request.id) + piece->text, rest,
                                  std::string(frames::successEnding)};
      }
      // An Ack counts only once its chunk is written, so Acks sent blindly gain a client nothing.
      bool acked = false;
      request.onAck = [&acked](bool) { acked = true; };
      Outbox::Message chunk{frames::chunkStart(request.id) + std::exchange(piece->text, {}), rest,
                            std::string(frames::chunkEnding)};
      if (!co_await outbox_->sendAndWait(std::move(chunk))) {
        request.onAck = nullptr;
        break;
      }
      if (!acked) {
        co_await Completion<bool>([&](Callback<bool> done) { request.onAck = std::move(done); });
      }
    }
    co_return Outbox::Message{frames::successStart(request.id) + "null", nullptr,
                              std::string(frames::successEnding)};
  }

  void finishIfEnded() {
    if (ended_ && open_.empty()) {
      outbox_->finish();
    }
  }

  ops::Services& services_;
  auth::Caller caller_;
  std::shared_ptr<Outbox> outbox_;
  std::optional<auth::Authority::Connection> presence_;
  engine::Timer expiry_;
  ops::Backlog backlog_ = std::make_shared<std::size_t>(0);
  std::map<std::string, std::shared_ptr<Request>> open_;
  /// Also those that were cancelled and have not ended yet.
  std::size_t running_ = 0;
  bool ended_ = false;
};

} // namespace

Handled upgradeSocket(const HttpExchange& http, std::string_view) {
  const Pairs& query = http.request().query;
  if (valueOf(query, "orchestrationProtocol") != "2") {
    respondWrongVersion(http, "Connect to /ws?orchestrationProtocol=2, with a client that does too.");
    co_return Result<>();
  }
  const auto session = authenticate(http, Door::Socket);
  if (!session) {
    respondProtocolError(http, session.error(), valueOf(query, "wsTicket") ? "invalid_credential" : "");
    co_return Result<>();
  }
  if (!http.exchange->wantsWebSocket()) {
    co_return invalid("/ws is a WebSocket. Connect with a WebSocket client.");
  }
  const auto connection = std::make_shared<RpcConnection>(http.services, session->caller);
  connection->start(http.exchange->upgrade(connection));
  co_return Result<>();
}

} // namespace t3::api
