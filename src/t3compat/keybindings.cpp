#include "keybindings.hpp"

#include "handlers.hpp"

#include "t3/base/text.hpp"

namespace t3::t3compat {
namespace {

constexpr std::size_t maxRules = 256;

/// Of two that match, the later wins.
constexpr std::string_view usualRules =
    "mod+b sidebar.toggle,mod+j terminal.toggle,mod+alt+b rightPanel.toggle,mod+d terminal.split "
    "terminalFocus,"
    "mod+shift+d terminal.splitVertical terminalFocus,mod+n terminal.new terminalFocus,"
    "mod+w terminal.close terminalFocus,mod+d diff.toggle !terminalFocus,mod+k commandPalette.toggle "
    "!terminalFocus,"
    "mod+n chat.new !terminalFocus,mod+shift+o chat.new !terminalFocus,mod+shift+n chat.newLocal "
    "!terminalFocus,"
    "mod+shift+m modelPicker.toggle !terminalFocus,mod+o editor.openFavorite,mod+shift+[ thread.previous,"
    "mod+shift+] thread.next";

std::size_t nameLength(std::string_view text) {
  return std::min(text.find_first_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"),
                  text.size());
}

/// Reads a condition such as `a && !(b || c)` into its tree. Null stands for one that is wrong.
class ConditionReader {
public:
  static Json read(std::string_view text) {
    ConditionReader reader(text);
    Json tree = text.size() > 256 ? Json() : reader.chain(true);
    return trim(reader.rest_).empty() && reader.nodes_ <= 32 ? tree : Json();
  }

private:
  explicit ConditionReader(std::string_view text) : rest_(text) {}

  bool take(std::string_view token) {
    rest_ = trim(rest_);
    const bool isThere = rest_.starts_with(token);
    rest_.remove_prefix(isThere ? token.size() : 0);
    return isThere;
  }

  Json node(std::string_view type, std::string_view key, Json value) {
    ++nodes_;
    Json made = objectWith("type", type);
    return (made[key] = std::move(value)).is_null() ? Json() : made;
  }

  Json chain(bool isOr) {
    Json left = isOr ? chain(false) : operand();
    while (!left.is_null() && take(isOr ? "||" : "&&")) {
      Json joined = node(isOr ? "or" : "and", "right", isOr ? chain(false) : operand());
      if (!joined.is_null()) {
        joined["left"] = std::move(left);
      }
      left = std::move(joined);
    }
    return left;
  }

  Json operand() {
    if (take("!")) {
      return node("not", "node", operand());
    }
    if (take("(")) {
      Json inner = chain(true);
      return take(")") ? inner : Json();
    }
    const std::string_view name = rest_.substr(0, nameLength(rest_));
    rest_.remove_prefix(name.size());
    return name.empty() ? Json() : node("identifier", "name", name);
  }

  std::string_view rest_;
  int nodes_ = 0;
};

/// From a text such as "mod+shift+k". Null if it is wrong.
Json shortcutOf(const std::string& text) {
  constexpr auto modifiers =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"mod", "modKey"},
                                                                    {"cmd", "metaKey"},
                                                                    {"meta", "metaKey"},
                                                                    {"ctrl", "ctrlKey"},
                                                                    {"control", "ctrlKey"},
                                                                    {"shift", "shiftKey"},
                                                                    {"alt", "altKey"},
                                                                    {"option", "altKey"}});
  const std::string lower = lowerAscii(trim(text));
  // The key itself may be a plus.
  const std::size_t keyStart = lower.size() < 2 ? 0 : lower.rfind('+', lower.size() - 2) + 1;
  const std::string_view key = trim(std::string_view(lower).substr(keyStart));
  const std::string held = "+" + replaced(lower.substr(0, keyStart), " ", "");
  Json shortcut = objectWith("key", key == "esc" ? "escape" : key);
  std::ptrdiff_t unknown = std::ranges::count(held, '+') - 1;
  for (const auto& [name, flag] : modifiers) {
    const bool isHeld = held.contains(fmt::format("+{}+", name));
    shortcut[flag] = isHeld || flagAt(shortcut, flag);
    unknown += key == name ? 1000 : isHeld ? -1 : 0;
  }
  return unknown != 0 || key.empty() || lower.size() > 64 ? Json() : shortcut;
}

