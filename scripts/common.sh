# shellcheck shell=bash
# What the scripts share. They source it after changing to the top of the checkout.

build_packages=(
  bubblewrap ccache clang-19 cmake git mold ninja-build pkg-config
  catch2 libboost1.81-dev libcli11-dev libfmt-dev libgit2-dev libspdlog-dev libsqlite3-dev libssl-dev
  libabsl-dev libqrcodegencpp-dev libvalijson-dev nlohmann-json3-dev tzdata
)

die() {
  echo "$*" >&2
  exit 1
}

has_command() {
  command -v "$1" >/dev/null
}

# Installs those of the Debian packages that are missing. Other systems must bring their own.
install_packages() {
  has_command dpkg-query || return 0
  local installed package missing=() sudo=()
  installed=$(dpkg-query --show --showformat '${db:Status-Status} ${Package}\n' "$@" 2>/dev/null || true)
  for package in "$@"; do
    [[ $'\n'$installed$'\n' == *$'\n'"installed $package"$'\n'* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  if ((EUID != 0)); then
    has_command sudo || die "Packages are missing. As root, run: apt-get install ${missing[*]}"
    sudo=(sudo)
  fi
  echo "Installing ${missing[*]}" >&2
  local apt=("${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
  # One broken source must not stop an install that the others can serve.
  "${apt[@]}" update </dev/null || true
  "${apt[@]}" install --yes --no-install-recommends "${missing[@]}" </dev/null ||
    die "apt could not install ${missing[*]}. Install them another way, then run this again."
}

node_is_recent() {
  node --eval 'const [major, minor] = process.versions.node.split(".").map(Number);
    process.exit((major === 20 && minor >= 19) || major * 100 + minor >= 2212 ? 0 : 1)' 2>/dev/null
}

# Vite needs Node.js 20.19 or 22.12, and Debian 12 has 18. A newer one is kept in .cache/node, and put on PATH.
provide_recent_node() {
  node_is_recent && return 0
  local folder=$PWD/.cache/node
  export PATH=$folder/bin:$PATH
  node_is_recent && return 0

  echo "Installing Node.js 20 in .cache/node" >&2
  rm -rf "$folder"
  if ! has_command micromamba ||
    ! micromamba create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge 'nodejs>=20.19,<21'; then
    # The package `node` only fetches this one, in an install script.
    local package
    package=node-$(node --print 'process.platform + "-" + process.arch')
    npm install --prefix "$folder" --no-save --ignore-scripts --no-audit --no-fund "$package@20.20.2" &&
      ln -sfn "node_modules/$package/bin" "$folder/bin"
  fi
  hash -r
  node_is_recent || die "The build needs Node.js 20.19, or 22.12 or later. Put one on PATH, then run this again."
}

# install_npm_packages FOLDER [SCRIPT...]: installs Node.js unless there is one, and the folder's packages when its
# lock file has changed. Versions of npm differ on whether install scripts run, so those that are needed are named.
install_npm_packages() {
  has_command node || install_packages nodejs
  has_command npm || install_packages npm ca-certificates
  provide_recent_node
  local script stamp=$1/node_modules/.installed-lock.json
  if ! cmp --silent "$1/package-lock.json" "$stamp"; then
    # `npm ci` would refuse the lock file, which lacks optional packages for other platforms.
    (cd "$1" && npm install --no-save --include=dev --ignore-scripts --no-audit --no-fund)
    for script in "${@:2}"; do
      node "$1/node_modules/$script"
    done
    cp "$1/package-lock.json" "$stamp"
  fi
}

install_node_modules() {
  install_npm_packages tests @anthropic-ai/claude-code/install.cjs opencode-ai/postinstall.mjs
}

# configure PRESET: makes build/PRESET ready to build in.
configure() {
  local preset=$1
  install_packages "${build_packages[@]}"
  install_npm_packages src/web
  if [[ $preset == ?san || $preset == fuzz ]]; then
    install_packages libclang-rt-19-dev
  fi
  if [[ ! build/$preset/build.ninja -nt CMakePresets.json ]]; then
    cmake --preset "$preset"
  fi
}

# build PRESET TARGET...
build() {
  configure "$1"
  cmake --build "build/$1" --target "${@:2}"
}
