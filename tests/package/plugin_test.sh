#!/usr/bin/env bash
# What the plugins of examples/plugin print; and faulty versions of a kernel, each of which must be
# caught with a message that says what to change.

# shellcheck source=tools/common.sh
source "$(dirname "$0")/../../tools/common.sh"

prefix=$1
PATH=$prefix/bin:$PATH
cp -r "$root/examples/plugin/." .
[[ $(uname -m) == x86_64 ]] || sed -i s/kX86/kARM/g my_expand.cc

# variant NAME SED_SCRIPT: a plugin made of an edited my_expand.cc.
variant() {
  sed "$2" my_expand.cc >"$1.cc"
  ! cmp -s my_expand.cc "$1.cc" || die "the edit for $1 no longer applies"
  echo "oarlock_add_plugin($1 $1.cc)" >>CMakeLists.txt
}
after_loop='/out = std::copy(begin, end, out);/{n;s/$/ '
variant zero_repeats 's/copy < times;/copy < std::max<uint64_t>(times, 1);/'
variant too_far "$after_loop*out = 0;/}"
variant unwritten 's/out = std::copy(begin, end, out);/{ std::copy(begin, end - (begin != end \&\& i + 2 == repeats.size() \&\& copy + 1 == times), out); out += end - begin; }/'
variant same_alias 's/MyExpand/OtherExpand/'
variant alias_twice '/^REGISTER_LITE_KERNEL/{h;s/$/.Finalize();/p;g}'
variant unfinished 's/\.Finalize()//'
variant other_place '/^REGISTER_LITE_KERNEL/s/kFloat/kInt8/'
variant wrong_slot 's/BindInput("Y"/BindInput("Z"/'

cmake -S . -B build -G Ninja -DCMAKE_PREFIX_PATH="$prefix"
build build my_expand sse_abs soft_cap zero_repeats too_far unwritten wrong_slot same_alias

# prints TEXT COMMAND...: the command succeeds and prints the text.
prints() {
  "${@:2}" >output
  grep -F -- "$1" output || die "${*:2} did not print '$1', but: $(<output)"
}
# fails TEXT COMMAND...: the command exits with 1 and has the text in its message.
fails() {
  local status=0
  "${@:2}" >output 2>message || status=$?
  ((status == 1)) || die "${*:2} exited with $status"
  grep -F -- "$1" message || die "${*:2} did not say '$1', but: $(<message)"
}

expand=(expand.onnx '--input_shape=3,2:5,1' '--lod=y:0,2,2,5')
mine=--plugin=build/libmy_expand.so
prints 'float32/NCHW/mine (from my_expand.cc)' oarlock explain "${expand[@]}" $mine
prints 'NCHW/mine (cases: 100)' oarlock check sequence_expand $mine
prints 'of the best' oarlock check sequence_expand $mine --bench --cases=5
prints 'float32/any/sse (cases: 100)' oarlock check abs --plugin=build/libsse_abs.so

fails 'past the end of Out' oarlock check sequence_expand --plugin=build/libtoo_far.so
fails 'unwritten, or read it before writing it; outputs start with no values' oarlock check sequence_expand --plugin=build/libunwritten.so
fails 'replay:' oarlock check sequence_expand --plugin=build/libzero_repeats.so
read -ra replay < <(sed -n 's/ *replay: *//p' message)
fails 'NCHW/mine: in run 1' "${replay[@]}"
prints '1 passed' "${replay[@]/zero_repeats/my_expand}"

x=soft_cap/test_data_set_0/input_0.npy
fails 'com.example.soft_cap' oarlock run soft_cap/model.onnx $x
prints '1 passed' oarlock verify soft_cap --plugin=build/libsoft_cap.so
oarlock explain soft_cap/model.onnx --brief --plugin=build/libsoft_cap.so >explained
[[ $(grep -c '^soft_cap/host' explained) == 3 ]] || die "not three soft_cap nodes: $(<explained)"

fails 'input slot "Z"' oarlock kernels --plugin=build/libwrong_slot.so
fails 'give it another alias' oarlock kernels $mine,build/libsame_alias.so
does_not_compile() {
  ! build build "$1" >message 2>&1 || die "$1 compiled"
  grep -F -- "$2" message || die "the compiler did not say '$2', but: $(<message)"
}
does_not_compile alias_twice give_each_kernel_its_own_alias
does_not_compile unfinished 'end the registration with .Finalize()'
does_not_compile other_place 'give REGISTER_LITE_KERNEL the target, precision and layout'
fails 'not an Oarlock plugin' oarlock kernels --plugin="$prefix/lib/liboarlock.so"
sed 's/oarlock-plugin-version=[0-9]/oarlock-plugin-version=9/' build/libmy_expand.so >other.so
fails 'built for Oarlock 9.' oarlock kernels --plugin=other.so
