#include "t3/base/log.hpp"

#include "t3/base/files.hpp"
#include "t3/base/text.hpp"

#include <fcntl.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <sys/stat.h>
#include <unistd.h>

#include <mutex>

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

constexpr off_t maxFileBytes = 4U << 20U;
constexpr int filesKept = 3;

std::mutex rotationMutex;
std::string rotatedFile;

/// Stderr itself is moved, so that what a crash prints lands in the current file too.
void rotateIfFull() {
  const std::scoped_lock lock(rotationMutex);
  struct stat status{};
  if (rotatedFile.empty() || fstat(STDERR_FILENO, &status) != 0 || status.st_size < maxFileBytes) {
    return;
  }
  const auto nameOfAge = [](int age) {
    return age == 0 ? rotatedFile : fmt::format("{}.{}", rotatedFile, age);
  };
  for (int age = filesKept; age > 0; --age) {
    rename(nameOfAge(age - 1).c_str(), nameOfAge(age).c_str());
  }
  if (const Descriptor fresh(
          open(rotatedFile.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, S_IRUSR | S_IWUSR));
      fresh) {
    dup2(fresh.get(), STDOUT_FILENO);
    dup2(fresh.get(), STDERR_FILENO);
  }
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

void rotate(const std::string& file) {
  struct stat named{};
  struct stat errors{};
  const std::scoped_lock lock(rotationMutex);
  if (stat(file.c_str(), &named) == 0 && fstat(STDERR_FILENO, &errors) == 0 &&
      named.st_dev == errors.st_dev && named.st_ino == errors.st_ino) {
    rotatedFile = file;
  }
}

void write(Level level, std::string_view message) {
  rotateIfFull();
  const std::string line = oneLine(message);
  logger().log(convert(level), spdlog::string_view_t(line));
}

} // namespace t3::log
