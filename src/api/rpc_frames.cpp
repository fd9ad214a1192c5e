#include "rpc_frames.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace t3::api::frames {
namespace {

std::string failure(std::string_view id, const Json& cause) {
  return fmt::format(R"({{"_tag":"Exit","requestId":{},"exit":{{"_tag":"Failure","cause":[{}]}}}})", id,
                     dumpJson(cause));
}

} // namespace

std::string chunkStart(std::string_view id) {
  return fmt::format(R"({{"_tag":"Chunk","requestId":{},"values":[)", id);
}

std::string successStart(std::string_view id) {
  return fmt::format(R"({{"_tag":"Exit","requestId":{},"exit":{{"_tag":"Success","value":)", id);
}

std::string die(std::string_view id, std::string_view defect) {
  return failure(id, {{"_tag", "Die"}, {"defect", defect}});
}

std::string failed(std::string_view id, const Json& error) {
  return failure(id, {{"_tag", "Fail"}, {"error", error}});
}

std::string interrupted(std::string_view id) {
  return failure(id, {{"_tag", "Interrupt"}, {"fiberId", nullptr}});
}

std::string defect(std::string_view text) {
  return dumpJson({{"_tag", "Defect"}, {"defect", text}});
}

} // namespace t3::api::frames
