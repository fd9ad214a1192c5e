#include "t3/contract/open_api.hpp"

namespace t3::contract {
namespace {

Json jsonContent(Json schema) {
  return {{"application/json", {{"schema", std::move(schema)}}}};
}

Json describeRoute(const Operation& operation, Json arguments, Json result) {
  const Json failure = {{"$ref", "#/components/schemas/Failure"}};
  return {{"operationId", operation.name},
          {"summary", operation.summary},
          {"x-t3d-scope", nameOf(scopeFor(operation.right))},
          {"requestBody", {{"content", jsonContent(std::move(arguments))}}},
          {"responses",
           {{"200", {{"description", "The result"}, {"content", jsonContent(std::move(result))}}},
            {"default", {{"description", "A failure"}, {"content", jsonContent(failure)}}}}}};
}

} // namespace

Json openApiDocument(const Operations& operations, bool withTitles) {
  const Json text = {{"type", "string"}};
  Json document = {{"openapi", "3.1.0"}, {"info", {{"title", "t3d"}, {"version", T3_VERSION}}}};
  document["security"].push_back({{"bearer", Json::array()}});
  document["components"]["securitySchemes"]["bearer"] = {{"type", "http"}, {"scheme", "bearer"}};
  document["components"]["schemas"]["Failure"] = {{"type", "object"},
                                                  {"required", Json::array({"code", "message"})},
                                                  {"properties", {{"code", text}, {"message", text}}}};
  for (const Operation* operation : operations) {
    Json arguments = operation->makeArgumentSchema(withTitles);
    Json result = operation->resultSchema(withTitles);
    if (operation->form == Form::Tool) {
      document["paths"][fmt::format("/api/v1/{}", operation->name)]["post"] =
          describeRoute(*operation, std::move(arguments), std::move(result));
    } else {
      document["x-t3d-socket-methods"].push_back(operation->name);
      document["x-t3d-socket-arguments"][operation->name] = std::move(arguments);
      document["x-t3d-socket-results"][operation->name] = std::move(result);
    }
  }
  return document;
}

} // namespace t3::contract
