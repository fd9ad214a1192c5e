#include "json_rpc.hpp"

namespace t3::drivers::rpc {
namespace {

std::string toLine(const Writer& writer, Json message) {
  if (writer.withVersion) {
    message["jsonrpc"] = "2.0";
  }
  return dumpJson(message);
}

Json call(std::string_view method, Json params) {
  Json message = {{"method", method}};
  if (!params.is_null()) {
    message["params"] = std::move(params);
  }
  return message;
}

Json take(Json& object, std::string_view key) {
  const auto found = object.find(key);
  return found == object.end() ? Json() : std::move(*found);
}

} // namespace

std::string Writer::request(Json id, std::string_view method, Json params) const {
  Json message = call(method, std::move(params));
  message["id"] = std::move(id);
  return toLine(*this, std::move(message));
}

std::string Writer::notification(std::string_view method, Json params) const {
  return toLine(*this, call(method, std::move(params)));
}

std::string Writer::result(Json id, Json value) const {
  return toLine(*this, {{"id", std::move(id)}, {"result", std::move(value)}});
}

std::string Writer::error(Json id, int code, std::string_view message) const {
  return toLine(*this, {{"id", std::move(id)}, {"error", {{"code", code}, {"message", message}}}});
}

std::optional<Message> parse(std::string_view line) {
  // The engine has bounded the line.
  auto json = parseJson(line, anyJsonValues);
  if (!json || !json->is_object()) {
    return std::nullopt;
  }
  Message message{.id = take(*json, "id"), .method = textAt(*json, "method")};
  if (!message.method.empty()) {
    message.kind = message.id.is_null() ? Kind::Notification : Kind::Request;
    message.body = take(*json, "params");
  } else if (!member(*json, "error").is_null()) {
    message.kind = Kind::Error;
    message.body = take(*json, "error");
  } else if (json->contains("result")) {
    message.kind = Kind::Result;
    message.body = take(*json, "result");
  } else {
    return std::nullopt;
  }
  return message;
}

} // namespace t3::drivers::rpc
