#include "t3/workflows/secret_files.hpp"

#include "t3/base/hash.hpp"
#include "t3/base/random.hpp"

#include <algorithm>

namespace t3::workflows {
namespace {

constexpr Duration givenLife = std::chrono::hours(24);
constexpr std::string_view referencePrefix = "secret:";

} // namespace

std::string fileNameOf(std::string_view field) {
  std::string name(field.substr(0, 100));
  std::ranges::replace_if(
      name, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '-'; }, '_');
  return name;
}

void SecretFiles::removeUnusedSigning() {
  for (const Path& file : listFolder(engine_.layout().signingSecrets())) {
    const auto task = store::schedule(engine_.lookup(), {file.stem()});
    if (task && (!*task || (*task)->secretFile != file.filename())) {
      removeAll(file);
    }
  }
}

Result<std::vector<store::Due>> SecretFiles::expiries() const {
  const Path parent = engine_.layout().givenSecrets();
  std::vector<store::Due> found;
  std::error_code problem;
  for (const auto& folder : fs::directory_iterator(parent, problem)) {
    std::error_code gone;
    if (const auto givenAt = folder.last_write_time(gone); !gone) {
      found.push_back(
          {folder.path().filename(), floor<Duration>(std::chrono::file_clock::to_sys(givenAt)) + givenLife});
    }
  }
  if (problem && problem != std::errc::no_such_file_or_directory) {
    return fail(ErrorCode::Internal, "Cannot list {}: {}.", parent.string(), problem.message());
  }
  return found;
}

Result<> SecretFiles::expire(const core::RequestId& id) const {
  std::error_code problem;
  fs::remove_all(folderOf(id), problem);
  return problem
             ? fail(ErrorCode::Internal, "Cannot remove {}: {}.", folderOf(id).string(), problem.message())
             : Result<>();
}

Async<Result<>> SecretFiles::give(core::RequestId id, std::vector<std::string> fields,
                                  std::vector<std::string> values) {
  const Path folder = folderOf(id);
  const auto written = co_await engine_.loop().offload(engine::Pool::Chores, {}, [&]() -> Result<> {
    T3_TRY(makePrivateFolder(folder));
    for (std::size_t index = 0; index < fields.size(); ++index) {
      T3_TRY(replaceFile(folder / fileNameOf(fields[index]), values.at(index)));
    }
    fs::last_write_time(folder, std::chrono::file_clock::from_sys(currentTime()));
    return {};
  });
  onGiven();
  co_return written;
}

Path SecretFiles::folderOf(const core::RequestId& id) const {
  return engine_.layout().givenSecrets() / id.value;
}

std::string SecretFiles::referenceTo(const core::RequestId& id) {
  return std::string(referencePrefix) + id.value;
}

std::optional<Path> SecretFiles::folderOfReference(std::string_view reference) const {
  const std::string id(reference.substr(std::min(reference.size(), referencePrefix.size())));
  const bool isOne = reference.starts_with(referencePrefix) && !id.empty() && fileNameOf(id) == id;
  return isOne ? std::optional(folderOf({id})) : std::nullopt;
}

Result<std::string> SecretFiles::read(std::string_view reference) const {
  const auto folder = folderOfReference(reference);
  const std::vector<Path> files = folder ? listFolder(*folder) : std::vector<Path>{};
  if (files.size() != 1) {
    return invalid(
        "That secretRef is unknown, used or more than a day old. Call request_secret for a new one.");
  }
  return readFile(files.front(), maxSecretBytes);
}

void SecretFiles::spend(std::string_view reference) const {
  if (const auto folder = folderOfReference(reference)) {
    removeAll(*folder);
  }
}

Async<Result<std::string>> SecretFiles::saveSigning(core::ScheduleId id, std::string secret) {
  const Path folder = engine_.layout().signingSecrets();
  std::string name = id.value + "." + toHex(randomBytes(4));
  const auto write = [&]() -> Result<> {
    T3_TRY(makePrivateFolder(folder));
    return replaceFile(folder / name, secret);
  };
  T3_CO_TRY(co_await engine_.loop().offload(engine::Pool::Chores, {}, write));
  co_return name;
}

Result<std::string> SecretFiles::readSigning(const std::string& name) const {
  return readFile(engine_.layout().signingSecrets() / name, maxSecretBytes);
}

void SecretFiles::removeSigning(const std::optional<std::string>& name) const {
  if (name) {
    removeAll(engine_.layout().signingSecrets() / *name);
  }
}

} // namespace t3::workflows
