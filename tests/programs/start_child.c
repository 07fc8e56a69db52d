/* start_child HOW PROGRAM ARGUMENT: empties its environment, and starts the program in that way. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char** argv) {
  char* none[] = {NULL};
  char line[4096];
  pid_t child = 0;
  if (argc != 4) return 2;
  clearenv();
  snprintf(line, sizeof line, "'%s' %s", argv[2], argv[3]);
#define WAY(name) if (strcmp(argv[1], name) == 0)
  WAY("execv") execv(argv[2], argv + 2);
  WAY("execve") execve(argv[2], argv + 2, NULL);
  WAY("execvp") execvp(argv[2], argv + 2);
  WAY("execvpe") execvpe(argv[2], argv + 2, none);
  WAY("execl") execl(argv[2], argv[2], argv[3], (char*)NULL);
  WAY("execlp") execlp(argv[2], argv[2], argv[3], (char*)NULL);
  WAY("execle") execle(argv[2], argv[2], argv[3], (char*)NULL, none);
  WAY("fexecve") fexecve(open(argv[2], O_RDONLY), argv + 2, none);
  WAY("posix_spawn") posix_spawn(&child, argv[2], NULL, NULL, argv + 2, none);
  WAY("posix_spawnp") posix_spawnp(&child, argv[2], NULL, NULL, argv + 2, none);
  WAY("system") return system(line) != 0;
  WAY("popen")
  return !fgets(line, sizeof line, popen(line, "r")) || fputs(line, stdout) < 0 || wait(NULL) < 0;
  return child == 0 || waitpid(child, NULL, 0) != child;
}
