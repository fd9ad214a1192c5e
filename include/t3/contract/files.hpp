#pragma once

// A checkout's files, addresses for them and for attachments, and renders.

#include "t3/contract/common.hpp"

namespace t3::contract {

T3_RECORD(FilePlace,
  (optional<string>, threadId, namesThread) (optional<string>, projectId, namesProject)
  (optional<string>, cwd, trimmed().about("Instead of those: a folder of a project, or of a checkout of its repository.")));

inline constexpr Rules aFilePath =
    about("From that folder. It cannot lead out, or into .git.").argument("path");

enum class FileKind { File, Directory, Other };
T3_ENUM_NAMES(FileKind, "file", "directory", "other")

T3_RECORD(FileEntry,
  (string, path)
  (FileKind, kind, about("A link counts as what it leads to, and as other if that is outside or missing."))
  (optional<Int>, sizeBytes) (optional<bool>, ignored, about("By git.")));
T3_RECORD(FileEntries, (vector<FileEntry>, entries) (bool, truncated));

inline constexpr Int maxFileEntries = 20'000;

struct FileList {
  static constexpr Spec spec{
      "file_list", "Lists one folder of a thread's or a project's files, folders first.", Right::ReadFiles};
  T3_RECORD(Args,
    (FilePlace, where, inlined) (string, path, aFilePath.argument("[folder]", "A folder in the thread's. Default: its top"), ""));
  using Result = FileEntries;
};

enum class FileFilter { All, File, Directory, Image, Ignored };
T3_ENUM_NAMES(FileFilter, "all", "file", "directory", "image", "ignored")

struct FileFind {
  static constexpr Spec spec{"file_find",
                             "Finds files and folders by the letters of their paths, the best first.",
                             Right::ReadFiles};
  T3_RECORD(Args,
    (FilePlace, where, inlined) (string, query, trimmed(256, 0).argument("[query]", "Letters of the path, in order"), "")
    (FileFilter, only, about("What git ignores is found only with ignored.").flag("--only KIND"), FileFilter::All)
    (Int, limit, pageOf(maxFileEntries).flag("--limit COUNT", "At most so many"), 200));
  using Result = FileEntries;
};

T3_RECORD(MatchRange, (Int, start) (Int, end));
T3_RECORD(LineMatch,
  (string, path) (Int, lineNumber) (string, lineContent, about("Of a long line, the part around its first match."))
  (vector<MatchRange>, matchRanges, about("In lineContent, in UTF-16 units.")));

struct FileGrep {
  static constexpr Spec spec{"file_grep", "Finds lines in the text files that git does not ignore.",
                             Right::ReadFiles};
  T3_RECORD(Args,
    (FilePlace, where, inlined) (string, query, argument("text", "What to look for in each line"))
    (bool, caseSensitive, flag("--case-sensitive", "Tell upper case from lower"))
    (bool, wholeWord, flag("--word", "Only whole words"))
    (bool, useRegex, about("The query is a PCRE2 pattern.").flag("--regex", "The text is a PCRE2 pattern"))
    (Int, limit, pageOf(2000).flag("--limit COUNT", "At most so many lines"), 200));
  T3_RECORD(Result,
    (vector<LineMatch>, matches) (bool, truncated, about("There are more, or the search's 10 seconds ran out."))
    (vector<string>, warnings));
};

struct FileRead {
  static constexpr Spec spec{"file_read", "Reads a file: its first 2 MiB as text, or up to 10 MiB as bytes.",
                             Right::ReadFiles};
  T3_RECORD(Args, (FilePlace, where, inlined) (string, path, aFilePath) (bool, asBytes));
  T3_RECORD(Result,
    (string, path, about("With links resolved.")) (Int, sizeBytes)
    (optional<string>, text, about("Missing if the file is binary or not UTF-8.")) (optional<string>, dataBase64)
    (bool, truncated) (optional<string>, version, about("For file_write. Missing if it is truncated.")));
};

struct FileWrite {
  static constexpr Spec spec{"file_write", "Makes or replaces a file at once, keeping its permissions.",
                             Right::WriteFiles};
  T3_RECORD(Args,
    (FilePlace, where, inlined) (string, path, aFilePath)
    (optional<string>, text, about("It replaces only text, and keeps that file's byte order mark and line ends."))
    (optional<string>, dataBase64, about("Instead of text: the exact bytes."))
    (optional<string>, version, anId.about("The one that it replaces. A file that exists needs this or force.")
                                    .flag("--replaces VERSION", "Only if the file has this version, from `t3 file cat --json`"))
    (bool, force, flag("--force", "Replace whatever the file holds")));
  T3_RECORD(Result, (string, path) (Int, sizeBytes) (string, version));
};

T3_RECORD(SignedUrl,
  (string, relativeUrl, about("It is its own credential, until it expires or the session ends."))
  (string, url, about("The same, for the daemon's machine.")) (Time, expiresAt));

inline constexpr Rules forSaving = flag("--download", "Have a browser save it, and not show it");

struct FileUrl {
  static constexpr Spec spec{"file_url", "Gives an address that serves a file for an hour.",
                             Right::ReadFiles};
  T3_RECORD(Args, (FilePlace, where, inlined) (string, path, aFilePath) (bool, download, forSaving));
  using Result = SignedUrl;
  static constexpr Needs needs = Needs::LastingDaemon;
};

struct AttachmentUrl {
  static constexpr Spec spec{
      "attachment_url", "Gives an address that serves an attachment or a render for an hour.", Right::Read};
  T3_RECORD(Args, (string, attachmentId, anId.argument("id", "That of an attachment or a render")) (bool, download, forSaving));
  using Result = SignedUrl;
  static constexpr Needs needs = Needs::LastingDaemon;
};

struct AttachmentUploadUrl {
  static constexpr Spec spec{"attachment_upload_url",
                             "Gives an address to which an attachment's bytes can be posted.", Right::Launch};
  T3_RECORD(Args, (string, name, trimmed(1024)) (Int, sizeBytes, atLeast(0)));
  T3_RECORD(Result, (string, attachmentId) (SignedUrl, address, inlined));
  static constexpr Needs needs = Needs::LastingDaemon;
};

struct AttachmentDelete {
  static constexpr Spec spec{"attachment_delete", "Deletes an attachment, unless a thread has it.",
                             Right::Operate};
  T3_RECORD(Args, (string, attachmentId, anId));
  T3_RECORD(Result, (bool, deleted));
};

struct Render {
  static constexpr Spec spec{
      "t3_render",
      "Shows the user a page, chart or image in the conversation. A page's scripts run, but it has "
      "no network and no other files: put libraries, styles and data inline.",
      Right::Operate, Agents::Thread};
  T3_RECORD(Args,
    (string, title, trimmed(200)) (optional<string>, html, about("A whole page, a fragment or an SVG."))
    (optional<string>, path, trimmed().about("Instead of html: an .html file or an image in your checkout. It is copied."))
    (optional<string>, clientRequestId, repeatKey));
  using Result = Acknowledged;
};

} // namespace t3::contract
