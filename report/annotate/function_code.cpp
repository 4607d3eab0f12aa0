#include "report/annotate/function_code.hpp"

#include "report/text/terminal_text.hpp"

namespace pmuprof {
namespace {

[[noreturn]] void refuse_missing_code(const Module& module, const Frame& frame) {
  const std::string name = escape_controls(frame.label);
  if (!frame.start)
    throw Error(name + " is no function with known code", "Annotate one of its callers.");
  if (module.is_kernel()) {
    throw Error(name + " is kernel code, which a recording does not hold",
                "Name the recorded kernel's vmlinux with -k. On a kernel that has /proc/kcore, "
                "root needs none.");
  }
  if (module.kind == ModuleKind::kAnonymous) {
    throw Error(
        name + " is generated code, which a recording does not hold",
        "Have its runtime write a jitdump, as `node --perf-prof` does, and keep that file.");
  }
  throw Error(
      escape_controls(module.path) + " is missing or is no longer the binary that was recorded",
      "Record again, or put the recorded build under a directory and name that with --symfs.");
}

}  // namespace

std::optional<FunctionId> function_holding(Symbolizer& symbolizer, ModuleId module,
                                           FileOffset offset, Nanos time) {
  return symbolizer.module(module).is_kernel()
             ? symbolizer.function_at(module, Address{raw(offset)})
             : symbolizer.function_at(module, offset, time);
}

FunctionCode code_around(const Profile& profile, const Site& site, Symbolizer& symbolizer) {
  const Module& module = profile.modules[raw(site.location.module)];
  FunctionCode code{symbolizer.add_module(module),
                    architecture_named(profile.info.host.architecture)};
  const std::optional<FunctionId> id =
      function_holding(symbolizer, code.module, site.location.offset, site.loaded);
  if (!id) refuse_missing_code(module, profile[site.frame]);
  const Function function = symbolizer.function(*id);
  code.start = ElfAddress{function.start};
  if (module.is_kernel() || module.kind == ModuleKind::kAnonymous) {
    code.bytes = symbolizer.copy_code(*id, site.loaded);
  } else if (const std::optional<Code> there =
                 symbolizer.code_at(code.module, site.location.offset)) {
    code.architecture = there->architecture;
    code.bias = raw(site.location.offset) - raw(there->address);
    const Bytes rest =
        symbolizer.code_at(code.module, code.offset_of(code.start)).value_or(Code{}).bytes;
    code.bytes.assign(reinterpret_cast<const char*>(rest.data()),
                      std::min<std::size_t>(rest.size(), function.size));
  }
  if (function.size == 0 || code.bytes.size() < function.size)
    refuse_missing_code(module, profile[site.frame]);
  return code;
}

}  // namespace pmuprof
