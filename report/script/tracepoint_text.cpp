#include "report/script/tracepoint_text.hpp"

#include <algorithm>

extern "C" {
#include <traceevent/event-parse.h>
}
#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/perfdata/records/cursor.hpp"
#include "report/text/terminal_text.hpp"

namespace pmuprof {
namespace {

/// The library trusts the 16-bit offsets and lengths in a record, so it gets this much room.
constexpr std::size_t kFieldReach = std::size_t{4} << 16U;

std::string terminated_text(Cursor& cursor) {
  const std::string_view text = Cursor(cursor.ahead()).text(cursor.remaining());
  cursor.skip(text.size() + 1);
  return std::string(text);
}

void load_system_formats(tep_handle* parser, Cursor& cursor, const std::string& system) {
  for (std::uint32_t left = cursor.u32(); left > 0 && cursor.ok(); --left) {
    const std::string format(cursor.text(cursor.u64()));
    if (!format.empty()) tep_parse_event(parser, format.c_str(), format.size(), system.c_str());
  }
}

void load_trace_formats(tep_handle* parser, Cursor cursor) {
  if (!terminated_text(cursor).starts_with("\x17\x08\x44tracing")) return;
  const bool big_endian = cursor.read<std::uint8_t>() != 0;
  if (big_endian) return;
  tep_set_long_size(parser, cursor.read<std::uint8_t>());
  tep_set_page_size(parser, cursor.read<std::int32_t>());
  for (int header = 0; header < 2; ++header) {
    terminated_text(cursor);
    cursor.skip(cursor.u64());
  }
  load_system_formats(parser, cursor, "ftrace");
  for (std::uint32_t left = cursor.u32(); left > 0 && cursor.ok(); --left) {
    const std::string system = terminated_text(cursor);
    load_system_formats(parser, cursor, system);
  }
  cursor.skip(cursor.u32());  // Kernel symbols.
  const std::string constant_strings(cursor.text(cursor.u32()));
  if (!constant_strings.empty()) tep_parse_printk_formats(parser, constant_strings.c_str());
}

bool holds_all_fields(const tep_event& event, std::size_t size) {
  for (const tep_format_field* field : {event.format.common_fields, event.format.fields}) {
    for (; field != nullptr; field = field->next) {
      if (field->offset < 0 || field->size < 0 ||
          std::int64_t{field->offset} + field->size > static_cast<std::int64_t>(size)) {
        return false;
      }
    }
  }
  return true;
}

}  // namespace

struct TracepointText::State : NonMovable {
  State() { trace_seq_init(&text); }
  ~State() { trace_seq_destroy(&text); }

  std::unique_ptr<tep_handle, decltype(&tep_free)> parser{tep_alloc(), tep_free};
  trace_seq text{};
  ByteBuffer room = ByteBuffer(kFieldReach);
  std::uint64_t undecoded = 0;
};

TracepointText::TracepointText(Bytes tracing_data) : state_(std::make_unique<State>()) {
  if (!state_->parser) throw std::bad_alloc();
  tep_set_loglevel(TEP_LOG_NONE);
  load_trace_formats(state_->parser.get(), Cursor(tracing_data));
}

TracepointText::~TracepointText() = default;

std::string TracepointText::text_of(std::uint64_t id, Bytes fields) {
  if (fields.empty()) return {};
  State& state = *state_;
  const std::uint16_t type = Cursor(fields).read<std::uint16_t>();
  const tep_event* const event = type == id ? tep_find_event(state.parser.get(), type) : nullptr;
  if (event == nullptr || !holds_all_fields(*event, fields.size())) {
    ++state.undecoded;
    std::string text = "raw=";
    for (const std::byte byte : fields) text += fmt::format("{:02x}", raw(byte));
    return text;
  }
  std::ranges::copy(fields, state.room.begin());
  tep_record record{};
  record.data = state.room.data();
  record.size = static_cast<int>(fields.size());
  trace_seq_reset(&state.text);
  tep_print_event(state.parser.get(), &state.text, &record, "%s", TEP_PRINT_INFO);
  std::fill_n(state.room.begin(), fields.size(), std::byte{});
  return escape_controls({state.text.buffer, state.text.len});
}

Warnings TracepointText::warnings() const {
  if (state_->undecoded == 0) return {};
  return {{WarningCode::kUndecodedTracepoints,
           count_of(state_->undecoded, "tracepoint sample") +
               " shown in hex: the recording has no format that fits"}};
}

}  // namespace pmuprof
