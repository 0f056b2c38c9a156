all: with_shared with_static

with_shared: chain.c
	$(CC) $< $$(pkg-config --cflags --libs padfuse) -o $@

with_static: chain.c
	$(CC) -static $< $$(pkg-config --static --cflags --libs padfuse) -o $@
