#pragma once

// The one header that the author of a graph pass needs.

#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <type_traits>
#include <vector>

#include "lite/core/op_registry.h"
#include "lite/graph/editor.h"

namespace lite {

// Each stage is one sweep over the graph, in which every node is offered to the stage's passes
// until none of them changes it.
enum class PassStage : uint8_t {
  kSimplify,   // Folds constants, and drops what does nothing.
  kQuantize,   // Turns operators between dequantize and quantize into integer ones.
  kRecognize,  // Turns what exporters spell out into single operators.
  kFuse,       // Moves work into convolutions and matrix products.
  kFinish,     // Sees the graph as a .oar file stores it.
  kLower,      // Fuses for the kernels at hand. It runs at each load, and is never stored.
};

// Looks at one node and returns whether it changed the graph. After a change, all earlier nodes and
// the node's outputs must have the values that they had before.
using PassFunction = bool (*)(Editor& editor, const Node& node);

struct PassInfo {
  std::string_view name;
  PassFunction function = nullptr;
  PassStage stage = PassStage::kFinish;
  int order = 0;
  bool builtin = false;
  std::vector<std::string_view> ops;
  bool OpInfo::* trait = nullptr;
};

// All text given to the builder must last as long as the program: use literals.
class PassBuilder {
 public:
  PassBuilder(const char* name, PassStage stage, PassFunction function, bool builtin);
  PassBuilder(const PassBuilder&) = delete;
  PassBuilder& operator=(const PassBuilder&) = delete;
  ~PassBuilder();

  // Offers the pass only nodes of these operators, rather than all.
  PassBuilder& On(std::initializer_list<const char*> ops);
  // Offers it the nodes of every operator with this trait, such as &OpInfo::view.
  PassBuilder& OnTrait(bool OpInfo::* trait);
  // Within a stage, a lower order is asked first; the default is 0, and names break ties.
  PassBuilder& Order(int order);
  bool Finalize();

 private:
  PassInfo info_;
};

// In the order in which they run.
std::vector<PassInfo> RegisteredPasses();

}  // namespace lite

// REGISTER_LITE_PASS(drop_dropout, kSimplify, DropDropout).On({"dropout"}).Finalize();
#define REGISTER_LITE_PASS(name, stage, function)                   \
  [[maybe_unused]] static const bool lite_pass_##name =             \
      std::bool_constant<OARLOCK_KEEPS_OP("pass " #name)>::value && \
      ::lite::PassBuilder(#name, ::lite::PassStage::stage, function, LITE_IS_BUILTIN)
