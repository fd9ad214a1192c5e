#pragma once

// The flags that say how a message is to be run, and what goes with it.

#include "parser.hpp"

namespace t3::cli {

void setIfGiven(Json& object, const char* key, const std::optional<std::string>& value);

/// `--provider`, `--model` and `--option`, as typed.
struct ModelOptions {
  std::optional<std::string> provider;
  std::optional<std::string> model;
  std::vector<std::string> options;

  void declare(Parser& parser);
  /// Sets `modelSelection`, if any of them is given.
  [[nodiscard]] Result<> addTo(Json& arguments) const;
};

/// `--runtime-mode`, `--plan` and `--build`, as typed.
struct ModeOptions {
  std::optional<std::string> runtimeMode;
  bool plan = false;
  bool build = false;

  /// Without `--build`, which only a thread that plans has a use for.
  void declare(Parser& parser);
  /// Sets `runtimeMode` and `interactionMode`, where they are given.
  [[nodiscard]] Result<> addTo(Json& arguments) const;
};

/// `--output-schema`, as typed.
struct SchemaOption {
  std::optional<std::string> file;

  void declare(Parser& parser);
  /// Sets `outputSchema`, if it is given.
  [[nodiscard]] Result<> addTo(Json& arguments) const;
};

/// `--attach`, as typed.
struct AttachOptions {
  std::vector<std::string> files;

  void declare(Parser& parser);
  /// Stores the files and sets `attachments`. It starts no daemon until it has read them all.
  [[nodiscard]] Result<> upload(const Context& context, Json& arguments) const;
};

} // namespace t3::cli
