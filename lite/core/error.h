#pragma once

#include <concepts>
#include <cstdint>
#include <exception>
#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>

namespace lite {

enum class ErrorCode : uint8_t {
  kInvalid,      // The model, an input or an argument breaks a rule.
  kUnsupported,  // It is valid, but this build cannot run it.
  kIo,           // A file cannot be read or written.
  kLimit,        // A limit of the config, or the machine's memory, was passed.
  kCancelled,    // The run was cancelled or passed its deadline.
};

// The only exception that the library throws.
class Error : public std::exception {
 public:
  Error(ErrorCode code, std::string message);
  ~Error() override;

  ErrorCode code() const { return code_; }
  const char* what() const noexcept override { return message_.c_str(); }

  // The same error, as "context: message".
  Error In(std::string_view context) const;

 private:
  ErrorCode code_;
  std::string message_;
};

// In a catch block: what was caught, as an Error.
Error CaughtError();

// A borrowed part of a message: text, a number, a list of numbers, or anything with a ToString.
// Formatting happens out of line, so that a check adds only a few instructions to its caller.
class Piece {
 public:
  template <class T>
  Piece(const T& value) : value_(&value), append_(&Append<T>) {}   // NOLINT(*-explicit-*)
  Piece(const char* text) : value_(text), append_(&AppendText) {}  // NOLINT(*-explicit-*)

  void AppendTo(std::string& out) const { append_(out, value_); }

 private:
  static void AppendText(std::string& out, const void* text);
  static void AppendSigned(std::string& out, int64_t value);
  static void AppendUnsigned(std::string& out, uint64_t value);
  static void AppendReal(std::string& out, double value);

  template <class T>
  [[gnu::cold]] static void Append(std::string& out, const void* erased) {
    const T& value = *static_cast<const T*>(erased);
    if constexpr (std::is_convertible_v<const T&, std::string_view>) {
      out += std::string_view(value);
    } else if constexpr (std::signed_integral<T>) {
      AppendSigned(out, value);
    } else if constexpr (std::unsigned_integral<T>) {
      AppendUnsigned(out, value);
    } else if constexpr (std::floating_point<T>) {
      AppendReal(out, value);
    } else if constexpr (requires { ToString(value); }) {
      out += ToString(value);
    } else {
      out += '[';
      const char* separator = "";
      for (const auto& item : value) {
        out += separator;
        Piece(item).AppendTo(out);
        separator = ",";
      }
      out += ']';
    }
  }

  const void* value_;
  void (*append_)(std::string&, const void*);
};

namespace internal {
std::string Join(std::initializer_list<Piece> pieces);
[[noreturn, gnu::cold]] void Throw(ErrorCode code, std::initializer_list<Piece> pieces);
}  // namespace internal

template <class... Parts>
std::string StrCat(const Parts&... parts) {
  return internal::Join({Piece(parts)...});
}

}  // namespace lite

// Throws a lite::Error whose message is the remaining arguments, joined.
#define LITE_THROW(code, ...) ::lite::internal::Throw(::lite::ErrorCode::code, {__VA_ARGS__})

// Throws kInvalid unless the condition holds. The runtime adds the node, operator and shapes.
#define LITE_ENSURE(condition, ...) \
  (__builtin_expect(static_cast<bool>(condition), 1) ? void() : LITE_THROW(kInvalid, __VA_ARGS__))

// Throws kUnsupported unless the condition holds.
#define LITE_SUPPORTS(condition, ...)                         \
  (__builtin_expect(static_cast<bool>(condition), 1) ? void() \
                                                     : LITE_THROW(kUnsupported, __VA_ARGS__))
