#include "t3/auth/caller.hpp"

#include <algorithm>

namespace t3::auth {

std::vector<Scope> allScopes() {
  std::vector<Scope> all(enumNames(Scope{}).size());
  for (std::size_t index = 0; index < all.size(); ++index) {
    all[index] = static_cast<Scope>(index);
  }
  return all;
}

Scope scopeFor(Right right) {
  switch (right) {
  case Right::SeeStatus:
  case Right::Read:
    return Scope::Read;
  case Right::Launch:
  case Right::Operate:
    return Scope::Operate;
  case Right::ReadFiles:
    return Scope::FilesystemRead;
  case Right::WriteFiles:
    return Scope::FilesystemWrite;
  case Right::UseTerminal:
    return Scope::TerminalOperate;
  case Right::WriteSource:
    return Scope::SourceControlWrite;
  case Right::ChangeSettings:
    return Scope::SettingsWrite;
  case Right::SeeAccess:
    return Scope::AccessRead;
  case Right::ManageAccess:
    return Scope::AccessWrite;
  case Right::Maintain:
    break;
  }
  return Scope::EnvironmentMaintain;
}

bool Caller::has(Scope scope) const {
  return std::ranges::find(scopes, scope) != scopes.end();
}

bool Caller::may(Right right) const {
  return has(scopeFor(right)) && (!statusOnly || right == Right::SeeStatus || right == Right::Launch);
}

} // namespace t3::auth
