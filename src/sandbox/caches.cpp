#include "caches.hpp"

#include "home.hpp"

#include "t3/base/text.hpp"
#include "t3/process/untrusted_folder.hpp"

#include <algorithm>

namespace t3::sandbox {
namespace {

// Each is a list with commas between its entries.
constexpr std::string_view keptInCacheHome =
    "bazel,bazelisk,black,ccache,composer,copilot,deno,go-build,golangci-lint,mypy,node,node-gyp,pdm,pip,"
    "pip-tools,pipenv,pnpm,pre-commit,pypoetry,sccache,t3-tools,typescript,uv,virtualenv,yarn,zig";
/// Programs and models that the user has downloaded, which are shown as they are.
constexpr std::string_view shownInCacheHome =
    "Cypress,electron,huggingface/hub,ms-playwright,prisma,puppeteer,selenium,torch";
/// These are moved only by their variables.
constexpr std::string_view cacheVariables =
    "npm_config_cache,NPM_CONFIG_CACHE,PIP_CACHE_DIR,UV_CACHE_DIR,GOCACHE,GOMODCACHE,CCACHE_DIR,SCCACHE_DIR,"
    "CARGO_TARGET_DIR,YARN_CACHE_FOLDER,COREPACK_HOME,DENO_DIR";
/// These are replaced only where the user has the tool's folder, or else there would be a mount for each.
constexpr std::string_view cachesInHome =
    ".ccache,.bun/install/cache,.nuget/packages,.ivy2,.sbt/boot,.pub-cache,.hex";

/// Programs that are installed go last in PATH, so that none can take the place of the user's.
void redirectInstalls(View& view, const Path& tools) {
  process::Environment& environment = view.command.environment;
  bool isUsed = false;
  for (const auto& [program, variable, usual, folder] :
       {std::tuple{"go", "GOBIN", view.folder("GOPATH", "go") / "bin", tools / "bin"},
        {"cargo", "CARGO_INSTALL_ROOT", view.folder("CARGO_HOME", ".cargo") / "bin", tools}}) {
    const Path chosen = view.folder(variable, usual);
    if (process::findProgram(program, environment) && !liesIn(chosen, view.plan.checkout) &&
        !view.isInSettings(chosen)) {
      environment[variable] = folder;
      isUsed = true;
    }
  }
  if (isUsed) {
    environment["PATH"] += ":" + (tools / "bin").string();
  }
}

/// rustup gets a home among the caches, with links to the user's toolchains.
void lendToolchains(View& view, const Path& store) {
  const Path users = view.folder("RUSTUP_HOME", ".rustup");
  if (!isFolder(users) || liesIn(users, view.plan.checkout) || view.isInSettings(users)) {
    return;
  }
  const process::UntrustedFolder caches(store);
  const Path own = "rustup";
  std::ignore = caches.copyIn(users / "settings.toml", own / "settings.toml");
  for (const Path& link : listFolder(store / own / "toolchains")) {
    if (!pathExists(link)) {
      caches.remove(own / "toolchains" / link.filename());
    }
  }
  for (const Path& toolchain : listFolder(users / "toolchains")) {
    const Path link = own / "toolchains" / toolchain.filename();
    // Another sandbox may be using it, or making it too.
    if (std::error_code missing; fs::read_symlink(store / link, missing) != toolchain) {
      std::ignore = caches.link(toolchain, link);
    }
  }
  view.command.environment["RUSTUP_HOME"] = store / own;
}

/// From 3.9 on, Maven reads what its own repository lacks from a second one.
void lendArtifacts(View& view) {
  if (const Path users = view.home() / ".m2/repository"; isFolder(users) && !view.isInSettings(users)) {
    view.mounts.substitute("/run/maven", users, Access::ReadOnly);
    view.command.environment["MAVEN_OPTS"].insert(0, "-Dmaven.repo.local.tail=/run/maven ");
  }
}

} // namespace

Caches::Caches(const View& view)
    : checkout_(realPath(view.plan.checkout)), cacheHome_(realPath(view.folder("XDG_CACHE_HOME", ".cache"))) {
  const Path home = view.home();
  if (!liesIn(cacheHome_, checkout_)) {
    toolFolders_.push_back(cacheHome_);
  }
  for (const std::string_view name : split(keptInCacheHome, ',')) {
    add(cacheHome_ / name, "cache-" + std::string(name));
  }
  add(home / ".npm", "npm");
  add(home / (isFolder(home / ".yarn") ? ".yarn/berry" : ".yarn"), "yarn");
  add(placeOf(view.folder("GOPATH", "go") / "pkg"), "go");
  addToolFolder(view.folder("CARGO_HOME", ".cargo"), "cargo", "registry,git");
  addToolFolder(home / ".m2", "maven", "repository,wrapper");
  addToolFolder(view.folder("GRADLE_USER_HOME", ".gradle"), "gradle",
                "caches,wrapper,native,daemon,notifications,.tmp");
  for (const Path path : split(cachesInHome, ',')) {
    if (isFolder(home / *path.begin())) {
      add(placeOf(home / path), path.begin()->string().substr(1));
    }
  }
  for (const std::string_view name : split(cacheVariables, ',')) {
    if (const Path folder = view.folder(std::string(name), ""); folder != view.folder("", "")) {
      add(placeOf(folder), lowerAscii(name));
    }
  }
  // These hold programs too, so the user's own stay in view.
  const Path data = view.folder("XDG_DATA_HOME", ".local/share");
  for (const auto& [variable, usual] : {std::pair{"UV_PYTHON_INSTALL_DIR", data / "uv/python"},
                                        {"WORKON_HOME", data / "virtualenvs"},
                                        {"CONAN_HOME", home / ".conan2"}}) {
    if (!pathExists(usual)) {
      variables_[variable] = cacheHome_ / "t3-tools" / usual.filename();
    }
  }
  // pnpm refuses a node_modules that names another store, and would make one in the checkout since it cannot
  // link.
  const Path pnpm = view.folder("PNPM_HOME", data / "pnpm");
  if (process::findProgram("pnpm", view.command.environment)) {
    add(placeOf(pnpm / "store"), "pnpm-store");
    variables_["npm_config_store_dir"] = variables_["pnpm_config_store_dir"] = pnpm / "store";
  }
  for (const auto* paths : {&view.plan.settings.read, &view.plan.settings.write}) {
    for (const std::string& path : *paths) {
      caches_.erase(placeOf(path));
    }
  }
}

void Caches::add(const Path& place, const std::string& name) {
  const bool isTaken =
      std::ranges::any_of(caches_, [&](const auto& each) { return liesIn(place, each.first); });
  if (!isTaken && !liesIn(place, checkout_) && !liesIn(checkout_, place)) {
    caches_[place] = name;
  }
}

void Caches::addToolFolder(const Path& folder, const std::string& tool, std::string_view caches) {
  const Path real = realPath(folder);
  if (!isFolder(real)) {
    add(real, tool);
  } else if (!liesIn(real, checkout_)) {
    toolFolders_.push_back(real);
    for (const std::string_view name : split(caches, ',')) {
      add(real / name, fmt::format("{}-{}", tool, name));
    }
  }
}

std::set<Path> Caches::places() const {
  std::set<Path> all(toolFolders_.begin(), toolFolders_.end());
  for (const auto& [place, name] : caches_) {
    all.insert(place);
  }
  return all;
}

Result<> Caches::provide(View& view, const Credentials& credentials) const {
  for (int number = 0; const Path& folder : toolFolders_) {
    T3_LET(standIn, view.scratch(fmt::format("tool-{}", number++)));
    view.standIns[folder] = standIn;
    view.mounts.substitute(folder, standIn, Access::Writable);
    for (const Path& entry : folder == cacheHome_ ? std::vector<Path>() : listFolder(folder)) {
      if (!caches_.contains(entry)) {
        lendEntry(view, credentials, entry, standIn);
      }
    }
  }
  std::set<Path> shown;
  for (const std::string_view name : split(shownInCacheHome, ',')) {
    shown.insert(cacheHome_ / name);
  }
  std::vector<Path> installed;
  for (const Path& program : view.programs()) {
    for (const Path& path : {program, realPath(program)}) {
      if (liesIn(path, cacheHome_) && path != cacheHome_) {
        shown.insert(cacheHome_ / *path.lexically_relative(cacheHome_).begin());
      }
      installed.push_back(path);
    }
  }
  for (const Path& path : shown) {
    view.mounts.show(path);
  }

  T3_LET(store, view.plan.writes ? Result<Path>(view.plan.caches) : view.scratch("caches"));
  T3_TRY(makePrivateFolder(store));
  for (const auto& [place, name] : caches_) {
    // A program that was installed there must still be found.
    if (std::ranges::any_of(installed,
                            [&](const Path& path) { return liesIn(path, place) && pathExists(path); })) {
      view.mounts.show(place);
      continue;
    }
    T3_TRY(process::UntrustedFolder(store).makeFolder(name));
    Path above = place.parent_path();
    while (!view.standIns.contains(above) && !pathExists(above)) {
      above = above.parent_path();
    }
    // A link costs nothing, and a mount much.
    if (const auto standIn = view.standIns.find(above); standIn != view.standIns.end()) {
      T3_TRY(process::UntrustedFolder(standIn->second)
                 .link(realPath(store) / name, place.lexically_relative(above)));
    } else {
      // Not from the store's own folder, whose entries a sandbox could turn into links.
      const Path own = realPath(store).string() + "-" + name;
      T3_TRY(makePrivateFolder(own));
      view.mounts.substitute(place, own, Access::Writable);
    }
  }
  view.command.environment.insert(variables_.begin(), variables_.end());
  redirectInstalls(view, realPath(store) / "installed");
  lendToolchains(view, realPath(store));
  lendArtifacts(view);
  view.plan.caches = store;
  return {};
}

} // namespace t3::sandbox
