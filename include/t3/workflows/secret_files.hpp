#pragma once

#include "t3/engine/engine.hpp"
#include "t3/store/automation.hpp"

namespace t3::workflows {

/// Secrets live in owner-only files, and never in the database.
class SecretFiles {
public:
  explicit SecretFiles(engine::Engine& engine) : engine_(engine) {}

  // What a person gives to request_secret. It is kept for a day.
  Async<Result<>> give(core::RequestId id, std::vector<std::string> fields, std::vector<std::string> values);
  [[nodiscard]] Path folderOf(const core::RequestId& id) const;
  /// Single-use: `spend` it once it is saved elsewhere.
  [[nodiscard]] static std::string referenceTo(const core::RequestId& id);
  [[nodiscard]] Result<std::string> read(std::string_view reference) const;
  void spend(std::string_view reference) const;
  /// When each that is kept is to go, by its request.
  [[nodiscard]] Result<std::vector<store::Due>> expiries() const;
  [[nodiscard]] Result<> expire(const core::RequestId& id) const;
  std::function<void()> onGiven = [] {};

  // A webhook task's signing secret.
  /// Gives the name of the new file.
  Async<Result<std::string>> saveSigning(core::ScheduleId id, std::string secret);
  [[nodiscard]] Result<std::string> readSigning(const std::string& name) const;
  void removeSigning(const std::optional<std::string>& name) const;
  /// Removes those that a crash left with no task. Only before the daemon serves.
  void removeUnusedSigning();

private:
  [[nodiscard]] std::optional<Path> folderOfReference(std::string_view reference) const;

  engine::Engine& engine_;
};

inline constexpr std::size_t maxSecretBytes = 64U << 10U;

/// A field's name as a file's.
std::string fileNameOf(std::string_view field);

} // namespace t3::workflows
