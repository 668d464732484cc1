# shellcheck shell=bash
# What the scripts beside this file share.

# The tools that do not come from Debian. Checkouts share them, and a clean build keeps them.
export EARSHOT_TOOLS=${EARSHOT_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/earshot}
# Debian keeps ip, nft and nginx off an ordinary user's path.
export PATH=$PATH:/usr/sbin:/sbin

fail() {
  echo "$*" >&2
  exit 1
}

# Runs a command on a private network that has only loopback.
offline() {
  local namespaces=(--net --mount)
  ((EUID == 0)) || namespaces+=(--map-root-user)
  unshare "${namespaces[@]}" sh -c 'ip link set lo up && exec "$@"' offline "$@"
}
