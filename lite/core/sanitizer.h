#pragma once

// OARLOCK_SANITIZE is defined in a build with AddressSanitizer, under GCC or Clang.
#if defined(__SANITIZE_ADDRESS__)
#define OARLOCK_SANITIZE
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define OARLOCK_SANITIZE
#endif
#endif
