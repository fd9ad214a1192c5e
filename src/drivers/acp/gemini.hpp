#pragma once

// What Gemini CLI says in the guise of messages, and where it keeps its conversations.

#include "state.hpp"

#include "t3/drivers/driver.hpp"

namespace t3::drivers::acp {

constexpr const char* geminiHomeVariable = "GEMINI_CLI_HOME";

inline constexpr std::string_view geminiModelPrefix = "gemini-";
/// Followed by the id of its new mode.
inline constexpr std::string_view geminiModeMark = "[MODE_UPDATE] ";

/// The user's `.gemini`.
Path geminiFolder(const config::ProviderInstance& instance, const Host& host);

Result<> configureGemini(const config::ProviderInstance& instance, const Host& host,
                         const LaunchRequest& request, Program& program);

/// Whether it refused its mode because it does not trust the folder. It is then to stay in the mode that
/// asks, where its `deny` policies hold too, and the thread's mode answers its requests.
bool takeGeminiDistrust(State& state, const Json& error, Output& out);

/// Whether a message of its history is one that the CLI wrote itself.
bool isGeminiContext(std::string_view text);

struct GeminiRetry {
  /// It has been refused with 429 so often that waiting is of no use.
  bool isUsageLimit = false;
};

/// Nothing if the thought is the model's own.
std::optional<GeminiRetry> geminiRetryOf(std::string_view thought);

std::vector<NativeConversation> findGeminiConversations(const Program& program, ProviderIo& io,
                                                        std::size_t limit);

std::optional<Path> findGeminiTranscript(const Program& program, ProviderIo& io, const std::string& id);

} // namespace t3::drivers::acp
