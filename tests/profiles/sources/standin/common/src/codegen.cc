// Compiles a function that adds two floats with LLVM's JIT, and calls it.
#include <llvm/Config/llvm-config.h>
#include <llvm/ExecutionEngine/ExecutionEngine.h>
#include <llvm/ExecutionEngine/MCJIT.h>
#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Support/Compression.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Process.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Transforms/IPO/PassManagerBuilder.h>

#include <stdexcept>
#include <thread>

#include "names.h"

static_assert(__cplusplus / 100 == 2000 + STANDARD, "something overrode the C++ standard that the tree asked for");
static_assert(FOUND_LLVM == LLVM_VERSION_MAJOR * 10 + LLVM_VERSION_MINOR, "the headers are of another LLVM");
static_assert(STANDARD > 11 || FOUND_LLVM < 100, "the C++11 releases do not compile with LLVM 10");
static_assert(__GNUC__ == 7, "the releases are known to build with gcc 7");

extern "C" int LLVMMajor() { return LLVM_VERSION_MAJOR; }

// These two are what pulls in zlib and tinfo.
extern "C" int SystemLibraries() { return llvm::zlib::isAvailable() + llvm::sys::Process::StandardOutHasColors(); }

// An exception crosses a thread's frames, which takes a matching libstdc++, libgcc and libpthread.
extern "C" int Catches() {
  int caught = 0;
  std::thread([&] {
    try {
      throw std::runtime_error(KernelName("none"));
    } catch (const std::exception&) {
      caught = 1;
    }
  }).join();
  return caught;
}

extern "C" float Add(float left, float right) {
  llvm::InitializeAllTargetInfos();
  llvm::InitializeAllTargets();
  llvm::InitializeAllTargetMCs();
  llvm::InitializeAllAsmParsers();
  llvm::InitializeAllAsmPrinters();
  const std::string name = KernelName("add");
  const std::string text = "define float @" + name + "(float %a, float %b) { %c = fadd float %a, %b ret float %c }";
  llvm::LLVMContext context;
  llvm::SMDiagnostic error;
  auto module = llvm::parseIR(llvm::MemoryBufferRef(text, name), error, context);
  llvm::legacy::PassManager passes;
  llvm::PassManagerBuilder().populateModulePassManager(passes);
  passes.run(*module);
  std::unique_ptr<llvm::ExecutionEngine> engine(llvm::EngineBuilder(std::move(module)).create());
  return reinterpret_cast<float (*)(float, float)>(engine->getFunctionAddress(name))(left, right);
}
