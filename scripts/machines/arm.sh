#!/usr/bin/env bash
# Run tests on 64-bit Arm Linux, emulated by qemu-user. Arguments go to pytest.
source "$(dirname "$0")/common.sh"
need qemu-aarch64 "Debian's qemu-user" \
  aarch64-linux-gnu-gcc "Debian's gcc-aarch64-linux-gnu and libc6-dev-arm64-cross" \
  micromamba conda-forge

interpreter() {
  from_conda_forge linux-aarch64
}

packages() {
  wheels --platform manylinux2014_aarch64 --platform=manylinux_2_{24..36}_aarch64
}

# The kernel cannot start an Arm program, so each hides behind a script that starts the emulator.
launchers() {
  mkdir -p "$here/bin"
  cat >"$here/bin/python" <<'END'
#!/bin/sh
exec qemu-aarch64 -0 "$0" "$PYTHONHOME/bin/python3.11" "$@"
END
  cat >"$here/bin/cc" <<'END'
#!/bin/sh
aarch64-linux-gnu-gcc "$@" || exit
for word; do
  case $word in -c | -shared) exit ;; esac
  [ "$last" = -o ] && program=$word
  last=$word
done
[ "$program" ] || exit 0
mv "$program" "$program.arm"
printf '#!/bin/sh\nexec qemu-aarch64 "$0.arm" "$@"\n' >"$program"
chmod +x "$program"
END
  chmod +x "$here"/bin/*
  ln -sf cc "$here/bin/gcc"
}

once interpreter
once packages pyproject.toml
once launchers
export QEMU_CPU=neoverse-n1 QEMU_LD_PREFIX=/usr/aarch64-linux-gnu PATH=$here/bin:$PATH
export PYTHONHOME=$here/python PYTHONPATH=$root/src:$here/packages SENGI_CACHE_DIR=$here/routines
run_tests "$here/bin/python"
