#include "lite/core/error.h"

#include <array>
#include <cstdio>
#include <new>
#include <stdexcept>
#include <utility>

namespace lite {

Error::Error(ErrorCode code, std::string message) : code_(code), message_(std::move(message)) {}

Error::~Error() = default;

Error Error::In(std::string_view context) const { return {code_, StrCat(context, ": ", message_)}; }

Error CaughtError() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return {ErrorCode::kLimit, "out of memory"};
  } catch (const std::length_error&) {
    return {ErrorCode::kLimit, "out of memory"};
  } catch (const std::exception& error) {
    return {ErrorCode::kInvalid, error.what()};
  } catch (...) {
    if (std::current_exception() == nullptr) throw;  // The thread is being cancelled.
    return {ErrorCode::kInvalid, "something that is no std::exception was thrown; use LITE_ENSURE"};
  }
}

void Piece::AppendText(std::string& out, const void* text) {
  out += static_cast<const char*>(text);
}

void Piece::AppendSigned(std::string& out, int64_t value) { out += std::to_string(value); }

void Piece::AppendUnsigned(std::string& out, uint64_t value) { out += std::to_string(value); }

void Piece::AppendReal(std::string& out, double value) {
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "%g", value);
  out += text.data();
}

namespace internal {

std::string Join(std::initializer_list<Piece> pieces) {
  std::string out;
  for (const Piece& piece : pieces) piece.AppendTo(out);
  return out;
}

void Throw(ErrorCode code, std::initializer_list<Piece> pieces) { throw Error(code, Join(pieces)); }

}  // namespace internal
}  // namespace lite
