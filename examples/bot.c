/* A Connect Four agent for `exec:`. It wins if it can, blocks if it must, and likes the centre.
 *
 *     gcc -O2 -static -o bot examples/bot.c
 *     arena play connect_four exec:./bot random
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS = 6, COLUMNS = 7, MINE = 0, THEIRS = 1 };

static int board[ROWS][COLUMNS][2]; /* The pettingzoo view, from the top row down. */

static void read_board(const char *line) {
    char *at = strchr(strstr(line, "\"observation\":"), '[');
    for (int n = 0; n < ROWS * COLUMNS * 2; n++)
        board[n / 2 / COLUMNS][n / 2 % COLUMNS][n % 2] = (int)strtol(at + 1, &at, 10);
}

/* Where a disc would land; -1 in a full column. */
static int landing(int column) {
    int row = ROWS - 1;
    while (row >= 0 && (board[row][column][MINE] || board[row][column][THEIRS])) row--;
    return row;
}

static int run(int row, int column, int down, int right, int side) {
    row += down, column += right;
    if (row < 0 || row >= ROWS || column < 0 || column >= COLUMNS) return 0;
    return board[row][column][side] ? 1 + run(row, column, down, right, side) : 0;
}

static int wins(int column, int side) {
    static const int ways[4][2] = {{1, 0}, {0, 1}, {1, 1}, {1, -1}};
    int row = landing(column);
    for (int n = 0; n < 4; n++) {
        int down = ways[n][0], right = ways[n][1];
        if (run(row, column, down, right, side) + run(row, column, -down, -right, side) >= 3)
            return 1;
    }
    return 0;
}

static int choose(void) {
    int best = 0, most = -1;
    for (int column = 0; column < COLUMNS; column++) {
        if (landing(column) < 0) continue;
        int worth = 100 * wins(column, MINE) + 10 * wins(column, THEIRS) + 3 - abs(column - 3);
        if (worth > most) best = column, most = worth;
    }
    return best;
}

int main(void) {
    char *line = NULL;
    size_t size = 0;
    while (getline(&line, &size, stdin) > 0) {
        if (strstr(line, "\"type\":\"act\"")) {
            read_board(line);
            printf("{\"action\":%d}\n", choose());
        } else if (strstr(line, "\"game\":\"connect_four\"")) {
            puts("{\"protocol\":1,\"view\":\"pettingzoo\"}");
        } else {
            puts("{\"error\":\"It plays only connect_four.\"}");
        }
        fflush(stdout);
    }
    return 0;
}
