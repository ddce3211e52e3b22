#pragma once

#include <cstdint>

#include "lite/graph/graph.h"

namespace lite::test {

inline constexpr int64_t kTinyVocabulary = 20;
inline constexpr int64_t kTinyHeadSize = 16;

// One layer, with two heads of queries that share one of keys and values.
Graph TinyDecoder();

}  // namespace lite::test
