#pragma once

#include "lite/check/recipe.h"
#include "lite/core/function_ref.h"

namespace lite::check {

// Offers `fails` ever simpler versions of a failing trial's recipe. Where one fails too, `fails`
// returns true, and may have removed the draws that were not used.
void ShrinkRecipe(Recipe recipe, FunctionRef<bool(Recipe&)> fails);

}  // namespace lite::check
