#include "../translate.hpp"
#include "queries.hpp"

#include "t3/base/text.hpp"

#include <nlohmann/json.hpp>

#include <map>

namespace t3::drivers::claude {
namespace {

/// How far a listing reads into a transcript for its first prompt.
constexpr std::size_t maxHeadLines = 100;
constexpr std::size_t maxHeadBytes = 4U << 20U;
/// How many transcripts without a prompt a listing passes over.
constexpr std::size_t maxPassedOver = 500;

struct Message {
  bool fromUser = false;
  std::string text;
};

bool isAddedByCli(std::string_view text) {
  constexpr std::array marks = {"<system-reminder>",
                                "<task-notification>",
                                "<command-name>",
                                "<command-message>",
                                "<local-command-",
                                "<bash-stdout>",
                                "<bash-stderr>",
                                "<ide_",
                                "[Request interrupted by user"};
  return std::ranges::any_of(marks, [&](std::string_view mark) { return trim(text).starts_with(mark); });
}

std::string typedText(const Json& content) {
  auto parts = content.is_array() ? wordsIn(content, "text") : std::vector{joinedText(content)};
  std::erase_if(parts, isAddedByCli);
  return joinedText(parts);
}

/// Its text is empty if the row is no message of the conversation.
Message messageOf(const Json& row) {
  const std::string& type = textAt(row, "type");
  const Json& message = member(row, "message");
  const Json& attachment = member(row, "attachment");
  if (flagAt(row, "isSidechain") || flagAt(row, "isMeta") || flagAt(row, "isCompactSummary") ||
      textAt(row, "promptSource") == "system" || textAt(message, "model") == "<synthetic>") {
    return {};
  }
  if (type == "assistant") {
    return {false, joinedText(member(message, "content"))};
  }
  if (type == "user") {
    return {true, typedText(member(message, "content"))};
  }
  // A message that joined a running turn.
  if (textAt(attachment, "type") == "queued_command" && textAt(attachment, "commandMode") == "prompt") {
    return {true, typedText(member(attachment, "prompt"))};
  }
  return {};
}

/// The first prompt gives the title and the folder.
void describe(NativeConversation& conversation, const Json& row, const Message& message) {
  if (conversation.title.empty() && message.fromUser) {
    conversation.title = asLabel(message.text);
    conversation.cwd = textAt(row, "cwd");
  }
}

/// Those of subagents lie deeper, or are named for their agent.
std::vector<FileEntry> transcriptsIn(const Path& home, ProviderIo& io) {
  auto files = io.findFiles(home / "projects", ".jsonl", 1);
  std::erase_if(files, [](const FileEntry& file) { return file.path.stem().string().starts_with("agent-"); });
  return files;
}

NativeConversation headOf(const FileEntry& file, ProviderIo& io) {
  NativeConversation conversation{.nativeId = file.path.stem().string(), .updatedAt = file.modifiedAt};
  std::size_t lines = 0;
  std::size_t bytes = 0;
  // One that cannot be read has no title, and is left out.
  std::ignore = io.readLines(file.path, [&](std::string_view line) {
    const Json row = parseJson(line).value_or(Json());
    describe(conversation, row, messageOf(row));
    bytes += line.size();
    return conversation.title.empty() && ++lines < maxHeadLines && bytes < maxHeadBytes;
  });
  return conversation;
}

/// A rewind deletes no row: the next prompt names an earlier one as its parent. So the rows are a tree.
class RowTree {
public:
  void add(const Json& row) {
    const std::size_t index = nodes_.size();
    const std::string& uuid = textAt(row, "uuid");
    if (uuid.empty() || flagAt(row, "isSidechain")) {
      nodes_.emplace_back();
      return;
    }
    const Message message = messageOf(row);
    nodes_.push_back({parentOf(row), textAt(row, "type") == "user" && !message.text.empty()});
    indexes_[uuid] = index;
    previous_ = index;
    if (textAt(row, "type") == "user" || textAt(row, "type") == "assistant") {
      leaf_ = index;
    }
  }

  /// For each row. Parallel tool calls branch too, so only what follows a prompt that was left counts.
  [[nodiscard]] std::vector<bool> rewound() const {
    std::vector<bool> current(nodes_.size());
    for (auto index = leaf_; index; index = nodes_[*index].parent) {
      current[*index] = true;
    }
    std::vector<bool> left(nodes_.size());
    for (std::size_t index = 0; index < nodes_.size(); ++index) {
      const Node& node = nodes_[index];
      left[index] = !current[index] && (node.isPrompt || (node.parent && left[*node.parent]));
    }
    return left;
  }

private:
  struct Node {
    /// Always an earlier row.
    std::optional<std::size_t> parent;
    bool isPrompt = false;
  };

  /// A compaction starts the chain anew, and a damaged row leaves a gap. Neither is a rewind.
  [[nodiscard]] std::optional<std::size_t> parentOf(const Json& row) const {
    const auto parent = optionalTextAt(row, "parentUuid");
    if (!parent && row.contains("parentUuid") && textAt(row, "subtype") != "compact_boundary") {
      return std::nullopt;
    }
    const auto found = indexes_.find(parent.value_or(textAt(row, "logicalParentUuid")));
    return found != indexes_.end() ? found->second : previous_;
  }

  std::vector<Node> nodes_;
  std::map<std::string, std::size_t> indexes_;
  std::optional<std::size_t> previous_;
  std::optional<std::size_t> leaf_;
};

} // namespace

std::vector<NativeConversation> listTranscripts(const Path& home, ProviderIo& io, std::size_t limit) {
  std::vector<NativeConversation> found;
  std::size_t passedOver = 0;
  for (const FileEntry& file : transcriptsIn(home, io)) {
    if (found.size() >= limit || passedOver >= maxPassedOver) {
      break;
    }
    if (auto conversation = headOf(file, io); conversation.title.empty()) {
      ++passedOver;
    } else {
      found.push_back(std::move(conversation));
    }
  }
  return found;
}

Result<NativeConversation> readTranscript(const Path& home, ProviderIo& io, const std::string& id,
                                          const MessageSink& each) {
  // The id is only compared with the names that are there, so it cannot lead elsewhere.
  const auto files = transcriptsIn(home, io);
  const auto file =
      std::ranges::find(files, id, [](const FileEntry& entry) { return entry.path.stem().string(); });
  if (file == files.end()) {
    return fail(ErrorCode::ThreadNotFound,
                "Claude Code has no conversation \"{}\". Check the id and the instance.", asLabel(id));
  }
  NativeConversation conversation{.nativeId = id, .updatedAt = file->modifiedAt};
  RowTree tree;
  T3_TRY(io.readLines(file->path, [&](std::string_view line) {
    tree.add(parseJson(line).value_or(Json()));
    return true;
  }));
  const std::vector<bool> rewound = tree.rewound();
  std::size_t next = 0;
  const auto take = [&](std::string_view line) {
    // The file may have grown since.
    if (const std::size_t index = next++; index < rewound.size() && rewound[index]) {
      return true;
    }
    const Json row = parseJson(line).value_or(Json());
    if (Message message = messageOf(row); !message.text.empty()) {
      describe(conversation, row, message);
      const auto time = parseTime(textAt(row, "timestamp"));
      each(message.fromUser, std::move(message.text), time ? std::optional(*time) : std::nullopt);
    }
    return true;
  };
  T3_TRY(io.readLines(file->path, take));
  return conversation;
}

} // namespace t3::drivers::claude
