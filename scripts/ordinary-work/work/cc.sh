# shellcheck shell=bash
# A library and a program in C, under make.
echo 'int answer(void) { return 42; }' > lib.c
echo 'int answer(void); int main(void) { return answer() != 42; }' > main.c
printf 'main: main.o lib.a\nlib.a: lib.o\n\tar rcs $@ $<\n' > Makefile
make -s -j2
strip main
./main
echo "done"
