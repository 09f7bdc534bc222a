/* sh.exe and make.exe, which hand their work to Linux's PROGRAM through files in the folder WORK.
   Wine's drive Z: is Linux's root, so paths need only lose their drive. */
#include <direct.h>
#include <fcntl.h>
#include <io.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>

/* Writes a word for sh, with Linux's paths in place of Wine's. */
static void word(FILE *to, const char *text) {
  int in_path = 0;
  fputs(" '", to);
  for (; *text; text++) {
    if (!_strnicmp(text, "Z:/", 3) || !_strnicmp(text, "Z:\\", 3)) in_path = 1, text += 2;
    if (*text == '\'') fputs("'\\''", to);
    else fputc(in_path && *text == '\\' ? '/' : *text, to);
  }
  fputc('\'', to);
}

/* Writes the arguments. Unlike Windows' own programs, those of Rtools know single quotes too. */
static void arguments(FILE *to) {
  char *line = GetCommandLineA(), *text = malloc(strlen(line) + 1);
  for (int is_program = 1; *(line += strspn(line, " ")); is_program = 0) {
    char *end = text, quote = 0;
    for (; *line && (quote || *line != ' '); line++) {
      if (*line == quote) quote = 0;
      else if (!quote && (*line == '"' || *line == '\'')) quote = *line;
      else *end++ = *line;
    }
    *end = 0;
    if (!is_program) word(to, text);
  }
  free(text);
}

static void relay(const char *path, FILE *to) {
  FILE *from = fopen(path, "rb");
  _setmode(_fileno(to), _O_BINARY);
  for (int c; from && (c = getc(from)) != EOF;) putc(c, to);
  if (from) fclose(from);
  remove(path);
}

int main(int argc, char **argv, char **env) {
  char script[MAX_PATH], out[MAX_PATH], err[MAX_PATH], folder[4096];
  unsigned long id = GetCurrentProcessId();
  snprintf(script, MAX_PATH, "Z:" WORK "/%lu.sh", id);
  snprintf(out, MAX_PATH, "Z:" WORK "/%lu.out", id);
  snprintf(err, MAX_PATH, "Z:" WORK "/%lu.err", id);
  FILE *to = fopen(script, "wb");
  if (!to) return 127;
  /* Linux's variables are inherited. These are the ones that R sets. */
  for (; *env; env++) {
    if (strncmp(*env, "R_", 2) && strncmp(*env, "CLINK_", 6) && strncmp(*env, "MAKE", 4)) continue;
    fputs("export", to), word(to, *env), fputc('\n', to);
  }
  fputs("cd", to), word(to, _getcwd(folder, sizeof folder));
  fputs(" && exec " PROGRAM, to);
  arguments(to);
  fputs(" </dev/null >", to), word(to, out);
  fputs(" 2>", to), word(to, err);
  fclose(to);

  int (WINAPI *spawn)(char **, int) =
      (void *)GetProcAddress(GetModuleHandleA("ntdll.dll"), "__wine_unix_spawnvp");
  int status = spawn((char *[]){"/bin/sh", script + 2, NULL}, TRUE);
  remove(script);
  relay(out, stdout);
  relay(err, stderr);
  return status;
}
