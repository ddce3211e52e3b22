#!/usr/bin/env python3
"""Report the spills and simulated cycles of the compiled inner loops.

Reads build/PRESET/lib/liboarlock.so, which tools/build.sh PRESET makes. For each routine below it
takes the run of instructions without a branch that has the most multiply-adds, which is the body
of its inner loop, and has llvm-mca repeat that.
"""

import argparse
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ITERATIONS = 200

Function = tuple[str, dict[int, str]]


@dataclass(frozen=True)
class Core:
    name: str
    fmas_per_cycle: float  # Of full vectors.
    goal: float = 0  # The share of that which the GEMM's main tile must reach.


@dataclass(frozen=True)
class Machine:
    triple: str
    namespace: str
    fma: str
    branch: str
    spill: str  # An access to the stack.
    cores: tuple[Core, ...]
    # For each namespace and 16-bit format: a core that has it, and the least gain over float32.
    # With a gain of 0, the loop must come near the time of its products alone.
    half: tuple[tuple[str, str, str, float], ...] = ()


MACHINES = {
    "arm64": Machine(
        triple="aarch64-linux-gnu",
        namespace="neon",
        fma=r"fmla\s+v",
        branch=r"(b|bl|b\.\w+|cbn?z|tbn?z|ret)\b",
        spill=r"\[(sp|x29)\b",
        cores=(Core("neoverse-n1", 2, 0.9), Core("cortex-a53", 1, 0.6)),
        half=(
            ("neon", "Float16Format", "neoverse-n1", 1.8),
            ("neon", "Float16Format", "cortex-a55", 1.8),
            ("neon", "BFloat16Format", "neoverse-v1", 1.8),
            ("neon", "BFloat16Format", "neoverse-n2", 1.8),
        ),
    ),
    "armv7": Machine(
        triple="thumbv7a-linux-gnueabihf",
        namespace="neon",
        fma=r"v(mla|fma)\.f32\s+q",
        branch=r"b(l|ne|eq|gt|ge|lt|le|hi|hs|lo|ls)?(\.w)?\s",
        spill=r"\[sp\b",
        cores=(),  # llvm-mca has no trustworthy model of a 32-bit core.
    ),
    "release": Machine(
        triple="x86_64-linux-gnu",
        namespace="avx2",
        fma=r"vfmadd\d+ps\s",
        branch=r"(j\w+|callq|retq)\b",
        spill=r"\(%rsp\)",
        cores=(Core("znver3", 2), Core("skylake", 2)),
        half=(
            ("avx2", "Int16Format", "skylake", 1.3),
            ("avx2", "FusedInt16Format", "alderlake", 1.8),
            ("avx512", "FusedInt16Format", "sapphirerapids", 1.8),
            # LLVM's model of this core gives these instructions half the rate of a multiply-add.
            ("avx512", "FusedInt16Format", "znver4", 0),
            ("avx512", "BFloat16Format", "znver4", 0),
        ),
    ),
}
# One tile serves GEMM and indirect convolution: a GEMM is a convolution with a single tap.
GEMM = "GEMM and indirect convolution"
ROUTINES = {GEMM: "GemmTile<", "depthwise": "DepthwiseTile<"}
INTEGER_TILE = r"TilesOfHeight<.*::(\w+Dot, [4-9], 2)>"
INTEGER_PRODUCT = r"\b(sdot|smmla|smlal2?|vmlal\.s16|vpdpbusd|vpmaddwd)\s"
LOW_BIT_TILE = r"(LowBit(?:Row)?Tile)<.*::(\w+Dot, (?:4, )?32), false>"
LOW_BIT_PRODUCT = r"\b(sdot|smmla|smlal2?|smull|vmlal\.s8|vmull\.s8|vpdpbusd|vpmaddubsw)\s"
# Each 16-bit instruction, with the products that it makes for every byte of its registers.
HALF_PRODUCTS = {
    r"fmla\s+v\d+\.8h": 0.5,
    r"bfmmla": 1,
    r"v(pmaddwd|pdpwssd|dpbf16ps)": 0.5,
}
VECTOR_REGISTER = r"\b[qd]\d+\b|%[xyz]mm"


