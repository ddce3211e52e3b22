#!/usr/bin/env bash
# Checks format, lint, types, the direction of includes, and who includes system headers.
#
# Usage: tools/lint.sh [FILE...]    (default: every file that git does not ignore)

# shellcheck source=tools/common.sh
source "$(dirname "$0")/common.sh"

if (($#)); then
  mapfile -t files < <(find "$@" -type f -exec realpath --relative-to="$root" {} +)
  ((${#files[@]})) || die "there is nothing to check"
else
  mapfile -t files < <(git -C "$root" ls-files --cached --others --exclude-standard)
fi
cd "$root" || exit
tools/setup.sh build test lint
venv=build/venv/bin

cpp=() python=() typed=() shell=()
for file in "${files[@]}"; do
  [[ -f $file ]] || continue
  case $file in
    *.cc | *.h) cpp+=("$file") ;;
    tests/*.py) python+=("$file") ;;
    *.py | *.pyi) python+=("$file") typed+=("$file") ;;
    *.sh | .ci/run) shell+=("$file") ;;
  esac
done

failed=()
check() { "${@:2}" || failed+=("$1"); }

if ((${#shell[@]})); then
  check shellcheck shellcheck --external-sources "${shell[@]}"
fi
if ((${#python[@]})); then
  check ruff $venv/ruff check --quiet "${python[@]}"
  check "ruff format" $venv/ruff format --quiet --diff "${python[@]}"
fi
if ((${#typed[@]})); then
  check mypy $venv/mypy "${typed[@]}"
fi
if ((${#cpp[@]})); then
  check clang-format clang-format-19 --dry-run --Werror "${cpp[@]}"
  check layers $venv/python tools/lint/layers.py "${cpp[@]}"
  check "operator names" $venv/python tools/lint/operator_names.py
  configure release -DOARLOCK_BUILD_TESTS=ON
  build build/release oarlock_generated >/dev/null
  check clang-tidy $venv/python tools/lint/clang_tidy.py build/release "${cpp[@]}"
fi

((${#failed[@]} == 0)) || die "failed: ${failed[*]}"
echo "Lint passed."
