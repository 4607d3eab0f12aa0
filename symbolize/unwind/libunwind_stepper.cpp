#include "symbolize/unwind/libunwind_stepper.hpp"

#include <dwarf.h>
#include <elf.h>
#include <libunwind.h>

// libunwind exports this for remote unwinders, but declares it in no installed header.
extern "C" int UNW_OBJ(dwarf_search_unwind_table)(unw_addr_space_t, unw_word_t, unw_dyn_info_t*,
                                                  unw_proc_info_t*, int, void*);

namespace pmuprof {
namespace {

#ifdef __aarch64__
constexpr std::uint16_t kLibunwindMachine = EM_AARCH64;
#elif defined(__x86_64__)
constexpr std::uint16_t kLibunwindMachine = EM_X86_64;
#else
constexpr std::uint16_t kLibunwindMachine = EM_NONE;
#endif

/// The start of .eh_frame_hdr, as every linker writes it.
struct FrameIndexHeader {
  std::array<std::uint8_t, 4> encodings;
  std::int32_t table;
  std::uint32_t entries;
};

/// The thread that libunwind sees. The file lies at its own addresses there.
struct RemoteThread {
  const TableCopy* tables = nullptr;
  LibunwindStepper::Index index;
  const StackCopy* stack = nullptr;
  FrameRegisters registers;
  bool found_rule = false;
};

int find_remote_procedure(unw_addr_space_t space, unw_word_t address, unw_proc_info_t* procedure,
                          int needs_rules, void* context) {
  auto& thread = *static_cast<RemoteThread*>(context);
  unw_dyn_info_t table{};
  table.end_ip = ~unw_word_t{0};
  table.format = UNW_INFO_FORMAT_REMOTE_TABLE;
  table.u.rti.segbase = raw(thread.index.header);
  table.u.rti.table_data = raw(thread.index.header) + sizeof(FrameIndexHeader);
  table.u.rti.table_len = thread.index.entries;  // In words, and each entry is one.
  const int result =
      UNW_OBJ(dwarf_search_unwind_table)(space, address, &table, procedure, needs_rules, context);
  thread.found_rule = result >= 0;
  return result;
}

int read_remote_memory(unw_addr_space_t /*space*/, unw_word_t address, unw_word_t* value,
                       int writes, void* context) {
  const auto& thread = *static_cast<const RemoteThread*>(context);
  if (writes != 0) return -UNW_EINVAL;
  if (const std::optional<Word> word = thread.stack->read(address)) {
    *value = *word;
    return 0;
  }
  const Bytes bytes = thread.tables->bytes_from(ElfAddress{address});
  if (bytes.size() < sizeof *value) return -UNW_EINVAL;
  *value = load<unw_word_t>(bytes.data());
  return 0;
}

int read_remote_register(unw_addr_space_t /*space*/, unw_regnum_t number, unw_word_t* value,
                         int writes, void* context) {
  const auto known =
      static_cast<const RemoteThread*>(context)->registers[static_cast<Word>(number)];
  if (writes != 0 || !known) return -UNW_EBADREG;
  *value = *known;
  return 0;
}

unw_addr_space_t make_remote_space() {
  unw_accessors_t accessors{
      .find_proc_info = find_remote_procedure,
      .put_unwind_info = [](auto...) {},
      .get_dyn_info_list_addr = [](auto...) -> int { return -UNW_ENOINFO; },
      .access_mem = read_remote_memory,
      .access_reg = read_remote_register,
      .access_fpreg = [](auto...) -> int { return -UNW_EBADREG; },
      .resume = [](auto...) -> int { return -UNW_EINVAL; },
  };
  unw_addr_space_t space = unw_create_addr_space(&accessors, 0);
  // Each step must show that it found a rule.
  if (space != nullptr) unw_set_caching_policy(space, UNW_CACHE_NONE);
  return space;
}

std::optional<Word> register_of_caller(unw_cursor_t& cursor, unsigned number,
                                       const RemoteThread& callee) {
  const auto name = static_cast<unw_regnum_t>(number);
  if (unw_word_t value = 0; unw_get_reg(&cursor, name, &value) == 0) return value;
  unw_save_loc_t place{};
  const bool popped = unw_get_save_loc(&cursor, name, &place) == 0 &&
                      place.type == UNW_SLT_MEMORY && callee.stack->was_popped(place.u.addr);
  return popped ? callee.registers[number] : std::nullopt;
}

}  // namespace

std::unique_ptr<LibunwindStepper> LibunwindStepper::make(const TableCopy& tables,
                                                         const CallingConvention& convention) {
  constexpr std::array<std::uint8_t, 4> kUsualEncodings{
      1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4, DW_EH_PE_datarel | DW_EH_PE_sdata4};
  const ElfSection* const section = tables.file().section(".eh_frame_hdr");
  if (convention.elf_machine != kLibunwindMachine || section == nullptr) return nullptr;
  const Bytes bytes = tables.file().contents(*section);
  if (bytes.size() < sizeof(FrameIndexHeader)) return nullptr;
  const auto header = load<FrameIndexHeader>(bytes.data());
  if (header.encodings != kUsualEncodings) return nullptr;
  return std::make_unique<LibunwindStepper>(tables, convention,
                                            Index{ElfAddress{section->address}, header.entries});
}

LibunwindStepper::LibunwindStepper(const TableCopy& tables, const CallingConvention& convention,
                                   Index index)
    : tables_(&tables), convention_(&convention), index_(index), space_(make_remote_space()) {}

LibunwindStepper::~LibunwindStepper() {
  if (space_ != nullptr) unw_destroy_addr_space(space_);
}

bool LibunwindStepper::step(ElfAddress address, bool is_signal_frame, const StackCopy& stack,
                            FrameRegisters& registers) const {
  RemoteThread thread{.tables = tables_, .index = index_, .stack = &stack, .registers = registers};
  thread.registers.set(convention_->program_counter, raw(address));
  unw_cursor_t cursor;
  unw_word_t caller = 0;
  if (space_ == nullptr || unw_init_remote(&cursor, space_, &thread) != 0 ||
      unw_step(&cursor) <= 0 || !thread.found_rule ||
      unw_get_reg(&cursor, UNW_REG_IP, &caller) != 0) {
    return false;
  }
  for (unsigned number = 0; number < convention_->program_counter; ++number) {
    const bool survives = is_signal_frame || number == convention_->stack_pointer ||
                          (convention_->callee_saved >> number & 1U) != 0;
    registers.set(number, survives ? register_of_caller(cursor, number, thread) : std::nullopt);
  }
  registers.set(convention_->program_counter, caller);
  return true;
}

}  // namespace pmuprof
