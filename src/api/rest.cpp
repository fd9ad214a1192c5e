#include "doors.hpp"

#include "t3/t3compat/methods.hpp"
#include "t3/workflows/rights.hpp"

#include <nlohmann/json.hpp>

namespace t3::api {
namespace {

Json jsonContent(Json schema) {
  return {{"application/json", {{"schema", std::move(schema)}}}};
}

Json describeOperation(const ops::Handler& operation) {
  const Json failure = {{"$ref", "#/components/schemas/Failure"}};
  return {{"operationId", operation.name},
          {"summary", operation.summary},
          {"x-t3d-scope", nameOf(scopeFor(operation.right))},
          {"requestBody", {{"content", jsonContent(operation.argumentSchema())}}},
          {"responses",
           {{"200", {{"description", "The result"}, {"content", jsonContent(operation.resultSchema())}}},
            {"default", {{"description", "A failure"}, {"content", jsonContent(failure)}}}}}};
}

/// "activeRuns" gives "t3d_active_runs".
std::string metricName(std::string_view key) {
  std::string name = "t3d_";
  for (const char letter : key) {
    name += letter >= 'A' && letter <= 'Z' ? std::string{'_', static_cast<char>(letter - 'A' + 'a')}
                                           : std::string{letter};
  }
  return name;
}

Result<auth::Caller> callerOf(const HttpExchange& http) {
  if (http.hasThreadToken()) {
    return workflows::threadCaller(http.services.engine, http.bearerToken().value_or(""));
  }
  T3_LET(session, http.authenticate());
  return session.caller;
}

} // namespace

Handled callOperation(const HttpExchange& http, std::string_view name) {
  T3_CO_LET(caller, callerOf(http));
  T3_CO_LET(arguments, co_await http.jsonBody());
  T3_CO_LET(result, co_await ops::call(http.services, http.listening(caller), percentDecode(name),
                                       std::move(arguments)));
  http.respondJson(result);
  co_return Result<>();
}

Handled serveOpenApi(const HttpExchange& http, std::string_view) {
  const Json text = {{"type", "string"}};
  Json document = {{"openapi", "3.1.0"}, {"info", {{"title", "t3d"}, {"version", T3_VERSION}}}};
  document["security"].push_back({{"bearer", Json::array()}});
  document["components"]["securitySchemes"]["bearer"] = {{"type", "http"}, {"scheme", "bearer"}};
  document["components"]["schemas"]["Failure"] = {{"type", "object"},
                                                  {"required", Json::array({"code", "message"})},
                                                  {"properties", {{"code", text}, {"message", text}}}};
  for (const ops::Handler& operation : http.services.table.all()) {
    if (operation.form == contract::Form::Tool) {
      document["paths"][fmt::format("/api/v1/{}", operation.name)]["post"] = describeOperation(operation);
    } else {
      document["x-t3d-socket-methods"].push_back(operation.name);
      document["x-t3d-socket-arguments"][std::string(operation.name)] = operation.argumentSchema();
    }
  }
  document["x-t3d-socket-commands"] = t3compat::commandSchemas();
  http.respondJson(document);
  co_return Result<>();
}

Handled serveMetrics(const HttpExchange& http, std::string_view) {
  T3_CO_LET(session, http.authenticate());
  T3_CO_LET(figures, co_await ops::call(http.services, session.caller, "server_metrics", Json::object()));
  std::string text;
  for (const auto& [key, value] : figures.items()) {
    text += fmt::format("# TYPE {0} gauge\n{0} {1}\n", metricName(key), dumpJson(value));
  }
  http.respond({200, {{"content-type", "text/plain; version=0.0.4; charset=utf-8"}}, std::move(text)});
  co_return Result<>();
}

} // namespace t3::api
