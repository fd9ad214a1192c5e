#include "t3/engine/commands.hpp"

#include "provider_io.hpp"

#include "t3/process/untrusted_folder.hpp"

#include <algorithm>

namespace t3::engine {
namespace {

constexpr std::size_t maxCommandFileBytes = 256U << 10U;

drivers::Host hostAt(const Providers& providers, const CommandSite& site) {
  drivers::Host host = providers.host(site.variables);
  host.readFile = [checkout = site.checkout, outside = host.readFile](const Path& file) {
    if (checkout.empty() || !liesIn(file, checkout)) {
      return outside(file);
    }
    const Path top = realPath(checkout);
    const Path real = realPath(file);
    return liesIn(real, top) ? process::UntrustedFolder(top)
                                   .read(real.lexically_relative(top), maxCommandFileBytes)
                                   .value_or("")
                             : "";
  };
  return host;
}

} // namespace

std::vector<drivers::SlashCommand> mergeCommands(std::vector<drivers::SlashCommand> inFiles,
                                                 const std::vector<drivers::SlashCommand>& told) {
  for (const drivers::SlashCommand& command : told) {
    if (std::ranges::count(inFiles, command.name, &drivers::SlashCommand::name) == 0 &&
        (!command.path || pathExists(*command.path))) {
      inFiles.push_back(command);
    }
  }
  std::ranges::sort(inFiles, {}, &drivers::SlashCommand::name);
  return inFiles;
}

Async<Result<std::vector<drivers::SlashCommand>>> listCommands(Engine& engine, Provider provider,
                                                               CommandSite site) {
  using namespace std::chrono_literals;
  // Only the first answer is waited for.
  co_await engine.catalogues().refresh(10min, engine.catalogues().known(provider) ? 0s : 45s,
                                       provider.instance.id);
  const auto providers = engine.providers();
  const Probed probed = engine.catalogues().known(provider).value_or(Probed{});
  co_return co_await engine.loop().offload(
      Pool::Reads, {}, [&]() -> Result<std::vector<drivers::SlashCommand>> {
        const auto io = makeProviderIo(providers, provider, "/", {site.variables});
        T3_LET(inFiles,
               provider.driver->listCommands(provider.instance, hostAt(*providers, site), *io, site.cwd));
        return mergeCommands(std::move(inFiles), probed.catalogue.commands);
      });
}

std::optional<std::string> expandCommand(const Providers& providers, const Provider& provider,
                                         const CommandSite& site, std::string_view text) {
  return provider.driver->expandCommand(provider.instance, hostAt(providers, site), site.cwd, text);
}

} // namespace t3::engine