@dataclass(frozen=True)
class Loop:
    function: str
    lines: list[str]

    def count(self, pattern: str) -> int:
        return sum(re.search(pattern, line) is not None for line in self.lines)

    def assembly(self) -> str:
        last = re.sub(r"(?<=\s)0x[0-9a-f]+$", ".Lloop", self.lines[-1])
        return "\n".join([".Lloop:", *self.lines[:-1], last, ""])


@cache
def listing(library: Path) -> str:
    command = ["llvm-objdump-19", "-dC", "--no-show-raw-insn", str(library)]
    return subprocess.check_output(command, text=True)


def disassemble(library: Path, namespace: str) -> Iterator[Function]:
    """Each function of one build of the vector code, with its instructions by address."""
    for block in listing(library).split("\n\n"):
        title, _, body = block.partition("\n")
        _, found, name = title.partition(f"lite::simd::{namespace}::")
        if found:
            lines = re.findall(r"^ *([0-9a-f]+):\s+(.*?)\s*(?:<.*|//.*|@.*|# .*)?$", body, re.M)
            name = name.replace("(anonymous namespace)::", "").partition("(")[0]
            yield name, {int(address, 16): text for address, text in lines}


def basic_blocks(name: str, code: dict[int, str], machine: Machine) -> Iterator[Loop]:
    branches = {at: text for at, text in code.items() if re.match(machine.branch, text)}
    targets = {text.split()[-1] for text in branches.values()}
    lines: list[str] = []
    for address, text in code.items():
        if hex(address) in targets:
            yield Loop(name, lines)
            lines = []
        lines.append(text)
        if address in branches:
            yield Loop(name, lines)
            lines = []


def simulate(loop: Loop, machine: Machine, core: Core) -> float:
    command = ["llvm-mca-19", f"-mtriple={machine.triple}", f"-mcpu={core.name}"]
    command.append(f"-iterations={ITERATIONS}")
    report = subprocess.check_output(command, input=loop.assembly(), text=True)
    return int(re.findall(r"Total Cycles:\s+(\d+)", report)[0]) / ITERATIONS


def report(loop: Loop, machine: Machine) -> bool:
    """Print a line about the loop, and return whether it meets the goals of a GEMM tile."""
    fmas, spills = loop.count(machine.fma), loop.count(machine.spill)
    line = f"  {loop.function:<28}{len(loop.lines):>4} instructions{fmas:>4} FMAs{spills:>3} spills"
    meets_goals = spills == 0
    for core in machine.cores:
        cycles = simulate(loop, machine, core)
        share = fmas / core.fmas_per_cycle / cycles
        line += f"   {core.name} {cycles:5.1f} cycles {share:4.0%}"
        meets_goals &= share >= core.goal
    print(line)
    return meets_goals


def spilling_integer_tiles(functions: list[Function], machine: Machine) -> list[str]:
    """Print a line about each 8-bit tile, and return those that keep vectors on the stack."""
    spills = {}
    for name, code in functions:
        if match := re.search(INTEGER_TILE, name):
            loop = max(basic_blocks(name, code, machine), key=lambda b: b.count(INTEGER_PRODUCT))
            vectors = Loop(name, [line for line in loop.lines if re.search(VECTOR_REGISTER, line)])
            spills[match[1]] = vectors.count(machine.spill)
    print("8-bit tiles: spills of vectors")
    for tile, count in spills.items():
        print(f"  {tile:<28}{count:>4}")
    return [tile for tile in spills if spills[tile]] if spills else ["8-bit tiles (no loop found)"]


def spilling_low_bit_tiles(functions: list[Function], machine: Machine) -> list[str]:
    """The same for the tiles of 4-bit weights, which may load and store each float total once."""
    print("Low-bit tiles: one block of 32")
    found, spilling = False, []
    for name, code in functions:
        if match := re.search(LOW_BIT_TILE, name):
            found, tile = True, f"{match[1]}<{match[2]}>"
            loop = max(basic_blocks(name, code, machine), key=lambda b: b.count(LOW_BIT_PRODUCT))
            vectors = Loop(name, [line for line in loop.lines if re.search(VECTOR_REGISTER, line)])
            spills, totals = vectors.count(machine.spill), loop.count(machine.fma) // 2
            print(
                f"  {tile:<40}{len(loop.lines):>4} instructions{loop.count(LOW_BIT_PRODUCT):>4}"
                f" products{totals:>3} totals{spills:>3} spills"
            )
            if spills > 2 * totals:
                spilling.append(tile)
    return spilling if found else ["low-bit tiles (no loop found)"]


