// T3's methods for files, assets and attachments.

#include "handlers.hpp"

#include "t3/base/text.hpp"
#include "t3/config/layout.hpp"
#include "t3/contract/files.hpp"
#include "t3/engine/attachments.hpp"
#include "t3/workflows/projects.hpp"

namespace t3::t3compat {
namespace {

constexpr std::size_t maxBrowsedFolders = 2000;
constexpr std::size_t maxRememberedVersions = 1000;

constexpr Spec fileMethod(std::string_view name, std::string_view summary, Right right = Right::ReadFiles) {
  return {.name = name, .summary = summary, .right = right, .form = Form::Method};
}

struct BrowseFolders {
  static constexpr Spec spec = fileMethod("filesystem.browse", "Lists the folders that complete a path.");
  T3_RECORD(Args, (string, partialPath, trimmed()) (optional<string>, cwd, trimmed()));
  using Result = Json;
};

struct GetFileMetadata {
  static constexpr Spec spec = fileMethod("filesystem.getMetadata", "Says what is at paths in projects.");
  T3_RECORD(Args, (vector<string>, paths, trimmed().entries(1, 64)));
  using Result = Json;
};

struct ListEntries {
  static constexpr Spec spec =
      fileMethod("projects.listEntries", "Lists one folder, or all files and folders.");
  T3_RECORD(Args, (string, cwd, trimmed()) (optional<string>, directoryPath));
  using Result = Json;
};

struct ListIgnoredFiles {
  static constexpr Spec spec =
      fileMethod("projects.listIgnoredFiles", "Lists ignored files outside ignored folders.");
  using Args = ListEntries::Args;
  using Result = Json;
};

struct SearchEntries {
  static constexpr Spec spec =
      fileMethod("projects.searchEntries", "Finds files and folders by their paths.");
  T3_RECORD(Args, (string, cwd, trimmed()) (string, query) (Int, limit, pageOf(200)) (optional<string>, kind) (bool, imageOnly));
  using Result = Json;
};

struct SearchContents {
  static constexpr Spec spec = fileMethod("projects.searchContents", "Finds lines in files.");
  using Args = FileGrep::Args;
  using Result = Json;
};

struct ReadProjectFile {
  static constexpr Spec spec = fileMethod("projects.readFile", "Reads a text file.");
  T3_RECORD(Args, (string, cwd, trimmed()) (string, relativePath, trimmed()));
  using Result = Json;
};

struct WriteProjectFile {
  static constexpr Spec spec = fileMethod("projects.writeFile", "Writes a text file.", Right::WriteFiles);
  T3_RECORD(Args, (ReadProjectFile::Args, file, inlined) (string, contents));
  using Result = Json;
};

struct PersistAttachments {
  static constexpr Spec spec =
      fileMethod("assets.persistChatAttachments", "Stores a message's images.", Right::Launch);
  T3_RECORD(Args, (vector<Json>, attachments, anyObject.entries(0, engine::maxAttachments)));
  using Result = Json;
};

struct CreateAssetUrl {
  static constexpr Spec spec =
      fileMethod("assets.createUrl", "Gives the address of an attachment, file or icon.", Right::Read);
  T3_RECORD(Args, (Json, resource, anyObject));
  using Result = Json;
};

struct CreateUploadUrl {
  static constexpr Spec spec =
      fileMethod("attachments.createUploadUrl", "Gives an address for an upload.", Right::Launch);
  using Args = AttachmentUploadUrl::Args;
  using Result = Json;
};

struct DeleteUpload {
  static constexpr Spec spec =
      fileMethod("attachments.delete", "Deletes an upload that no thread has.", Right::Operate);
  using Args = AttachmentDelete::Args;
  using Result = Json;
};

/// A client trims names, and one that it cannot decode would close its socket.
bool isPlainName(const std::string& name) {
  return !name.empty() && trim(name) == name && cleanUtf8(name) == name;
}

Result<Json> foldersCompleting(const BrowseFolders::Args& args) {
  const std::string& typed = args.partialPath;
  if (!typed.starts_with('/') && !typed.starts_with('~') && !args.cwd) {
    return invalid("The path is relative, and no project is open. Start it with / or ~.");
  }
  const bool isWhole = typed.ends_with('/') || typed == "~";
  const std::size_t slash = isWhole ? typed.size() : typed.rfind('/') + 1;
  const std::string start = lowerAscii(typed.substr(slash));
  const std::string above = typed.substr(0, slash);
  const Path named =
      above.starts_with('~') ? config::expandPath(above) : config::expandPath(args.cwd.value_or("/")) / above;
  const Path parent = (named / "").lexically_normal().parent_path();

  std::map<std::string, Path> folders;
  std::error_code problem;
  for (fs::directory_iterator at(parent, fs::directory_options::skip_permission_denied, problem);
       at != fs::directory_iterator() && folders.size() < maxBrowsedFolders; at.increment(problem)) {
    const std::string name = at->path().filename();
    if (lowerAscii(name).starts_with(start) && isFolder(at->path()) && isPlainName(name)) {
      folders[name] = at->path();
    }
  }
  if (problem) {
    return invalid("{} cannot be listed: {}. Check the path.", cleanUtf8(parent.native()), problem.message());
  }
  Json entries = Json::array();
  for (const auto& [name, path] : folders) {
    entries.push_back({{"name", name}, {"fullPath", path.string()}});
  }
  return Json{{"parentPath", parent.string()}, {"entries", std::move(entries)}};
}

Reply<BrowseFolders> browseFolders(Call& call, const BrowseFolders::Args& args) {
  co_return co_await call.engine.loop().offload(engine::Pool::Chores, "browse",
                                                [&] { return foldersCompleting(args); });
}

Reply<GetFileMetadata> getFileMetadata(Call& call, const GetFileMetadata::Args& args) {
  Json entries = Json::array();
  for (const string& path : args.paths) {
    Json& entry = entries.emplace_back();
    const auto real = co_await folderOfProject(
        call.engine, path.starts_with('~') ? config::expandPath(path).string() : path);
    if (!real) {
      continue;
    }
    T3_CO_TRY(co_await call.engine.loop().offload(engine::Pool::Chores, {}, [&]() -> Result<> {
      std::error_code notFile;
      const std::uintmax_t size = fs::file_size(*real, notFile);
      entry["kind"] = !notFile ? "file" : isFolder(*real) ? "directory" : "other";
      if (!notFile) {
        entry["byteLength"] = size;
      }
      return {};
    }));
  }
  co_return Json{{"entries", std::move(entries)}};
}

/// Runs an operation whose result has a list of paths, and leaves out what a client cannot show.
Async<Result<Json>> runForPaths(const Call& call, std::string operation, Json arguments,
                                std::string list = "entries") {
  T3_CO_LET(result, co_await OperationCaller(call).run(std::move(operation), std::move(arguments)));
  std::erase_if(result[list].get_ref<Json::array_t&>(), [](const Json& entry) {
    return textAt(entry, "kind") == "other" || !isPlainName(textAt(entry, "path"));
  });
  co_return std::move(result);
}

Reply<ListEntries> listEntries(Call& call, const ListEntries::Args& args) {
  return args.directoryPath
             ? runForPaths(call, "file_list", {{"cwd", args.cwd}, {"path", *args.directoryPath}})
             : runForPaths(call, "file_find", {{"cwd", args.cwd}, {"limit", maxFileEntries}});
}

Reply<ListIgnoredFiles> listIgnoredFiles(Call& call, const ListEntries::Args& args) {
  const Json arguments{{"cwd", args.cwd}, {"only", "ignored"}, {"limit", 1000}};
  T3_CO_LET(found, co_await runForPaths(call, "file_find", arguments));
  Json files = Json::array();
  for (const Json& entry : found["entries"]) {
    files.push_back({{"path", entry["path"]}, {"byteLength", entry["sizeBytes"]}});
  }
  co_return Json{{"files", std::move(files)}, {"truncated", found["truncated"]}};
}

Reply<SearchEntries> searchEntries(Call& call, const SearchEntries::Args& args) {
  return runForPaths(call, "file_find",
                     {{"cwd", args.cwd},
                      {"query", args.query},
                      {"limit", args.limit},
                      {"only", args.imageOnly ? "image" : args.kind.value_or("all")}});
}

Reply<SearchContents> searchContents(Call& call, const FileGrep::Args& args) {
  return runForPaths(call, "file_grep", encodeArguments(args), "matches");
}

/// T3's writes name no version, so each replaces the one that its session last read or wrote. Empty if that
/// is not known. For the loop's thread only.
std::string& versionSeen(const Call& call, const ReadProjectFile::Args& file) {
  static std::vector<std::pair<std::string, std::string>> seen;
  const std::string key =
      call.caller.id + ' ' + (Path(file.cwd) / file.relativePath).lexically_normal().string();
  auto found = std::ranges::find(seen, key, &decltype(seen)::value_type::first);
  if (found == seen.end()) {
    if (seen.size() == maxRememberedVersions) {
      seen.erase(seen.begin());
    }
    found = seen.insert(seen.end(), {key, ""});
  }
  std::rotate(found, found + 1, seen.end());
  return seen.back().second;
}

Reply<ReadProjectFile> readProjectFile(Call& call, const ReadProjectFile::Args& args) {
  const Json arguments{{"cwd", args.cwd}, {"path", args.relativePath}};
  auto read = co_await OperationCaller(call).run("file_read", arguments);
  versionSeen(call, args) = read ? textAt(*read, "version") : "";
  T3_CO_LET(file, std::move(read));
  if (!file.contains("text")) {
    co_return invalid("The file is binary, or not UTF-8, so it cannot be shown as text.");
  }
  co_return Json{{"relativePath", args.relativePath},
                 {"contents", std::move(file["text"])},
                 {"byteLength", file["sizeBytes"]},
                 {"truncated", file["truncated"]}};
}

Reply<WriteProjectFile> writeProjectFile(Call& call, const WriteProjectFile::Args& args) {
  Json arguments{{"cwd", args.file.cwd}, {"path", args.file.relativePath}, {"text", args.contents}};
  if (const std::string version = versionSeen(call, args.file); version.empty()) {
    arguments["force"] = true;
  } else {
    arguments["version"] = version;
  }
  T3_CO_LET(written, co_await OperationCaller(call).run("file_write", std::move(arguments)));
  versionSeen(call, args.file) = textAt(written, "version");
  co_return Json{{"relativePath", args.file.relativePath}};
}

Reply<PersistAttachments> persistAttachments(Call& call, const PersistAttachments::Args& args) {
  const OperationCaller operations(call);
  std::vector<Attachment> stored;
  Result<> outcome;
  for (auto image = args.attachments.begin(); outcome && image != args.attachments.end(); ++image) {
    constexpr std::string_view mark = ";base64,";
    const std::string& url = textAt(*image, "dataUrl");
    const std::size_t start = url.starts_with("data:") ? url.find(mark) : std::string::npos;
    Json arguments{{"name", textAt(*image, "name")},
                   {"dataBase64", start == std::string::npos ? "" : url.substr(start + mark.size())}};
    const auto upload = co_await operations.run("attachment_upload", std::move(arguments));
    if (!upload) {
      outcome = std::unexpected(upload.error());
    } else if (stored.emplace_back(decode<Attachment>(*upload).value()).type != AttachmentType::Image) {
      outcome =
          invalid("{} is no PNG, JPEG, GIF or WebP image in a data URL. Convert it.", stored.back().name);
    }
  }
  if (!outcome) {
    std::ignore = co_await call.engine.loop().offload(engine::Pool::Chores, {}, [&]() -> Result<> {
      engine::dropAttachments(call.engine.layout(), stored);
      return {};
    });
  }
  T3_CO_TRY(outcome);
  co_return Json{{"attachments", encode(stored)}};
}

/// Runs an operation that gives an address. T3 counts its end in milliseconds.
Async<Result<Json>> runForUrl(const Call& call, std::string operation, Json arguments) {
  T3_CO_LET(result, co_await OperationCaller(call).run(std::move(operation), std::move(arguments)));
  result["expiresAt"] = decode<Time>(result["expiresAt"]).value().time_since_epoch().count();
  result.erase("url");
  co_return std::move(result);
}

Reply<CreateAssetUrl> faviconUrl(const Call& call, const Json& resource) {
  const std::string places =
      textAt(resource, "path") +
      "\nfavicon.svg\nfavicon.ico\nfavicon.png\npublic/favicon.svg\n"
      "public/favicon.ico\npublic/favicon.png\napp/favicon.ico\napp/icon.png\nsrc/app/favicon.ico\n"
      "static/favicon.png\nassets/icon.png\nassets/logo.svg";
  for (const std::string_view path : split(trim(places), '\n')) {
    const Json arguments{{"cwd", textAt(resource, "cwd")}, {"path", path}};
    auto found = co_await runForUrl(call, "file_url", arguments);
    if (found) {
      co_return found;
    }
  }
  co_return Json{{"relativeUrl", "/api/assets/none/project-favicon-missing"},
                 {"expiresAt", (currentTime() + std::chrono::hours(1)).time_since_epoch().count()}};
}

Reply<CreateAssetUrl> noAssetUrl() {
  co_return invalid("t3d has no assets of that kind.");
}

Reply<CreateAssetUrl> createAssetUrl(Call& call, const CreateAssetUrl::Args& args) {
  const Json& resource = args.resource;
  const std::string& kind = textAt(resource, "_tag");
  if (kind == "attachment") {
    return runForUrl(call, "attachment_url",
                     {{"attachmentId", textAt(resource, "attachmentId")},
                      {"download", textAt(resource, "disposition") == "attachment"}});
  }
  if (kind == "workspace-file" || kind == "media-file" || kind == "draft-workspace-file") {
    const char* place = kind == "draft-workspace-file" ? "cwd" : "threadId";
    return runForUrl(call, "file_url",
                     {{place, textAt(resource, place)}, {"path", textAt(resource, "path")}});
  }
  return kind == "project-favicon" ? faviconUrl(call, resource) : noAssetUrl();
}

Reply<CreateUploadUrl> createUploadUrl(Call& call, const AttachmentUploadUrl::Args& args) {
  return runForUrl(call, "attachment_upload_url", encode(args));
}

Reply<DeleteUpload> deleteUpload(Call& call, const AttachmentDelete::Args& args) {
  T3_CO_TRY(co_await OperationCaller(call).run("attachment_delete", encode(args)));
  co_return Json();
}

} // namespace

Handlers fileMethods() {
  return {serve<BrowseFolders, browseFolders>(),
          serve<GetFileMetadata, getFileMetadata>(),
          serve<ListEntries, listEntries>(),
          serve<ListIgnoredFiles, listIgnoredFiles>(),
          serve<SearchEntries, searchEntries>(),
          serve<SearchContents, searchContents>(),
          serve<ReadProjectFile, readProjectFile>(),
          serve<WriteProjectFile, writeProjectFile>(),
          serve<PersistAttachments, persistAttachments>(),
          serve<CreateAssetUrl, createAssetUrl>(),
          serve<CreateUploadUrl, createUploadUrl>(),
          serve<DeleteUpload, deleteUpload>()};
}

} // namespace t3::t3compat
