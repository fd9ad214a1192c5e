#include "doors.hpp"

#include "t3/contract/open_api.hpp"
#include "t3/t3compat/methods.hpp"

#include <nlohmann/json.hpp>

namespace t3::api {
namespace {

/// "activeRuns" gives "t3d_active_runs".
std::string metricName(std::string_view key) {
  std::string name = "t3d_";
  for (const char letter : key) {
    name += letter >= 'A' && letter <= 'Z' ? std::string{'_', static_cast<char>(letter - 'A' + 'a')}
                                           : std::string{letter};
  }
  return name;
}

} // namespace

Handled callOperation(const HttpExchange& http, std::string_view name) {
  T3_CO_LET(session, authenticate(http, Door::Rest));
  T3_CO_LET(arguments, co_await http.jsonBody());
  T3_CO_LET(result, co_await ops::call(http.services, http.listening(session.caller), percentDecode(name),
                                       std::move(arguments)));
  http.respondJson(result);
  co_return Result<>();
}

Handled serveOpenApi(const HttpExchange& http, std::string_view) {
  contract::Operations operations;
  for (const ops::Handler& operation : http.services.table.all()) {
    operations.push_back(&operation);
  }
  Json document = openApiDocument(operations, valueOf(http.request().query, "titles").has_value());
  document["x-t3d-socket-commands"] = t3compat::commandSchemas();
  http.respondJson(document);
  co_return Result<>();
}

Handled serveMetrics(const HttpExchange& http, std::string_view) {
  T3_CO_LET(session, authenticate(http));
  T3_CO_LET(figures, co_await ops::call(http.services, session.caller, "server_metrics", Json::object()));
  std::string text;
  for (const auto& [key, value] : figures.items()) {
    text += fmt::format("# TYPE {0} gauge\n{0} {1}\n", metricName(key), dumpJson(value));
  }
  http.respond({200, {{"content-type", "text/plain; version=0.0.4; charset=utf-8"}}, std::move(text)});
  co_return Result<>();
}

} // namespace t3::api
