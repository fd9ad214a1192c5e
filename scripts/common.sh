# shellcheck shell=bash
# What the scripts share. They source it after changing to the top of the checkout.

build_packages=(
  bubblewrap ccache clang-19 cmake git mold ninja-build pkg-config
  catch2 libboost1.81-dev libcli11-dev libfmt-dev libgit2-dev libspdlog-dev libsqlite3-dev libssl-dev
  libabsl-dev libcurl4-openssl-dev libqrcodegencpp-dev libutf8proc-dev libvalijson-dev nlohmann-json3-dev tzdata
  libpcre2-dev zlib1g-dev
)

# Outside the checkout, so that a new clone starts warm.
cache=${XDG_CACHE_HOME:-$HOME/.cache}/t3d

die() {
  echo "$*" >&2
  exit 1
}

has_command() {
  command -v "$1" >/dev/null
}

# stage NAME COMMAND...: runs it and says how long it took, also in the file $stage_times if there is one.
stage() {
  local start=$SECONDS
  # Also when it fails, which ends the script.
  # shellcheck disable=SC2064 # The name and the start are known now.
  trap "note_stage $1 $start" EXIT
  "${@:2}"
  trap - EXIT
  note_stage "$1" "$start"
}

note_stage() {
  echo "$1: $((SECONDS - $2)) s" | tee --append "${stage_times:-/dev/null}" >&2
}

# The tests and the linters may be installing at the same time.
one_at_a_time() {
  mkdir -p "$cache"
  flock "$cache" "$@"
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
  local apt=(one_at_a_time "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
  # One broken source must not stop an install that the others can serve.
  "${apt[@]}" update </dev/null || true
  "${apt[@]}" install --yes --no-install-recommends "${missing[@]}" </dev/null ||
    die "apt could not install ${missing[*]}. Install them another way, then run this again."
}

node_is_recent() {
  node --eval 'const [major, minor] = process.versions.node.split(".").map(Number);
    process.exit((major === 20 && minor >= 19) || major * 100 + minor >= 2212 ? 0 : 1)' 2>/dev/null
}

# install_conda_package NAME VERSION: puts a program that Debian 12 lacks in $cache/NAME-VERSION/bin.
install_conda_package() {
  local folder=$cache/$1-$2
  [[ ! -e $folder/.installed ]] || return 0
  has_command micromamba ||
    die "$1 $2 comes from conda-forge. Install micromamba, as https://mamba.readthedocs.io says, and run this again."
  echo "Installing $1 $2 in $folder" >&2
  # shellcheck disable=SC2016 # The inner shell expands them.
  one_at_a_time sh -ec '[ ! -e "$0/.installed" ] || exit 0
    rm -rf "$0"
    micromamba create --yes --quiet --prefix "$0" --override-channels --channel conda-forge "$1"
    touch "$0/.installed"' "$folder" "$1=$2" >&2
}

# Vite needs Node.js 20.19 or 22.12, and Debian 12 has 18.
provide_node() {
  node_is_recent && has_command npm && return 0
  echo "There is no Node.js 20.19, or 22.12 or later, with npm on PATH." >&2
  install_conda_package nodejs 22
  export PATH=$cache/nodejs-22/bin:$PATH
}

# install_npm_packages FOLDER [SCRIPT...]: installs the folder's packages when its lock file has changed. Versions of
# npm differ on whether install scripts run, so those that are needed are named.
install_npm_packages() {
  provide_node
  local script stamp=$1/node_modules/.installed-lock.json
  {
    flock 9
    if ! cmp --silent "$1/package-lock.json" "$stamp"; then
      # `npm ci` would refuse the lock file, which lacks optional packages for other platforms.
      (cd "$1" && npm install --no-save --include=dev --ignore-scripts --no-audit --no-fund --prefer-offline)
      for script in "${@:2}"; do
        node "$1/node_modules/$script"
      done
      cp "$1/package-lock.json" "$stamp"
    fi
  } 9<"$1/package.json"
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
