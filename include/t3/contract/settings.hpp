#pragma once

// Reading and changing settings.json, for its owner.

#include "t3/contract/common.hpp"
#include "t3/core/project.hpp"

namespace t3::contract {

inline constexpr Rules aSettingKey = trimmed(1024).about("Dotted, like limits.workingAgents.");

T3_RECORD(SettingScope,
  (optional<string>, projectId, namesProject.about("For this project alone."))
  (optional<string>, projectPath, trimmed().about("Instead: an absolute path inside it.")));

T3_RECORD(SettingView,
  (string, key)
  (Json, value, about("Null if it has none. A secret is given as (hidden)."))
  (string, source, about("policy, project, settings, t3.json or default. Those that add up are joined by +."))
  (string, description));

struct SettingsRead {
  static constexpr Spec spec{"settings_read", "Gives the values of settings, and where each comes from.",
                             Right::ChangeSettings};
  T3_RECORD(Args, (optional<string>, key, aSettingKey) (SettingScope, scope, inlined));
  T3_RECORD(Result, (vector<SettingView>, settings) (string, file));
  static constexpr Needs needs = Needs::Store;
};

struct SettingsWrite {
  static constexpr Spec spec{"settings_write",
                             "Sets or removes one key of settings.json, and keeps the rest of its text. A "
                             "projectPath is registered if it is in no project.",
                             Right::ChangeSettings};
  T3_RECORD(Args,
    (string, key, aSettingKey)
    (optional<string>, value, about("Text, or JSON for a key that takes no text. In an object, (hidden) keeps a secret."))
    (bool, unset, about("Instead of a value."))
    (optional<Int>, entry, atLeast(0).about("Only this entry of a list, from 0. The one after the last is added."))
    (SettingScope, scope, inlined));
  T3_RECORD(Result,
    (string, key) (bool, changed) (bool, isSecret) (vector<SettingView>, settings) (optional<core::Project>, registeredProject));
};

} // namespace t3::contract
