#pragma once

// Each thread has its own copy of its agent's state, so it can neither read nor change another's. Only its
// conversations and a renewed sign-in reach the user's.

#include "credentials.hpp"

#include "t3/process/untrusted_folder.hpp"

namespace t3::sandbox {

class AgentState {
public:
  static Result<AgentState> lend(View& view, const Credentials& credentials);

  void sync();

private:
  struct SignIn {
    Path real;
    process::UntrustedFolder folder;
    /// What both sides had last.
    std::string agreed;
  };

  Result<> lendFolder(View& view, const Credentials& credentials, const Path& folder, bool isSettings);
  Result<> lendConversations(const View& view);
  void shareConversation(const std::string& file);
  void remember(const std::string& file);

  std::vector<SignIn> signIns_;
  /// The user's folder, and the same place in the thread's state.
  Path conversations_;
  std::optional<process::UntrustedFolder> state_;
  Path inState_;
  std::string prefix_;
  Path listFile_;
  /// The files that the thread may write in the user's folder, and their stamps when it last did.
  std::map<std::string, std::string> shared_;
};

} // namespace t3::sandbox
