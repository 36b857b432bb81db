#!/usr/bin/env bash
# Usage: lint.sh BUILD     checks all code, quickest tool first; BUILD holds compile_commands.json
#        lint.sh --format  rewrites it in the project's format
set -euo pipefail
mapfile -t sources < <(find bench cli examples include python src tests -name '*.[ch]pp' -o -name '*.h' -o -name '*.cu' -o -name '*.cuh')

if [[ $1 == --format ]]; then
  clang-format -i "${sources[@]}"
  ruff check --select I --fix
  ruff format
  exit
fi

clang-format --dry-run --Werror "${sources[@]}"
ruff format --check
ruff check
mypy
# Without nvcc, the files that call CUDA are not built and have no headers to be checked against.
if ! grep -q '\.cu"' "$1/compile_commands.json"; then
  mapfile -t sources < <(printf '%s\n' "${sources[@]}" | grep -v '^src/.*/cuda[./]')
fi
# The build's flags are GCC's, and Clang does not know them all.
printf '%s\n' "${sources[@]}" | grep '\.cpp$' | xargs -P "$(nproc)" -n 1 clang-tidy -p "$1" --quiet \
  --header-filter="^$PWD/(bench|cli|include|python|src|tests)/" \
  --extra-arg={-Wno-unknown-warning-option,-Wno-ignored-optimization-argument,-fno-caret-diagnostics}
echo "Lint found nothing."
