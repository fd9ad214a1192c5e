// The operations on a checkout's files, and the render of one.

#include "checkout_files.hpp"
#include "signed_urls.hpp"

#include "t3/base/text.hpp"
#include "t3/engine/attachments.hpp"
#include "t3/engine/sandbox.hpp"
#include "t3/engine/variables.hpp"
#include "t3/ops/assets.hpp"
#include "t3/workflows/projects.hpp"
#include "t3/workflows/rights.hpp"
#include "t3/workflows/workspace.hpp"

namespace t3::ops {
namespace {

using engine::GitPool;

/// Gives `work` the files of a place, off the loop. With a `lane`, such work takes turns in that folder.
Async<Result<>> withFiles(const Call& call, const FilePlace& place, std::string_view lane,
                          std::function<Result<>(const CheckoutFiles&)> work) {
  if (place.cwd ? place.threadId || place.projectId : place.threadId && place.projectId) {
    co_return invalid("Several of threadId, projectId and cwd are given. Keep one.");
  }
  // Links are followed as far as `trusted`, since an agent can change what lies below that.
  Path folder;
  Path trusted;
  if (place.cwd) {
    T3_CO_LET(real, co_await folderOfProject(call.engine, *place.cwd));
    folder = real;
  } else if (place.projectId) {
    T3_CO_LET(project, call.project());
    trusted = folder = project.workspaceRoot;
  } else {
    T3_CO_LET(record, call.thread());
    T3_CO_LET(working, folderOfThread(call.engine, record));
    folder = working;
    trusted = record.thread.worktreePath.value_or(folder);
  }
  co_return co_await call.engine.loop().runGit(
      lane.empty() ? GitPool::Lookups : GitPool::Files, folder,
      lane.empty() ? "" : fmt::format("{} {}", lane, folder.string()), [&]() -> Result<> {
        const Path top = trusted.empty() ? folder : realPath(folder);
        if (!trusted.empty() && !liesIn(top, realPath(trusted))) {
          return invalid("{} has become a link out of its checkout. Put the folder back.", folder.string());
        }
        T3_LET(files, CheckoutFiles::at(top, call.engine.layout()));
        return work(files);
      });
}

template <class T>
Result<> keepIn(T& kept, Result<T> result) {
  T3_LET(value, std::move(result));
  kept = std::move(value);
  return {};
}

Reply<FileList> listFolderOf(Call& call, const FileList::Args& args) {
  FileEntries found;
  T3_CO_TRY(co_await withFiles(call, args.where, "list", [&](const CheckoutFiles& files) {
    return keepIn(found, files.list(args.path));
  }));
  co_return found;
}

Reply<FileFind> findEntries(Call& call, const FileFind::Args& args) {
  FileEntries found;
  T3_CO_TRY(co_await withFiles(call, args.where, "list",
                               [&](const CheckoutFiles& files) { return keepIn(found, files.find(args)); }));
  co_return found;
}

Reply<FileGrep> grepFiles(Call& call, const FileGrep::Args& args) {
  FileGrep::Result found;
  T3_CO_TRY(co_await withFiles(call, args.where, "grep",
                               [&](const CheckoutFiles& files) { return keepIn(found, files.grep(args)); }));
  co_return found;
}

Reply<FileRead> readOneFile(Call& call, const FileRead::Args& args) {
  FileRead::Result read;
  T3_CO_TRY(co_await withFiles(call, args.where, {},
                               [&](const CheckoutFiles& files) { return keepIn(read, files.read(args)); }));
  co_return read;
}

Reply<FileWrite> writeOneFile(Call& call, const FileWrite::Args& args) {
  T3_CO_TRY(checkPolicyAllowsShell(call, "no writing of files"));
  FileWrite::Result written;
  Path top;
  T3_CO_TRY(co_await withFiles(call, args.where, "save", [&](const CheckoutFiles& files) {
    top = files.top();
    return keepIn(written, files.write(args));
  }));
  call.engine.feed().publishCheckout(top);
  co_return written;
}

Async<Result<Path>> existingFile(const Call& call, const FilePlace& place, const std::string& path) {
  Path real;
  T3_CO_TRY(co_await withFiles(call, place, {}, [&](const CheckoutFiles& files) -> Result<> {
    T3_TRY(keepIn(real, files.resolve(path)));
    T3_TRY(openRealFile(real));
    return {};
  }));
  co_return real;
}

Reply<FileUrl> fileUrl(Call& call, const FileUrl::Args& args) {
  T3_CO_LET(real, co_await existingFile(call, args.where, args.path));
  co_return urlOfFile(call, real, args.download);
}

/// A sandbox hides things inside its checkout too, so the file is read by a process that sees no more.
process::Command readerInSandbox(engine::Engine& engine, const ThreadRecord& own, const Path& file) {
  Thread thread = own.thread;
  thread.sandbox = Sandbox::ReadOnly;
  return engine::confine({engine.layout(), *engine.settings(), engine.projects(), thread},
                         {{"head", "-c", std::to_string(maxFileBytes + 1), file},
                          engine.folderOf(own),
                          engine::variablesOf(engine.layout(), thread)});
}

Result<std::string> bytesToRender(const Path& file, const std::optional<process::Command>& reader) {
  if (!reader) {
    T3_LET(opened, openRealFile(file));
    return opened.read(maxFileBytes + 1);
  }
  T3_LET(finished, process::run(*reader, {.timeout = std::chrono::seconds(30)}));
  return finished.status.succeeded() ? Result<std::string>(std::move(finished.output))
                                     : fail(ErrorCode::CapabilityDenied,
                                            "Your sandbox cannot read that file. Render one that you made.");
}

Reply<Render> showRender(Call& call, const Render::Args& args) {
  engine::Engine& engine = call.engine;
  T3_CO_LET(own, call.ownThread());
  T3_CO_LET(earlier, co_await engine.recall(call.key()));
  if (earlier) {
    co_return Acknowledged{earlier->receipt.sequence};
  }
  if (args.html.has_value() == args.path.has_value()) {
    co_return invalid("A render is either html or a path. Give one of them.");
  }
  Path file = "render.html";
  std::string bytes = args.html.value_or("");
  if (args.path) {
    const FilePlace ownFolder;
    T3_CO_LET(real, co_await existingFile(call, ownFolder, *args.path));
    file = real;
    if (const auto type = mediaTypeOf(file.native()); type != "text/html" && !type.starts_with("image/")) {
      co_return invalid(
          "Only .html, .svg, .png, .jpg, .gif, .webp and .avif files can be shown. Make a page of it.");
    }
    const auto reader = own.thread.sandbox == Sandbox::None
                            ? std::nullopt
                            : std::optional(readerInSandbox(engine, own, file));
    T3_CO_LET(read, co_await engine.loop().runGit(GitPool::Files, file.parent_path(),
                                                  [&] { return bytesToRender(file, reader); }));
    bytes = std::move(read);
  }
  if (trim(bytes).empty()) {
    co_return invalid("There is nothing to show: it is empty, or hidden from your sandbox.");
  }
  const std::uint64_t quota = engine.settings()->limits.attachmentBytes;
  T3_CO_LET(stored,
            co_await engine.loop().offload(engine::Pool::Chores, "attachments", [&]() -> Result<Attachment> {
              T3_TRY(engine::checkAttachmentRoom(engine.layout(), bytes.size(), quota));
              return engine::storeAttachment(engine.layout(), file.filename().native(), bytes);
            }));

  // It adds only to the caller's own conversation, which a turn in any mode may do.
  engine::Command command = call.command(own.thread.id);
  command.guard = [&](const ThreadState& /*state*/) { return checkLive(engine, call.caller); };
  command.inputs.emplace_back(ShowRender{oneLine(args.title), stored});
  const auto accepted = co_await engine.dispatch(std::move(command));
  if (!accepted || accepted->repeated) {
    engine.loop().offload(
        engine::Pool::Chores, {},
        [layout = engine.layout(), stored] { engine::dropAttachments(layout, {stored}); }, [] {});
  }
  T3_CO_TRY(accepted);
  co_return Acknowledged{accepted->receipt.sequence};
}

} // namespace

Handlers fileHandlers() {
  return {serve<FileList, listFolderOf>(), serve<FileFind, findEntries>(),   serve<FileGrep, grepFiles>(),
          serve<FileRead, readOneFile>(),  serve<FileWrite, writeOneFile>(), serve<FileUrl, fileUrl>(),
          serve<Render, showRender>()};
}

} // namespace t3::ops
