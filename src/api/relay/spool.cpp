#include "spool.hpp"

#include "t3/base/codec.hpp"
#include "t3/base/hash.hpp"
#include "t3/base/log.hpp"
#include "t3/base/random.hpp"
#include "t3/base/text.hpp"

#include <algorithm>

namespace t3::api {
namespace {

using engine::Pool;

constexpr std::size_t maxRequests = 10'000;
constexpr std::size_t maxBytes = 512U << 20U;
constexpr Duration holdingTime = std::chrono::hours(24);
constexpr std::size_t batchRequests = 100;
constexpr std::size_t batchBytes = 4U << 20U;
/// One lane, so that files appear in the order of their numbers.
const std::string lane = "spool";

std::string digestOf(std::string_view task) {
  return toHex(sha256(task).substr(0, 8));
}

} // namespace

std::string Spool::Entry::fileName() const {
  return fmt::format("{:012}_{}_{}_{}_held", number, receivedAt.time_since_epoch().count(), taskDigest, id);
}

Result<> Spool::load() {
  T3_TRY(makePrivateFolder(folder_));
  std::error_code problem;
  for (const auto& file : fs::directory_iterator(folder_, problem)) {
    const std::string name = file.path().filename();
    std::vector<std::string_view> parts = split(name, '_');
    parts.resize(4, "0");
    const Entry entry{std::strtoull(name.c_str(), nullptr, 10),
                      Time(Duration(std::strtoll(std::string(parts[1]).c_str(), nullptr, 10))),
                      std::string(parts[2]), std::string(parts[3]), file.file_size(problem)};
    if (!problem && entry.fileName() == name) {
      entries_.push_back(entry);
      bytes_ += entry.bytes;
      lastNumber_ = std::max(lastNumber_, entry.number);
    } else if (name.contains("_held")) {
      // Half written, and so never acknowledged.
      fs::remove(file.path(), problem);
    }
  }
  std::ranges::sort(entries_, {}, &Entry::number);
  count_ = entries_.size();
  expire();
  return problem ? invalid("{} cannot be read: {}. Fix that, or give another --base-dir.", folder_.string(),
                           problem.message())
                 : Result<>();
}

Async<Result<std::string>> Spool::add(remote::HeldRequest request) {
  request.id = randomUuid();
  const std::string text = dumpJson(encode(request));
  if (count_ >= maxRequests || bytes_ + text.size() > maxBytes) {
    co_return fail(ErrorCode::TooLarge,
                   "The relay holds 10,000 requests or 512 MiB, the limit. Start its daemon.");
  }
  const Entry entry{++lastNumber_, request.receivedAt, digestOf(request.task()), request.id, text.size()};
  ++count_;
  bytes_ += entry.bytes;
  const auto written = co_await loop_.offload(Pool::Relay, lane,
                                              [&] { return replaceFile(folder_ / entry.fileName(), text); });
  if (!written) {
    --count_;
    bytes_ -= entry.bytes;
    co_return std::unexpected(written.error());
  }
  entries_.push_back(entry);
  if (entries_.size() == 1) {
    expire();
  }
  co_return entry.id;
}

void Spool::remove(const std::vector<std::string>& ids) {
  removeIf([&](const Entry& entry) { return std::ranges::count(ids, entry.id) > 0; });
}

void Spool::removeIf(const std::function<bool(const Entry&)>& isDone) {
  std::erase_if(entries_, [&](const Entry& entry) {
    if (!isDone(entry)) {
      return false;
    }
    --count_;
    bytes_ -= entry.bytes;
    // If a crash brings the file back, the daemon knows its id.
    loop_.offload(Pool::Relay, lane, [file = folder_ / entry.fileName()] { removeAll(file); }, [] {});
    return true;
  });
}

void Spool::expire() {
  const std::size_t before = entries_.size();
  removeIf([cutoff = currentTime() - holdingTime](const Entry& entry) { return entry.receivedAt <= cutoff; });
  if (entries_.size() < before) {
    log::warning("{} requests were held for 24 hours, and are dropped. Check that the daemon runs.",
                 before - entries_.size());
  }
  if (!entries_.empty()) {
    expiry_.setAt(entries_.front().receivedAt + holdingTime, [this] { expire(); });
  }
}

Async<Result<std::vector<remote::HeldRequest>>> Spool::oldest(std::vector<std::string> skippedTasks) {
  std::ranges::transform(skippedTasks, skippedTasks.begin(), digestOf);
  std::vector<Entry> chosen;
  std::size_t bytes = 0;
  for (auto entry = entries_.begin();
       entry != entries_.end() && chosen.size() < batchRequests && bytes < batchBytes; ++entry) {
    if (std::ranges::count(skippedTasks, entry->taskDigest) == 0) {
      chosen.push_back(*entry);
      bytes += entry->bytes;
    }
  }
  std::vector<remote::HeldRequest> requests;
  std::vector<std::string> damaged;
  const auto read = [&]() -> Result<> {
    for (const Entry& entry : chosen) {
      const Path file = folder_ / entry.fileName();
      T3_LET(text, pathExists(file) ? readFile(file, maxBytes) : "");
      if (auto request = decodeText<remote::HeldRequest>(text)) {
        requests.push_back(std::move(*request));
      } else {
        log::error("{} is damaged, and is dropped.", file.string());
        damaged.push_back(entry.id);
      }
    }
    return {};
  };
  if (!chosen.empty()) {
    T3_CO_TRY(co_await loop_.offload(Pool::Relay, lane, read));
  }
  remove(damaged);
  co_return requests;
}

} // namespace t3::api
