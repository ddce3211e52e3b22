#pragma once

// Changes that keep a file's syntax sound, so that most of them reach the code behind its reader.
// Each may borrow from `other`, which is another file of the corpus or the same one.

#include <span>
#include <string>
#include <string_view>

#include "tests/fuzz/dice.h"

namespace lite::fuzz {

// Changes, drops, repeats or borrows one field of a protobuf message, at any depth.
std::string MutateProto(std::string_view file, std::string_view other, Dice& dice);

// The same for a value of a JSON text. What follows a zero byte is kept.
std::string MutateJson(std::string_view file, std::string_view other, Dice& dice);

// Changes the operators, attributes, wiring or tensors of a model in any format, or grows it from
// the generators of `oarlock check`. The result is a .oar file as exercise.h describes it. Throws
// a lite::Error if the changed graph cannot be written.
std::string MutateGraph(std::string_view file, std::string_view other, Dice& dice);

}  // namespace lite::fuzz
