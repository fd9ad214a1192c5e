#pragma once

#include "queries.hpp"

#include "t3/base/json.hpp"

#include <nlohmann/json.hpp>

namespace t3::drivers::acp {

Json initializeParams();

/// Whether the answer to `initialize` offers session/`method`.
bool offersSessionMethod(const Json& greeting, std::string_view method);

/// An agent that has been greeted, and is asked one thing at a time.
class Client {
public:
  using UpdateSink = std::function<void(const Json& update)>;

  static Result<Client> connect(const ProviderQuery& query, const std::optional<Path>& cwd = {});

  /// The result. If the agent answers with an error, `refusal` has it.
  Result<Json> call(std::string_view method, Json params, const UpdateSink& onUpdate = {});

  [[nodiscard]] const Json& greeting() const { return greeting_; }
  [[nodiscard]] const std::optional<core::Failure>& refusal() const { return refusal_; }

  /// Those that it has announced, which it may do at any time.
  [[nodiscard]] const std::optional<std::vector<SlashCommand>>& commands() const { return commands_; }

private:
  void takeCommands(const Json& update);

  explicit Client(std::unique_ptr<Dialogue> dialogue) : dialogue_(std::move(dialogue)) {}

  std::unique_ptr<Dialogue> dialogue_;
  std::int64_t lastId_ = 0;
  Json greeting_;
  std::optional<std::vector<SlashCommand>> commands_;
  std::optional<core::Failure> refusal_;
};

} // namespace t3::drivers::acp
