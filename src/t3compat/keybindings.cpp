#include "keybindings.hpp"

#include <nlohmann/json.hpp>

namespace t3::t3compat {
namespace {

/// What is held besides Ctrl or Cmd.
enum class Modifier { None, Shift, Alt };

Json keybinding(std::string_view command, std::string_view key, Modifier modifier = Modifier::None) {
  return {{"command", command},
          {"shortcut",
           {{"key", key},
            {"modKey", true},
            {"metaKey", false},
            {"ctrlKey", false},
            {"shiftKey", modifier == Modifier::Shift},
            {"altKey", modifier == Modifier::Alt}}}};
}

} // namespace

Json keybindingRecords() {
  Json all = Json::array(
      {keybinding("sidebar.toggle", "b"), keybinding("rightPanel.toggle", "b", Modifier::Alt),
       keybinding("diff.toggle", "d"), keybinding("commandPalette.toggle", "k"), keybinding("chat.new", "n"),
       keybinding("chat.new", "o", Modifier::Shift), keybinding("chat.newLocal", "n", Modifier::Shift),
       keybinding("modelPicker.toggle", "m", Modifier::Shift),
       keybinding("thread.previous", "[", Modifier::Shift), keybinding("thread.next", "]", Modifier::Shift)});
  for (int digit = 1; digit <= 9; ++digit) {
    const std::string key = std::to_string(digit);
    all.push_back(keybinding("thread.jump." + key, key));
    // Of two that match, the later wins.
    all.push_back(keybinding("modelPicker.jump." + key, key));
    all.back()["whenAst"] = {{"type", "identifier"}, {"name", "modelPickerOpen"}};
  }
  return all;
}

} // namespace t3::t3compat
