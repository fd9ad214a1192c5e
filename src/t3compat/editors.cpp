// Opening a file or a folder in an editor on the daemon's machine.

#include "client_settings.hpp"
#include "keybindings.hpp"

#include "t3/base/text.hpp"
#include "t3/process/command.hpp"
#include "t3/workflows/projects.hpp"

namespace t3::t3compat {
namespace {

T3_RECORD(EditorOrder, (string, cwd, trimmed()) (string, editor, anId));

struct OpenInEditor : JsonMethod<EditorOrder> {
  static constexpr Spec spec = method("shell.openInEditor", "Opens a path in an editor.", Right::UseTerminal);
};

struct Editor {
  std::string_view id;
  std::string_view program;
  /// "--goto" takes `path:line`, and "--line" the number. Without a flag, `path:line` stands alone.
  std::string_view lineFlag;
};

constexpr auto editors = std::to_array<Editor>({
    {"cursor", "cursor", "--goto"},
    {"vscode", "code", "--goto"},
    {"vscode-insiders", "code-insiders", "--goto"},
    {"vscodium", "codium", "--goto"},
    {"zed", "zed", ""},
    {"idea", "idea", "--line"},
    {"clion", "clion", "--line"},
    {"goland", "goland", "--line"},
    {"pycharm", "pycharm", "--line"},
    {"rustrover", "rustrover", "--line"},
    {"webstorm", "webstorm", "--line"},
});

/// `target` is absolute, so it is never taken for an option.
Result<> startEditor(const Editor& editor, const Path& target, const std::string& line, const Path& log) {
  process::Command command{{std::string(editor.program)}, "/", process::currentEnvironment()};
  T3_LET(program, process::findProgram(command.argv.front(), command.environment));
  command.argv.front() = program.string();
  const bool takesNumber = editor.lineFlag == "--line";
  command.argv.insert(command.argv.end(), line.empty() || editor.lineFlag.empty() ? 0 : 1,
                      std::string(editor.lineFlag));
  command.argv.insert(command.argv.end(), line.empty() || !takesNumber ? 0 : 1, line);
  command.argv.push_back(target.string() + (line.empty() || takesNumber ? "" : ":" + line));
  // The pool's lane lets one thread at a time in here.
  static std::vector<process::Background> started;
  std::erase_if(started, [](process::Background& each) { return each.exitStatus().has_value(); });
  T3_LET(child, process::Background::start(command, log));
  started.push_back(child);
  return {};
}

Reply<OpenInEditor> openInEditor(Call& call, const EditorOrder& args) {
  const Editor* editor = findBy(editors, args.editor, &Editor::id);
  if (editor == nullptr || !mayOpenEditor(call.services, call.caller)) {
    co_return invalid("That editor is not offered to this client. Choose one of availableEditors.");
  }
  // A path may end in `:line` or `:line:column`.
  std::string path = args.cwd;
  std::string line;
  for (int part = 0; part < 2 && path.contains(':') && asNumber<unsigned>(path.substr(path.rfind(':') + 1));
       ++part) {
    line = path.substr(path.rfind(':') + 1);
    path.resize(path.rfind(':'));
  }
  const config::Layout& layout = call.engine.layout();
  if (path != keybindingsFile(layout) && path != layout.logs()) {
    T3_CO_LET(resolved, co_await folderOfProject(call.engine, path));
    path = resolved.string();
  }
  T3_CO_TRY(co_await call.engine.loop().offload(engine::Pool::Chores, "editors", [&] {
    return startEditor(*editor, path, line, layout.logs() / "editors.log");
  }));
  co_return Json();
}

} // namespace

Json installedEditors() {
  const process::Environment environment = process::currentEnvironment();
  Json ids = Json::array();
  for (const Editor& editor : editors) {
    if (process::findProgram(std::string(editor.program), environment)) {
      ids.push_back(editor.id);
    }
  }
  return ids;
}

bool mayOpenEditor(workflows::Services& services, const auth::Caller& caller) {
  const auto isRemote = [&](const auth::Credential& each) {
    return each.id == caller.id && each.client.remote;
  };
  return caller.may(Right::UseTerminal) &&
         std::ranges::none_of(services.authority.list(false).value_or(std::vector<auth::Credential>()),
                              isRemote);
}

Handlers editorMethods() {
  return {serve<OpenInEditor, openInEditor>()};
}

} // namespace t3::t3compat
