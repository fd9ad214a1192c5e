#include "in_memory/daemon.hpp"

#include "t3/contract/validation.hpp"

namespace t3::ops {
namespace {

using test::InMemory;

/// Values at the edges of what a schema allows.
std::vector<Json> samplesOf(const Json& schema) {
  const Json type = member(schema, "type").is_array() ? schema["type"][0] : member(schema, "type");
  if (schema.contains("enum")) {
    return schema["enum"];
  }
  if (type == "integer") {
    return {schema.value("minimum", INT64_MIN), schema.value("maximum", UINT64_MAX),
            schema.value("maximum", INT64_MAX)};
  }
  if (type == "array") {
    return {Json::array({samplesOf(schema["items"]).front()})};
  }
  if (type == "object") {
    Json least = Json::object();
    for (const Json& name : arrayAt(schema, "required")) {
      least[name] = samplesOf(schema["properties"][name]).front();
    }
    std::vector<Json> samples{least};
    for (const auto& [name, property] : member(schema, "properties").items()) {
      for (const Json& value : samplesOf(property)) {
        samples.push_back(least);
        samples.back()[name] = value;
      }
    }
    return samples;
  }
  return {type == "boolean" ? Json(true) : Json(std::string(schema.value("minLength", 1), 'x'))};
}

TEST_CASE_METHOD(InMemory,
                 "Arguments that fit the schema give a result that fits its own, or a plain refusal") {
  int answered = 0;
  for (const Handler& operation : services->table.all()) {
    const Json& properties = operation.argumentSchema()["properties"];
    project =
        textAt(call("t3_thread_launch", {{"projectPath", folder.path()}, {"title", "Title"}}), "projectId");
    const core::ThreadId thread = launch();
    for (Json arguments :
         operation.run != nullptr ? samplesOf(operation.argumentSchema()) : std::vector<Json>()) {
      for (const auto& [name, value] :
           {std::pair<const char*, Json>{"threadId", thread.value}, {"projectId", project}}) {
        if (properties.contains(name)) {
          arguments[name] = value;
        }
      }
      if (properties.contains("timeoutMs")) {
        arguments["timeoutMs"] = properties["timeoutMs"].value("minimum", 1);
      }
      // A child process checks it, and this program is not t3.
      arguments.erase("outputSchema");
      CAPTURE(operation.name, dumpJson(arguments));
      const auto result = attempt(operation.name, arguments);
      if (!result) {
        CAPTURE(result.error().message);
        CHECK(result.error().code != ErrorCode::Internal);
      } else if (!result->is_null()) {
        CHECK(contract::firstMismatch(operation.resultSchema(), &*result).value_or("").empty());
        ++answered;
      }
    }
  }
  CHECK(answered > 200);
}

TEST_CASE_METHOD(InMemory, "A default and a ceiling are declared once, for the schema and the handler") {
  const Json& limit = services->table.find("t3_thread_list")->argumentSchema()["properties"]["limit"];
  CHECK(limit["description"] == "10 by default, 100 at most.");
  for (int count = 0; count < 101; ++count) {
    launch();
  }
  CHECK(call("t3_thread_list", {{"projectId", project}})["threads"].size() == 10);
  CHECK(call("t3_thread_list", {{"projectId", project}, {"limit", INT64_MAX}})["threads"].size() == 100);
}

TEST_CASE_METHOD(InMemory, "Null clears a value that can be cleared, and absence leaves it") {
  const auto modelAfter = [&](Json change) {
    change["projectId"] = project;
    return call("t3_project_update", change)["defaultModelSelection"];
  };
  CHECK(modelAfter({{"defaultModelSelection", {{"instanceId", "fake"}, {"model", "m"}}}})["model"] == "m");
  CHECK(modelAfter({{"title", "New"}, {"scripts", nullptr}})["model"] == "m");
  CHECK(modelAfter({{"defaultModelSelection", nullptr}}).is_null());
}

} // namespace
} // namespace t3::ops