def products(loop: Loop, rates: dict[str, float]) -> float:
    width = 64 if loop.count("%zmm") else 32 if loop.count("%ymm") else 16
    return sum(loop.count(pattern) * rate * width for pattern, rate in rates.items())


def slow_half_tiles(library: Path, machine: Machine) -> list[str]:
    """Print a line about each main 16-bit tile, and return those that spill or gain too little."""
    if machine.half:
        print("16-bit tiles: simulated products in a cycle, against the float32 tile's")
    missed = []
    for namespace, name, core, goal in machine.half:
        functions = list(disassemble(library, namespace))
        tiles = {rf"\b{name}(, \d|::AddTerms)": HALF_PRODUCTS, "GemmTile<": {machine.fma: 0.25}}
        speeds, spills, peak = [], 0, 0.0
        for pattern, rates in tiles.items():
            loops = [
                loop
                for title, code in functions
                if re.search(pattern, title)
                for loop in basic_blocks(title, code, machine)
            ]
            if not loops:  # The build left this instruction set out.
                break
            most = max(products(loop, rates) for loop in loops)
            loop = min(
                (loop for loop in loops if products(loop, rates) == most),
                key=lambda b: len(b.lines),
            )
            speeds.append(most / simulate(loop, machine, Core(core, 0)))
            if rates is HALF_PRODUCTS:
                spills = loop.count(machine.spill)
                bare = [line for line in loop.lines if re.search("|".join(rates), line)]
                peak = most / simulate(Loop(name, bare), machine, Core(core, 0))
        else:
            gain = speeds[0] / speeds[1]
            title = f"{namespace} {name} on {core}"
            share = speeds[0] / peak
            line = f"  {title:<44}{speeds[0]:5.1f} {speeds[1]:5.1f} {gain:5.2f}x{spills:>3} spills"
            print(line if goal else f"{line}{share:5.0%} of the bare products")
            if spills or gain < goal or (goal == 0 and share < 0.85):
                missed.append(title)
    return missed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("preset", nargs="?", default="arm64", choices=MACHINES)
    parser.add_argument("--library", type=Path, help="another library or object file to read")
    parser.add_argument("--all", action="store_true", help="the smaller tiles at the edges too")
    parser.add_argument("--assembly", action="store_true", help="print each loop")
    options = parser.parse_args()
    machine = MACHINES[options.preset]
    library = options.library or ROOT / "build" / options.preset / "lib/liboarlock.so"
    if not library.is_file():
        sys.exit(f"{library} is missing; run tools/build.sh {options.preset}")
    subprocess.run([ROOT / "tools/setup.sh", "simulate"], check=True)

    def weight(loop: Loop) -> int:
        return loop.count(machine.fma)

    functions = list(disassemble(library, machine.namespace))
    loops = [
        max(found, key=weight)
        for name, code in functions
        if (found := list(filter(weight, basic_blocks(name, code, machine))))
    ]
    missed = []
    for routine, pattern in ROUTINES.items():
        print(f"{routine}: simulated cycles, and the share of peak FMA throughput")
        matches = sorted((loop for loop in loops if pattern in loop.function), key=weight)
        if not matches:
            missed.append(f"{routine} (no loop found)")
        for loop in reversed(matches):
            is_main = weight(loop) == weight(matches[-1])
            if routine == GEMM and not (is_main or options.all):
                break
            if not report(loop, machine) and is_main and routine == GEMM:
                missed.append(loop.function)
            if options.assembly:
                print(loop.assembly())
    missed += spilling_integer_tiles(functions, machine)
    missed += spilling_low_bit_tiles(functions, machine)
    missed += slow_half_tiles(library, machine)
    if missed:
        sys.exit(f"spills, or below the goal: {', '.join(missed)}")


if __name__ == "__main__":
    main()
