#!/usr/bin/env bash
# Both packages hold the development files, and a command that runs where it is unpacked.

# shellcheck source=tools/common.sh
source "$(dirname "$0")/../../tools/common.sh"

cpack --config "$root/build/release/CPackConfig.cmake" -B "$PWD"
mkdir from_tar
tar -xf oarlock-*.tar.gz -C from_tar --strip-components=1
dpkg -x oarlock_*.deb from_deb
dpkg -f oarlock_*.deb Depends | grep glog

for prefix in from_tar from_deb/usr; do
  ls "$prefix"/{lib/{liboarlock.{a,so},cmake/Oarlock/OarlockConfig.cmake,pkgconfig/oarlock.pc},include/oarlock/lite/api/predictor.h}
  "$prefix/bin/oarlock" run "$root"/examples/digits/{digits.onnx,digit.png} --top=1 \
    --labels="$root/examples/digits/labels.txt" | grep seven
done
