#include "../command.hpp"
#include "../input.hpp"

#include "t3/base/hash.hpp"
#include "t3/contract/files.hpp"

namespace t3::cli {
namespace {

void printFileEntries(const Context& /*context*/, const FileEntries& found) {
  for (const FileEntry& entry : found.entries) {
    printLine(entry.path + (entry.kind == FileKind::Directory ? "/" : ""));
  }
  if (found.truncated) {
    printNote("There are more than these.");
  }
}

void printLineMatches(const Context& /*context*/, const FileGrep::Result& found) {
  for (const LineMatch& match : found.matches) {
    writeText(stdout, fmt::format("{}:{}:{}\n", plainLine(match.path), match.lineNumber, match.lineContent));
  }
  if (found.truncated || found.matches.empty()) {
    printNote(found.truncated ? "There are more than these." : "No line matches.");
  }
}

Exit catFile(const Context& context, FileRead::Args& args) {
  args.asBytes = !context.json;
  T3_LET(read, context.call<FileRead>(args));
  context.json ? printJson(read.raw)
               : writeText(stdout, fromBase64(read.dataBase64.value_or("")).value_or(""));
  return {};
}

Exit writeFromStdin(const Context& context, FileWrite::Args& args) {
  T3_LET(bytes, readInput("-"));
  if (bytes.size() > (10U << 20U)) {
    return fail(ErrorCode::TooLarge,
                "That is more than the limit of 10 MiB. Copy it into the thread's folder.");
  }
  args.dataBase64 = toBase64(bytes);
  T3_LET(written, context.call<FileWrite>(args));
  return context.report(written.raw, written.version);
}

void printSignedUrl(const Context& /*context*/, const SignedUrl& address) {
  printLine(address.url);
}

} // namespace

Commands fileCommands() {
  return {
      printing<FileList, printFileEntries>("file ls", "List a folder of a thread's files"),
      printing<FileFind, printFileEntries>("file find", "Find a thread's files by their paths"),
      printing<FileGrep, printLineMatches>("file grep", "Find lines in a thread's files"),
      command<catFile>("file cat", "Print a thread's file"),
      command<writeFromStdin>("file write",
                              "Make or replace a thread's file from stdin, and print its version"),
      printing<AttachmentUrl, printSignedUrl>("file link",
                                              "Print an address that shows a render or an attachment"),
  };
}

} // namespace t3::cli
