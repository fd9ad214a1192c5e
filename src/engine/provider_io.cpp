#include "provider_io.hpp"

#include "line_splitter.hpp"

#include "t3/base/abridged_json.hpp"
#include "t3/base/json.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

namespace t3::engine {
namespace {

constexpr Duration inquiryLimit = std::chrono::seconds(40);
constexpr std::size_t maxFilesSeen = 200'000;
/// A page of a long conversation has more than a line of a turn may.
constexpr std::size_t maxAnswerValues = 1'000'000;

class SessionDialogue final : public drivers::Dialogue {
public:
  explicit SessionDialogue(std::unique_ptr<process::Session> session) : session_(std::move(session)) {}

  Result<> send(std::string_view line) override { return session_->send(line); }
  Result<std::string> receive() override {
    T3_LET(line, session_->receive());
    // To abridge it would lose messages of an import unseen.
    if (hasMoreJsonValues(line, maxAnswerValues)) {
      return fail(ErrorCode::TooLarge,
                  "The agent's answer has more than {} values, which is too many to read.", maxAnswerValues);
    }
    return std::move(line);
  }

private:
  std::unique_ptr<process::Session> session_;
};

class SystemIo final : public drivers::ProviderIo {
public:
  SystemIo(std::shared_ptr<const Providers> providers, Provider provider, Path folder, QuerySetting setting)
      : providers_(std::move(providers)), provider_(std::move(provider)), folder_(std::move(folder)),
        setting_(std::move(setting)) {}

  Result<std::string> run(const drivers::Program& program) override {
    T3_LET(command, providers_->locate(provider_, program, folder_, setting_.variables));
    T3_LET(finished, process::run(setting_.prepare(command), {.timeout = timeLeft()}));
    if (finished.timedOut) {
      return fail(ErrorCode::ProviderUnavailable,
                  "{} did not answer in time. Check that it runs in a terminal.", command.argv.front());
    }
    return std::move(finished.output);
  }

  Result<std::unique_ptr<drivers::Dialogue>> talk(const drivers::Program& program,
                                                  const std::optional<Path>& cwd) override {
    T3_LET(command, providers_->locate(provider_, program, cwd.value_or(folder_), setting_.variables));
    T3_LET(session, process::Session::start(setting_.prepare(command), timeLeft()));
    return std::make_unique<SessionDialogue>(std::move(session));
  }

  std::vector<drivers::FileEntry> findFiles(const Path& folder, std::string_view ending, int depth) override {
    std::vector<drivers::FileEntry> found;
    std::error_code problem;
    // People link folders of commands and skills. A linked folder of transcripts would only repeat them.
    const auto links = ending.ends_with(".jsonl") ? fs::directory_options::none
                                                  : fs::directory_options::follow_directory_symlink;
    fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied | links,
                                           problem);
    for (std::size_t seen = 0; !problem && entry != end(entry) && seen < maxFilesSeen;
         entry.increment(problem), ++seen) {
      // A broken link must not end the walk.
      if (std::error_code broken; entry.depth() >= depth || !entry->is_directory(broken)) {
        entry.disable_recursion_pending();
      }
      struct stat status{};
      if (entry->path().string().ends_with(ending) && stat(entry->path().c_str(), &status) == 0 &&
          S_ISREG(status.st_mode)) {
        found.push_back({entry->path(), std::chrono::floor<Duration>(std::chrono::file_clock::to_sys(
                                            entry->last_write_time(problem)))});
      }
    }
    std::ranges::sort(found, std::greater(), &drivers::FileEntry::modifiedAt);
    return found;
  }

  Result<> readLines(const Path& file, const std::function<bool(std::string_view)>& each) override {
    const Descriptor fd(open(file.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    LineSplitter lines(maxAgentLineBytes, 0, false);
    std::string buffer(64U << 10U, '\0');
    for (bool wanted = true; wanted;) {
      const ssize_t count = fd ? read(fd.get(), buffer.data(), buffer.size()) : -1;
      if (count < 0) {
        return systemFailure("Cannot read " + file.string());
      }
      const auto onLine = [&](std::string_view line) {
        wanted = wanted && (line.empty() || each(abridgeJson(std::string(line)).text));
      };
      lines.feed(count == 0 ? "\n" : std::string_view(buffer).substr(0, static_cast<std::size_t>(count)),
                 onLine, [] {});
      wanted = wanted && count > 0;
    }
    return {};
  }

  [[nodiscard]] std::optional<std::string> variable(const std::string& name) const override {
    auto found = Providers::environmentOf(provider_.instance, setting_.variables).extract(name);
    return found ? std::optional(std::move(found.mapped())) : std::nullopt;
  }

  [[nodiscard]] Path folder() const override { return folder_; }

private:
  [[nodiscard]] Duration timeLeft() const { return std::chrono::ceil<Duration>(deadline_ - Clock::now()); }

  std::shared_ptr<const Providers> providers_;
  Provider provider_;
  Path folder_;
  QuerySetting setting_;
  Clock::time_point deadline_ = Clock::now() + inquiryLimit;
};

} // namespace

std::unique_ptr<drivers::ProviderIo> makeProviderIo(std::shared_ptr<const Providers> providers,
                                                    Provider provider, Path folder, QuerySetting setting) {
  return std::make_unique<SystemIo>(std::move(providers), std::move(provider), std::move(folder),
                                    std::move(setting));
}

} // namespace t3::engine