/// As a client gets it.
Result<Json> resolveRule(const Json& rule) {
  const std::string& command = textAt(rule, "command");
  if (command.empty() || command.size() > 64 || nameLength(command) != command.size()) {
    return invalid("A rule's command must be a name such as sidebar.toggle.");
  }
  Json record = objectWith("command", command);
  record["shortcut"] = shortcutOf(textAt(rule, "key"));
  if (record["shortcut"].is_null()) {
    return invalid("The key of {} must be one key after any modifiers, such as mod+shift+k.", command);
  }
  if (member(rule, "when").is_null()) {
    return record;
  }
  record["whenAst"] = ConditionReader::read(textAt(rule, "when"));
  if (record["whenAst"].is_null()) {
    return invalid("The `when` of {} must be a few names with !, &&, || and brackets.", command);
  }
  return record;
}

/// The usual rules of the commands that the file lacks, and then the file's.
Json withUsualRules(const Json& own) {
  std::string usual(usualRules);
  for (int digit = 1; digit <= 9; ++digit) {
    usual += fmt::format(",mod+{0} thread.jump.{0},mod+{0} modelPicker.jump.{0} modelPickerOpen", digit);
  }
  Json rules = Json::array();
  for (const std::string_view line : split(usual, ',')) {
    const auto words = split(line, ' ');
    if (std::none_of(own.begin(), own.end(),
                     [&](const Json& rule) { return textAt(rule, "command") == words[1]; })) {
      Json& rule = rules.emplace_back(objectWith("key", words[0]));
      rule["command"] = words[1];
      if (words.size() > 2) {
        rule["when"] = words[2];
      }
    }
  }
  rules.insert(rules.end(), own.begin(), own.end());
  return rules;
}

Result<Json> rulesIn(const Path& file) {
  T3_LET(text, pathExists(file) ? readFile(file, 1U << 20U) : std::string("[]"));
  Json rules = parseJson(text).value_or(Json());
  if (!rules.is_array() || withUsualRules(rules).size() > maxRules) {
    return invalid("{} must be a JSON list of fewer than {} rules. Fix or delete it.", file.string(),
                   maxRules);
  }
  return rules;
}

} // namespace

Json readKeybindings(const Path& file) {
  Json all = objectWith("keybindings", Json::array());
  Json& issues = all["issues"] = Json::array();
  const auto own = rulesIn(file);
  if (!own) {
    issues.emplace_back(objectWith("kind", "keybindings.malformed-config"))["message"] = own.error().message;
  }
  const Json rules = withUsualRules(own.value_or(Json::array()));
  for (std::size_t index = 0; index < rules.size(); ++index) {
    if (auto record = resolveRule(rules[index])) {
      all["keybindings"].push_back(std::move(*record));
    } else {
      Json& issue = issues.emplace_back(objectWith("kind", "keybindings.invalid-entry"));
      issue["message"] = record.error().message;
      issue["index"] = index + own.value().size() - rules.size();
    }
  }
  return all;
}

Result<> changeKeybindings(const Path& file, const Json& removed, const Json& added) {
  T3_LET(own, rulesIn(file));
  T3_LET(gone, resolveRule(removed));
  T3_LET(fresh, added.is_null() ? Json() : resolveRule(added));
  Json kept = Json::array();
  for (const Json& rule : withUsualRules(own)) {
    const std::string& command = textAt(rule, "command");
    // A command's other usual rules would go as soon as it has one in the file.
    const bool belongs = std::find(own.begin(), own.end(), rule) != own.end() ||
                         command == textAt(gone, "command") || command == textAt(fresh, "command");
    if (const Json record = resolveRule(rule).value_or(true); belongs && record != gone && record != fresh) {
      kept.push_back(rule);
    }
  }
  kept.insert(kept.end(), added.is_null() ? 0 : 1, added);
  if (withUsualRules(kept).size() > maxRules) {
    return invalid("There are {} shortcuts, the limit. Remove one first.", maxRules);
  }
  // It may be a link into someone's dotfiles.
  return replaceFile(realPath(file), dumpJson(kept, 2) + "\n");
}

} // namespace t3::t3compat
