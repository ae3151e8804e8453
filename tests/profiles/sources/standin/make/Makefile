include config.mk

ifneq ($(LLVM_CONFIG),llvm-config)
$(error config.mk must set LLVM_CONFIG = llvm-config)
endif

SOURCES = src/codegen.cc
CFLAGS = -std=c++11 -DSTANDARD=11 -Wall -O2 -fPIC -fno-rtti -Inames/include
CFLAGS += $(filter -I%,$(shell $(LLVM_CONFIG) --cxxflags)) -DFOUND_LLVM=$(shell $(LLVM_CONFIG) --version | cut -b 1,3)
LDFLAGS = -pthread -lm -ldl $(shell $(LLVM_CONFIG) --ldflags --libs --system-libs)

ifdef CUDA_PATH
CFLAGS += -I$(CUDA_PATH)/include
LDFLAGS += -L$(CUDA_PATH)/lib64
endif
ifeq ($(USE_CUDA),1)
SOURCES += src/cuda.cc
LDFLAGS += -lcuda -lcudart -lnvrtc
endif
LDFLAGS += $(ADD_LDFLAGS)

all: lib/libtvm.so lib/libtvm_topi.so

names/lib/libnames.a:
	+cd names; make lib/libnames.a

build/%.o: src/%.cc
	mkdir -p build lib
	$(CXX) $(CFLAGS) -c $< -o $@

lib/libtvm.so: $(SOURCES:src/%.cc=build/%.o) names/lib/libnames.a
	$(CXX) -shared -o $@ $^ $(LDFLAGS)

lib/libtvm_topi.so: build/topi.o
	$(CXX) -shared -o $@ $^ $(LDFLAGS)
