# Shared by arm.sh and windows.sh, which keep all that they fetch and compile in .machines/NAME.
set -euo pipefail
cd "$(dirname "$0")/../.."
root=$PWD
here=$root/.machines/$(basename "$0" .sh)
mkdir -p "$here"
unset PYTHONDONTWRITEBYTECODE # each new process would compile all that it imports

# need PROGRAM WHERE_IT_COMES_FROM ...
need() {
  local missing=
  while (($#)); do
    command -v "$1" >/dev/null || missing+=$'\n'"  $1, from $2"
    shift 2
  done
  [[ -z $missing ]] || { echo "These tests need programs that are not installed:$missing" >&2; exit 1; }
}

# once STEP [FILE]: run that function, unless it has finished since it or the file last changed.
once() {
  local recipe
  recipe=$(declare -f "$1" | cat - "${@:2}" | cksum)
  [[ -f $here/$1.done && $(<"$here/$1.done") == "$recipe" ]] && return
  echo "Setting up $1 in $here" >&2
  "$1"
  echo "$recipe" >"$here/$1.done"
}

# from_conda_forge PLATFORM PACKAGE ...
from_conda_forge() {
  rm -rf "$here/python"
  micromamba create --quiet --yes --prefix "$here/python" --override-channels --channel conda-forge --no-pyc \
    --platform "$@" python=3.11
}

# wheels PIP_ARGUMENT ...: sengi's dependencies and those of the tests. sengi itself comes from src.
wheels() {
  rm -rf "$here/packages"
  "${PYTHON:-python3}" -m pip install --quiet --target "$here/packages" --python-version 3.11 --only-binary :all: \
    "$@" ".[dask,fmu,gymnasium,onnx]" hypothesis pandas pyarrow pytest xlsxwriter
  rm -r "$here/packages/sengi"
}

# run_tests PYTHON ...: with the script's own arguments, or else the tests in its list.
arguments=("$@")
run_tests() {
  ((${#arguments[@]})) || mapfile -t arguments < <(grep '^[^#]' "scripts/machines/${here##*/}.txt")
  "$@" -m pytest -o "cache_dir=.machines/${here##*/}/pytest" "${arguments[@]}"
}
