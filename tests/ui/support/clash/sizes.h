#define ROWS 8
