#pragma once

#include <array>
#include <string>
#include <string_view>

#include "lite/core/function_ref.h"

namespace lite::check {

// Text of a fixed size, which can lie in memory that two processes share.
class SharedText {
 public:
  void Set(std::string_view text);
  std::string_view view() const { return {text_.data(), size_}; }

 private:
  std::array<char, 32768> text_{};
  size_t size_ = 0;
};

// What a child process has done so far. It is still there when the child crashes.
struct Progress {
  int cases = 0;
  bool hung = false;
  SharedText allocating;   // The inputs of the first run that used the heap.
  SharedText recipe;       // Of the case in hand.
  SharedText description;  // Likewise.
  SharedText stage;        // "run 2: ", which goes before a failure.
  SharedText refusal;      // Why the last case that was passed over was.
  SharedText failure;
};

// Calls `work` in a child process. A crash, an exception or a hang there becomes the failure.
Progress Isolate(FunctionRef<void(Progress&)> work);

// Gives the child another minute of processor time before it counts as hung.
void RestartWatchdog();

}  // namespace lite::check
