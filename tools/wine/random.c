/* Rust's standard library takes random numbers from a DLL that Windows 10 has and Wine 8.0 lacks. */
#include <windows.h>
#include <ntsecapi.h>
__declspec(dllexport) BOOL WINAPI ProcessPrng(BYTE *to, SIZE_T size) {
  return RtlGenRandom(to, size);
}
