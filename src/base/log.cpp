#include "t3/base/log.hpp"

#include "t3/base/text.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

namespace t3::log {
namespace {

spdlog::logger& logger() {
  static spdlog::logger instance = [] {
    spdlog::logger made("t3", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made.set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %l %v", spdlog::pattern_time_type::utc);
    return made;
  }();
  return instance;
}

spdlog::level::level_enum convert(Level level) {
  constexpr std::array levels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                              spdlog::level::err, spdlog::level::off};
  return levels.at(static_cast<std::size_t>(level));
}

} // namespace

void setLevel(Level level) {
  logger().set_level(convert(level));
}

void write(Level level, std::string_view message) {
  const std::string line = oneLine(message);
  logger().log(convert(level), spdlog::string_view_t(line));
}

} // namespace t3::log
