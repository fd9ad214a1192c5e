#pragma once

// A terminal's keeper holds a pseudo-terminal with one shell, and the end of its output. It has a folder as
// any keeper does, and `discardKeeper` ends it.

#include "t3/process/command.hpp"

#include <functional>
#include <memory>

namespace boost::asio {
class io_context;
}

namespace t3::process {

/// The size of `bytes` without a last character that still lacks some of its own.
std::size_t wholeCharacters(std::string_view bytes);

/// The last 256 KiB of a terminal's output, at most. It is valid UTF-8, and offsets count from the start.
class Scrollback {
public:
  [[nodiscard]] std::uint64_t begin() const { return begin_; }
  [[nodiscard]] std::uint64_t end() const { return begin_ + text_.size(); }
  [[nodiscard]] std::string_view text() const { return text_; }
  /// Nothing if that is no place in what is kept.
  [[nodiscard]] std::optional<std::string_view> from(std::uint64_t offset) const;
  /// All of it, without the sequences that a terminal would answer a second time, or put in the clipboard.
  [[nodiscard]] std::string replay() const;

  /// Unless `offset` is the end, it starts anew there.
  void append(std::uint64_t offset, std::string_view text);
  /// It leaves a gap, by which every reader learns of that.
  void clear() { append(end() + 1, {}); }

private:
  std::uint64_t begin_ = 0;
  std::string text_;
};

struct WindowSize {
  std::uint16_t columns = 80;
  std::uint16_t rows = 24;
};

struct TerminalState {
  /// False until the keeper has told the rest.
  bool isKnown = false;
  /// The shell's, or 0.
  int pid = 0;
  /// As `workInTerminal`, a moment ago.
  std::string work;
  Scrollback output;
  std::optional<ExitStatus> exit;
  /// Its keeper was stopped or has vanished, and has left nothing.
  bool isGone = false;
};

/// The daemon's end of a terminal's keeper. Destroying it leaves the shell running.
class TerminalLink {
public:
  virtual ~TerminalLink() = default;

  /// `changed` is called on the loop, never from inside a call to the link, and may destroy it.
  static std::shared_ptr<TerminalLink> attach(boost::asio::io_context& io, const Path& folder,
                                              std::function<void()> changed);

  [[nodiscard]] virtual const TerminalState& state() const = 0;
  /// Never blocks. Refused while too much is unread.
  virtual Result<> write(std::string_view keys) = 0;
  /// The program in the foreground is told even if the size is the same, so that it draws itself again.
  virtual void resize(WindowSize size) = 0;
  virtual void clear() = 0;
  /// Tells the keeper to end, and does not wait.
  virtual void hangUp() = 0;
};

/// `folder` exists.
Result<> startTerminal(const Path& folder, Command shell, WindowSize size);

/// The name of a program that runs there besides the shell, or in its place. Empty if there is none.
std::string workInTerminal(const Path& folder);

} // namespace t3::process
