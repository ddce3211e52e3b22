#pragma once

// Most of the library is compiled with hidden visibility. An installed header in such a part puts
// its declarations between one of these and LITE_EXPORT_END. See cmake/headers.cmake.

#define LITE_EXPORT_BEGIN _Pragma("GCC visibility push(default)")
#define LITE_EXPORT_END _Pragma("GCC visibility pop")

// For the extender's kit, which a tailored runtime leaves out.
#ifdef OARLOCK_TAILOR_HEADER
#define LITE_KIT_EXPORT_BEGIN _Pragma("GCC visibility push(hidden)")
#else
#define LITE_KIT_EXPORT_BEGIN LITE_EXPORT_BEGIN
#endif
