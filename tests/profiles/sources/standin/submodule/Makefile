CFLAGS = -std=c++11 -O2 -fPIC -Iinclude

lib/libnames.a: src/names.cc
	mkdir -p build lib
	$(CXX) $(CFLAGS) -c $< -o build/names.o
	ar crv $@ build/names.o
