# What `run`, `ship` and `systems` share.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

export CMAKE_CXX_COMPILER_LAUNCHER=ccache CMAKE_CUDA_COMPILER_LAUNCHER=ccache
export CCACHE_BASEDIR=$PWD CCACHE_DEPEND=1
export CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
export CXX=${CXX:-c++}  # pip would take Python's g++, which ccache counts as another compiler.
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
cache=${XDG_CACHE_HOME:-$HOME/.cache}/retape
scratch=$(mktemp -d)

# A job in the background leads a process group of its own.
clean_up() {
  for job in $(jobs -pr); do kill -- "-$job"; done
  rm -rf --one-file-system "$scratch"
}
trap clean_up EXIT

stage() {
  printf '\n=== %s (at %d:%02d)\n' "$*" $((SECONDS / 60)) $((SECONDS % 60))
  "$@"
}

# expect 'test accuracy' '>= 86' COMMAND... fails unless the number after those words is such.
expect() {
  local words=$1 bound=$2
  shift 2
  "$@" >"$scratch/log"
  grep -a "^$words" "$scratch/log" | tail -n 1 |
    awk "{ print; met = \$3 + 0 $bound } END { exit !met }" ||
    { echo "$*: the $words is not $bound"; return 1; }
}

train() {
  expect 'test accuracy' '>= 86' "$@"
}

expect_megabytes() {
  expect 'file size' "< $1e6" stat --dereference --format='file size %s bytes: %n' "$2"
}

# What git would commit of the working tree, so nothing that is built or ignored.
copy_sources() {
  cmake/install-debian-packages git
  mkdir -p "$1"
  git ls-files -z --cached --others --exclude-standard |
    tar --create --null --files-from - --ignore-failed-read | tar --extract --directory "$1"
}

# The same, as a repository with the branch `main`.
commit_sources() {
  copy_sources "$1"
  git -C "$1" init --quiet --initial-branch main
  git -C "$1" add .
  git -C "$1" -c user.name=ci -c user.email=ci@localhost commit --quiet --no-verify -m Sources
}
