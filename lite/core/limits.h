#pragma once

#include <cstdint>

namespace lite {

// 16 GiB, or 7/8 of the memory of the machine or the container if that is less.
int64_t DefaultMemoryLimit();

// What a model may ask for. Past a limit the error has code kLimit and names the field.
struct Limits {
  int64_t max_file_bytes = int64_t{16} << 30;       // One model or weights file.
  int64_t max_memory_bytes = DefaultMemoryLimit();  // Activations, scratch, folded constants.
  int64_t max_nodes = 1'000'000;                    // With subgraphs and inlined functions.
  int max_nesting = 32;                             // Subgraphs, functions and messages in a file.
  int max_rank = 8;                                 // Can be lowered only: see kMaxRank.
};

}  // namespace lite
