/* What code that was compiled for MSVCRT asks for, and UCRT has under other names. */
#include <stdarg.h>
#include <stdio.h>
__asm__(".globl _setjmp; _setjmp: jmp __intrinsic_setjmp");
__asm__(".globl vsnprintf_s; vsnprintf_s: jmp msvcrt_vsnprintf_s");
int msvcrt_vsnprintf_s(char *to, size_t size, size_t most, const char *format, va_list values) {
  return __stdio_common_vsnprintf_s(0, to, size, most, format, NULL, values);
}
static int msvcrt_sprintf_s(char *to, size_t size, const char *format, ...) {
  va_list values;
  va_start(values, format);
  int length = __stdio_common_vsprintf_s(0, to, size, format, NULL, values);
  va_end(values);
  return length;
}
void *__imp_sprintf_s = msvcrt_sprintf_s;
