#include "t3/core/check_files.hpp"

#include "t3/base/files.hpp"
#include "t3/base/text.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <map>
#include <span>
#include <utility>

namespace t3::core {
namespace {

constexpr int maxShellDepth = 4;

/// `globs` has spaces between them.
bool fitsAnyGlob(std::string_view globs, std::string_view text) {
  return std::ranges::any_of(split(globs, ' '), [subject = std::string(text)](std::string_view glob) {
    return fnmatch(std::string(glob).c_str(), subject.c_str(), 0) == 0;
  });
}

std::string_view lastName(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

struct ShellToken {
  std::string text;
  bool isOperator = false;
};

std::vector<ShellToken> shellTokens(std::string_view command) {
  constexpr std::string_view operators = ";&|()`<>\n";
  std::vector<ShellToken> tokens;
  bool inWord = false;
  char quote = 0;
  const auto word = [&]() -> std::string& {
    return (std::exchange(inWord, true) ? tokens.back() : tokens.emplace_back()).text;
  };
  for (std::size_t at = 0; at < command.size(); ++at) {
    const char byte = command[at];
    if (byte == '\\' && quote != '\'' && at + 1 < command.size()) {
      if (command[++at] != '\n') {
        word() += command[at];
      }
    } else if (quote != 0 ? byte == quote : byte == '"' || byte == '\'') {
      quote = quote != 0 ? '\0' : byte;
      word();
    } else if (quote == 0 && byte == '#' && !inWord) {
      at = std::min(command.find('\n', at), command.size()) - 1;
    } else if (quote == 0 && (byte == ' ' || byte == '\t')) {
      inWord = false;
    } else if (quote == 0 && operators.contains(byte)) {
      // The number before a redirection, and the sign in `>&2`, are parts of it.
      if (inWord && byte == '>' && tokens.back().text.find_first_not_of("0123456789") == std::string::npos) {
        tokens.pop_back();
      }
      if (byte != '&' || at == 0 || command[at - 1] != '>') {
        tokens.push_back({std::string(1, byte), true});
      }
      inWord = false;
    } else {
      word() += byte;
    }
  }
  return tokens;
}

class ScriptFinder {
public:
  std::vector<std::string> scripts;

  void read(std::string_view command, Path folder, int depth) {
    std::vector<ShellToken> tokens = shellTokens(command);
    tokens.push_back({";", true});
    std::vector<Path> outerFolders;
    std::vector<std::string> words;
    std::string input;
    std::string redirection;
    for (ShellToken& token : tokens) {
      if (!token.isOperator) {
        const std::string to = std::exchange(redirection, "");
        if (to.empty()) {
          words.push_back(std::move(token.text));
        } else if (to == "<") {
          input = std::move(token.text);
        }
      } else if (token.text == "<" || token.text == ">") {
        redirection = token.text;
      } else {
        readSimple(words, std::exchange(input, ""), folder, depth);
        if (token.text == "|" && words.size() == 2 && words[0] == "cat") {
          input = words[1];
        }
        words.clear();
        if (token.text == "(") {
          outerFolders.push_back(folder);
        } else if (token.text == ")" && !outerFolders.empty()) {
          folder = std::move(outerFolders.back());
          outerFolders.pop_back();
        }
      }
    }
  }

private:
  using Words = std::span<const std::string>;

  static constexpr std::string_view shells = "sh bash dash zsh ksh ash fish";
  static constexpr std::string_view interpreters =
      ". source python python[0-9]* pypy* node nodejs deno bun tsx ts-node zx ruby perl php lua luajit "
      "Rscript julia pwsh tclsh expect bats elixir";
  /// These, with their own options, come before the command that they run.
  static constexpr std::string_view prefixes =
      "if then elif else while until do ! { time exec command env nice nohup setsid stdbuf timeout sudo "
      "xvfb-run npx bunx uv poetry pipenv pdm hatch bundle pnpm run -* [0-9] [0-9]*[0-9smhd] [A-Za-z_]*=*";

  static Path resolve(const Path& folder, std::string_view word) {
    word.remove_prefix(word.starts_with("$PWD/") ? 5 : word.starts_with("${PWD}/") ? 7 : 0);
    return (folder / word).lexically_normal();
  }

  /// What `for` and assignments have given to each variable.
  std::map<std::string, std::vector<std::string>> values_;

  void add(const Path& folder, std::string_view word) {
    for (const auto& [name, values] : values_) {
      if (word == "$" + name || word == "${" + name + "}") {
        std::ranges::for_each(values, [&](const std::string& value) { addPath(folder, value); });
        return;
      }
    }
    addPath(folder, word);
  }

  void addPath(const Path& folder, std::string_view word) {
    if (std::string path = resolve(folder, word).string();
        !word.empty() && std::ranges::count(scripts, path) == 0) {
      scripts.push_back(std::move(path));
    }
  }

  void readSimple(Words words, const std::string& input, Path& folder, int depth) {
    const auto isPrefix = [](const std::string& word) {
      return fitsAnyGlob(prefixes, word) || fitsAnyGlob("/usr/bin/env /usr/bin/time", word);
    };
    while (!words.empty() && isPrefix(words.front())) {
      if (const std::size_t sign = words[0].find('='); sign != std::string::npos) {
        values_[words[0].substr(0, sign)] = {words[0].substr(sign + 1)};
      }
      const bool takesValue =
          words.size() > 1 && fitsAnyGlob("-u -s --with --python --group --extra", words[0]);
      words = words.subspan(takesValue ? 2 : 1);
    }
    if (words.empty()) {
      return;
    }
    const std::string& program = words.front();
    if (program == "for" && words.size() > 3) {
      values_[words[1]].assign(words.begin() + 3, words.end());
    }
    if (program.contains('/') || program.starts_with('$') || fitsAnyGlob("*.py", program)) {
      add(folder, program);
    }
    const bool isShell = fitsAnyGlob(shells, lastName(program));
    if (program == "cd" && words.size() > 1) {
      folder = resolve(folder, words.back());
    } else if (isShell || fitsAnyGlob(interpreters, lastName(program))) {
      readInterpreter(words.subspan(1), isShell, input, folder, depth);
    }
  }

  void readInterpreter(Words words, bool isShell, const std::string& input, const Path& folder, int depth) {
    bool isCommand = false;
    for (std::size_t at = 0; at < words.size(); ++at) {
      const std::string& word = words[at];
      if (!fitsAnyGlob(isShell ? "[-+]*" : "-* run", word)) {
        if (!isCommand) {
          add(folder, word);
          add(folder, isShell || lastName(word).contains('.') ? "" : word + ".js");
        } else if (depth < maxShellDepth) {
          read(word, folder, depth + 1);
        }
        return;
      }
      if (!isShell && word == "-m" && at + 1 < words.size()) {
        std::string module = words[at + 1];
        std::ranges::replace(module, '.', '/');
        add(folder, module + ".py");
        add(folder, module + "/__main__.py");
      }
      if (!isShell && fitsAnyGlob("-c -m -e -p --eval --print", word)) {
        return;
      }
      const bool isShort = !word.starts_with("--");
      isCommand = isCommand || (isShell && isShort && word.contains('c'));
      if (isShell ? isShort && fitsAnyGlob("*[oO]", word) : fitsAnyGlob("-W -X -I", word)) {
        ++at;
      } else if (!isShell && at + 1 < words.size() && fitsAnyGlob("-r --require --import --loader", word)) {
        add(folder, words[++at]);
      }
    }
    add(folder, input);
  }
};

} // namespace

std::vector<std::string> scriptsRunBy(std::string_view command) {
  // A check mostly runs at the top of its checkout.
  std::string text(command);
  for (const std::string_view here :
       {"$(pwd)", "`pwd`", "$(git rev-parse --show-toplevel)", "`git rev-parse --show-toplevel`"}) {
    text = replaced(text, here, "$PWD");
  }
  ScriptFinder finder;
  finder.read(text, {}, 0);
  return std::move(finder.scripts);
}

bool matchesProtectGlob(std::string_view glob, const std::string& path) {
  glob.remove_prefix(glob.starts_with("./") ? 2 : glob.starts_with('/') ? 1 : 0);
  glob.remove_suffix(glob.ends_with('/') ? 1 : 0);
  // `**/` stands for no folder too.
  const std::string flat = replaced(glob, "**/", "");
  return std::ranges::any_of(std::array{std::string(glob), flat}, [&](const std::string& pattern) {
    return fnmatch(pattern.c_str(), path.c_str(), 0) == 0 ||
           fnmatch((pattern + "/*").c_str(), path.c_str(), 0) == 0;
  });
}

bool isTestFile(std::string_view path) {
  const auto isTestFolder = [](std::string_view name) {
    return fitsAnyGlob("test tests Tests __tests__ spec e2e testdata", name);
  };
  const std::vector<std::string_view> names = split(path, '/');
  return std::any_of(names.begin(), names.end() - 1, isTestFolder) ||
         fitsAnyGlob("test.* tests.* test[-_]* *[-_.]test.* *[-_.]tests.* *_unittest.* *[_.]spec.* *.cy.* "
                     "*Test.* *Tests.* *Spec.* *.bats *.feature",
                     names.back());
}

bool isBuildFile(std::string_view path) {
  return fitsAnyGlob(
      "[Mm]akefile GNUmakefile Makefile.am Makefile.in *.mk [Jj]ustfile Taskfile.y*ml configure configure.ac "
      "CMakeLists.txt CMakePresets.json *.cmake meson.build SConstruct BUILD BUILD.bazel *.bzl .bazelrc "
      "package.json deno.json* tsconfig*.json jest.config.* vitest.config.* vitest.workspace.* vite.config.* "
      "playwright.config.* cypress.config.* karma.conf.* ava.config.* .mocharc* "
      "pyproject.toml setup.py setup.cfg tox.ini pytest.ini noxfile.py conftest.py .coveragerc "
      "Cargo.toml build.rs nextest.toml go.mod build.zig pom.xml build.gradle* settings.gradle* build.sbt "
      "Rakefile .rspec composer.json phpunit.xml* mix.exs *.csproj Package.swift",
      lastName(path));
}

bool isLockFile(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return name.ends_with(".lock") || name.ends_with(".lockb") || name.contains("-lock.") ||
         name.ends_with(".lockfile") || name == "go.sum" || name == "npm-shrinkwrap.json" ||
         (name.starts_with("requirements") && name.ends_with(".txt"));
}

} // namespace t3::core
