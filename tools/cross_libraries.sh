#!/usr/bin/env bash
# Fills build/cross/NAME with what a build for another system needs: the compiler, unless Debian has
# it, the libraries that are only headers, and gflags and GoogleTest built from Debian's sources.
# `tools/setup.sh NAME` installs Debian's packages and then calls this.
#
# Usage: tools/cross_libraries.sh windows|macos|manylinux_x86_64|manylinux_aarch64

# shellcheck source=tools/common.sh
source "$(dirname "$0")/common.sh"

name=$1
prefix=$root/build/cross/$name
[[ ! -f $prefix/complete ]] || exit 0

link_headers() {
  mkdir -p "$prefix"/{include,share/cmake}
  ln -sf /usr/include/{flatbuffers,nlohmann,protozero,stb,xxhash.h} "$prefix/include"
  cp -r /usr/share/cmake/nlohmann_json "$prefix/share/cmake"
}

# The system's lists of packages seldom have sources, so these are fetched with lists of their own.
fetch_gflags() {
  local apt=$root/build/cross/apt
  [[ ! -d $root/build/cross/gflags ]] || return 0
  mkdir -p "$apt/lists/partial"
  # shellcheck disable=SC2016
  apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' \
    'Identifier: Packages' "Origin: $(dpkg-vendor --query Vendor)" | sort -u >"$apt/sources.list"
  local options=(-qq -oDir::Etc::SourceList="$apt/sources.list" -oDir::Etc::SourceParts=/dev/null
    -oDir::State::Lists="$apt/lists" -oDir::Cache="$apt" -oAPT::Sandbox::User="$(id -un)")
  apt-get "${options[@]}" update
  (cd "$apt" && apt-get "${options[@]}" source gflags >/dev/null)
  mv "$apt"/gflags-*/ "$root/build/cross/gflags"
  rm -rf "$apt"
}

# build_library SOURCE_FOLDER [CMAKE_OPTION...]
build_library() {
  local folder=$prefix/build/${1##*/}
  cmake -S "$1" -B "$folder" -G Ninja --toolchain "$root/cmake/toolchains/$name.cmake" -Wno-deprecated \
    -DCMAKE_BUILD_TYPE=MinSizeRel -DCMAKE_INSTALL_PREFIX="$prefix" -DCMAKE_INSTALL_LIBDIR=lib \
    -DCMAKE_POSITION_INDEPENDENT_CODE=ON -DCMAKE_POLICY_VERSION_MINIMUM=3.5 --no-warn-unused-cli \
    "${@:2}" >/dev/null
  build "$folder" install >/dev/null
}

install_zig() {
  python3 -m venv "$prefix/zig"
  "$prefix/zig/bin/pip" install -q --disable-pip-version-check --no-compile ziglang==0.17.1
  mkdir -p "$prefix/bin"
  local zig=("$prefix"/zig/lib/python*/site-packages/ziglang/zig) tool target
  for tool in cc c++ ar ranlib; do
    target=''
    [[ $tool != c? && $tool != c++ ]] || target='-target aarch64-macos'
    printf '#!/usr/bin/env bash\nexec %q %s %s "$@"\n' "${zig[0]}" $tool "$target" >"$prefix/bin/$tool"
    chmod +x "$prefix/bin/$tool"
  done
}

# install_conda_gcc PLATFORM VERSION
install_conda_gcc() {
  local conda
  conda=$(find_conda) || die "wheels are built with conda-forge's GCC; install micromamba, mamba or conda"
  [[ -d $prefix/gcc/conda-meta ]] ||
    "$conda" create -qy -p "$prefix/gcc" -c conda-forge "gxx_impl_$1=$2" "sysroot_$1=2.28" >/dev/null
  # Or all that it links would look for libraries in this folder, on every machine.
  sed -i 's/!static:-rpath /!static:-rpath-link /' "$prefix"/gcc/lib/gcc/*/*/specs
}

# manylinux_2_28 promises the libstdc++ of GCC 7. The linker gets an empty library with just those
# symbols, and takes the few that are newer from the static library.
make_old_libstdcxx() {
  local tool=$prefix/gcc/bin/${name#manylinux_}-conda-linux-gnu folder=$prefix/runtime
  mkdir -p "$folder"
  "$tool-readelf" --dyn-syms --wide "$("$tool-g++" -print-file-name=libstdc++.so)" |
    awk -v map="$folder/old.map" '
      $7 != "UND" && $8 ~ /@@(GLIBCXX_3\.4(\.(1?[0-9]|2[0-4]))?|CXXABI_1\.3(\.([0-9]|1[01]))?)$/ {
        split($8, symbol, "@@")
        print $4 == "FUNC" ? ".text" : $4 == "TLS" ? ".section .tbss" : ".data"
        print ".globl " symbol[1] "\n.type " symbol[1] ", STT_" $4 "\n.size " symbol[1] ", " $3
        print ".balign 16\n" symbol[1] ": .zero " $3
        names[symbol[2]] = names[symbol[2]] symbol[1] ";\n"
      }
      END { for (version in names) print version " {\n" names[version] "};" >map }' >"$folder/old.s"
  "$tool-gcc" -shared -nostdlib "$folder/old.s" -o "$folder/libstdc++.so.6" \
    -Wl,-soname,libstdc++.so.6,--version-script,"$folder/old.map",-z,noexecstack
  echo "GROUP(\"$folder/libstdc++.so.6\" \"$("$tool-g++" -print-file-name=libstdc++.a)\")" \
    >"$folder/libstdc++.so"
}

echo "Preparing $prefix"
link_headers
case $name in
  windows) build_library /usr/src/googletest ;;
  macos) install_zig ;;
  manylinux_x86_64) install_conda_gcc linux-64 12.4 ;;
  manylinux_aarch64) install_conda_gcc linux-aarch64 14.3 ;;
  *) die "unknown system '$name'" ;;
esac
[[ $name != manylinux_* ]] || make_old_libstdcxx
fetch_gflags
build_library "$root/build/cross/gflags" -DBUILD_gflags_nothreads_LIB=OFF -DREGISTER_INSTALL_PREFIX=OFF
touch "$prefix/complete"
