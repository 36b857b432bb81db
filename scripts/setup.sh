#!/usr/bin/env bash
# Usage: setup.sh demo|test|lint|bench|gpu VENV
# Installs what that job needs and the machine lacks: Debian packages, then its dependency group from pyproject.toml.
set -euo pipefail
job=$1
venv=$2

packages=(g++ cmake ninja-build pkg-config python3-dev python3-venv dataset-fashion-mnist
  libhwy-dev libtbb-dev libfmt-dev libcli11-dev libfast-float-dev libutf8proc-dev zlib1g-dev)
case $job in
  test | gpu) packages+=(libgtest-dev libgmock-dev) ;;
  lint) packages+=(clang-format clang-tidy) ;;
esac

if command -v apt-get >/dev/null; then
  python=/usr/bin/python3 # The one that python3-dev has headers for, whatever comes first on PATH.
  missing=()
  for package in "${packages[@]}"; do
    [[ $(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
  done
  if ((${#missing[@]})); then
    echo "Installing ${missing[*]}"
    apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
    ((EUID == 0)) || apt=(sudo "${apt[@]}")
    "${apt[@]}" update
    "${apt[@]}" install --no-install-recommends "${missing[@]}" >/dev/null
  fi
else
  python=python3
  echo "No apt-get here, so assuming the equivalents of: ${packages[*]}" >&2
fi

# A copy of pyproject.toml records what each job last installed.
installed=$venv/installed-$job.toml
if ! cmp -s pyproject.toml "$installed"; then
  echo "Installing the Python packages for $job in $venv"
  [[ -x $venv/bin/pip ]] || "$python" -m venv "$venv"
  "$venv/bin/pip" install --quiet 'pip>=25.1' # The first with --group.
  "$venv/bin/pip" install --quiet --group "$job"
  cp pyproject.toml "$installed"
fi
