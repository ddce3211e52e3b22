#pragma once

// Weights that get their values when they are first read. A kernel that packs them into 16 bits
// then frees them, so that a model is never in memory in float32 all at once.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "lite/core/tailoring.h"
#include "lite/core/tensor.h"

// Importers and widening defer, and a tailored runtime may have neither.
#define OARLOCK_KEEPS_DEFERRED OARLOCK_KEEPS_OP("cast")

namespace lite {

// Writes the tensor's bytes from `offset` on.
using Filler = std::function<void(size_t offset, std::span<std::byte> to)>;

// Gives `tensor` memory that `fill` writes when the tensor or a copy is first read, on any thread.
// A copy that is resized to its first few elements gets only those. Returns a handle for
// FillDeferred.
std::weak_ptr<const void> Defer(Tensor& tensor, Filler fill);

// Does nothing unless this is the owner of a deferred tensor whose first `bytes` have not been
// read.
void FillDeferred(const std::shared_ptr<const void>& owner, size_t bytes = SIZE_MAX);

}  // namespace lite
