#!/usr/bin/env bash
# Run tests with Python for 64-bit Windows, under Wine. Arguments go to pytest.
source "$(dirname "$0")/common.sh"
need wine "Debian's wine and wine64" micromamba conda-forge

# Wine's own C library lacks functions that NumPy calls, so Microsoft's is used, which comes with Python.
export WINEPREFIX=$here/wine WINEDEBUG=-all WINEDLLOVERRIDES="ucrtbase=n,b;mscoree,mshtml,winemenubuilder.exe,winedbg.exe="
export LC_ALL=C.UTF-8 # for the names of files; Python's default encoding is still cp1252
drive=Z:${here//\//\\}
export WINEPATH="$drive\\python;$drive\\python\\Library\\bin;$drive\\python\\Library\\mingw-w64\\bin"

interpreter() {
  from_conda_forge win-64 m2w64-gcc nodejs
}

packages() {
  wheels --platform win_amd64 --no-compile colorama tzdata # pip would judge their markers by this system
}

# Wheels written in Rust take random numbers from a library that Wine 8 lacks.
system() {
  wine wineboot --init
  wine winecfg -v win10
  local library=$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll
  [[ -f $library ]] || wine "$here/python/Library/mingw-w64/bin/gcc.exe" -shared -o "Z:$library" scripts/machines/random.c
}

once interpreter
once packages pyproject.toml
once system
export PYTHONPATH="Z:$root/src;Z:$here/packages" SENGI_CACHE_DIR=$drive\\routines
export PYTHONPYCACHEPREFIX=$drive\\bytecode # which holds paths as Windows spells them
[[ -z ${SENGI_SHARED-} ]] || SENGI_SHARED=Z:$(realpath "$SENGI_SHARED")
export PYTHONTZPATH= # Python from conda-forge has time zones of its own, but most on Windows have none
run_tests wine "$here/python/python.exe" </dev/null 2>&1 | cat # Wine gives Python no handles for plain files
