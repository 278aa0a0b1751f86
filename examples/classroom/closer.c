/* A member's agent for Nim, in C. It plays well once fewer than ten stones are left. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int stones(const char *line) {
    int count = 0;
    char *at = strchr(strstr(line, "\"observation\":"), '[');
    while (*at != ']') count += (int)strtod(at + 1, &at);
    return count;
}

int main(void) {
    char *line = NULL;
    size_t size = 0;
    while (getline(&line, &size, stdin) > 0) {
        if (strstr(line, "\"type\":\"act\"")) {
            int left = stones(line);
            printf("{\"action\":%d}\n", left < 10 && left % 4 ? left % 4 - 1 : 0);
        } else {
            puts("{\"protocol\":1}");
        }
        fflush(stdout);
    }
    return 0;
}
